"""An invented panel, written in each layout and spelling, reads back as the same rows."""

import csv
import random
from datetime import date, timedelta

import polars as pl
import pytest
import xlsxwriter

from esg_platform.sources.files import ReadOptions, read

SYMBOLS = ["ALDR.DE", "BRKN", "LOW", "ZEPH"]
FIELDS = ["Open", "Close", "Volume"]
DATE_FORMATS = [
    "%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%b %d, %Y", "%d-%b-%y",
    "%A, %d %B %Y", "%Y-%m-%d 00:00:00+09:00", "%Y-%m-%dT23:30:00-05:00", "%m/%d/%Y 4:00 PM",
]  # fmt: skip
NUMBER_STYLES = [
    str,
    lambda number: f"{number:,}",
    lambda number: f"${number:,}",
    lambda number: str(number).replace(".", ","),
    lambda number: f"{number:,} €".translate(str.maketrans(",.", ".,")),
    lambda number: f"{number:,}".replace(",", "\u202f").replace(".", ","),
    lambda number: f"{number:,}".replace(",", "'"),
]


def invent(rng):
    """{(symbol, day): {field: value}}, in which the last symbol starts late."""
    start = date(2019, 1, 7) + timedelta(weeks=rng.randrange(200))
    days = [day for n in range(30) if (day := start + timedelta(n)).weekday() < 5]
    return days, {
        (symbol, day): {
            "Open": rng.randrange(100, 500_000) / 100,
            "Close": rng.randrange(100, 500_000) / 100,
            "Volume": rng.randrange(10**7),
        }
        for symbol in SYMBOLS
        for day in days[4 * (symbol == SYMBOLS[-1]) :]
    }


def long(days, value):
    lines = [[s, day, *(value(s, day, f) for f in FIELDS)] for day in days for s in SYMBOLS]
    return [["Ticker", "Date", *FIELDS], *lines]


def wide(days, value, pairs):
    return [[day, *(value(symbol, day, field) for symbol, field in pairs)] for day in days]


def fields_over_symbols(days, value):
    pairs = [(symbol, field) for field in FIELDS for symbol in SYMBOLS]
    symbols, fields = zip(*pairs, strict=True)
    headers = [["Price", *fields], ["Ticker", *symbols], ["Date", *[""] * len(pairs)]]
    return headers + wide(days, value, pairs)


def merged_symbols_over_fields(days, value):
    pairs = [(symbol, field) for symbol in SYMBOLS for field in FIELDS]
    symbols = [symbol if field == FIELDS[0] else "" for symbol, field in pairs]
    return [["", *symbols], ["Dates", *FIELDS * len(SYMBOLS)], *wide(days, value, pairs)]


def joined_headers(days, value):
    pairs = [(symbol, field) for symbol in SYMBOLS for field in FIELDS]
    return [["Date", *(".".join(pair) for pair in pairs)], *wide(days, value, pairs)]


def symbol_columns(days, value):
    return [["Date", *SYMBOLS], *wide(days, value, [(symbol, "Close") for symbol in SYMBOLS])]


def date_columns(days, value):
    lines = [["A firm", s, *(value(s, day, "Close") for day in days)] for s in SYMBOLS]
    return [["Name", "Symbol", *days], *lines]


def save(lines, path, rng):
    """Write lines as a person might, with one random choice for each habit."""
    case = rng.choice([str, str.upper, str.lower])
    missing = rng.choice(["", "null", "N/A", "#N/A N/A", "-", ".", "#N/B"])
    date_format, number_style = rng.choice(DATE_FORMATS), rng.choice(NUMBER_STYLES)
    is_native = path.suffix == ".xlsx" and rng.random() < 0.5

    def spell(cell):
        if cell is None or isinstance(cell, str):
            return missing if cell is None else case(cell)
        if is_native:
            return cell
        return cell.strftime(date_format) if isinstance(cell, date) else number_style(cell)

    lines = [[spell(cell) for cell in line] for line in lines]
    if rng.random() < 0.5:
        lines.insert(len(lines) - 1, [])
        lines = [["History, as exported"], ["As of:", "Jan 03, 2024"], [], *lines]
        lines += [[], ["Source: an invented vendor"]]
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as workbook:
            sheet = workbook.add_worksheet()
            for row, line in enumerate(lines):
                sheet.write_row(row, 0, line)
    else:
        with path.open("w", encoding=rng.choice(["utf-8", "utf-8-sig"]), newline="") as file:
            ending = rng.choice(["\n", "\r\n", "\r"])
            csv.writer(file, delimiter=rng.choice(",;\t|"), lineterminator=ending).writerows(lines)


def write_panel(layout, seed, folder):
    rng = random.Random(f"{layout.__name__} {seed}")
    days, panel = invent(rng)
    path = folder / f"panel.{rng.choice(['csv', 'csv', 'xlsx'])}"
    order = days[:: rng.choice([1, -1])]
    save(layout(order, lambda s, day, field: panel.get((s, day), {}).get(field)), path, rng)
    return path, sorted(panel.items())


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize(
    "layout", [long, fields_over_symbols, merged_symbols_over_fields, joined_headers]
)
def test_bars(layout, seed, tmp_path):
    path, panel = write_panel(layout, seed, tmp_path)
    rows = read("prices", path, ReadOptions()).rows
    assert rows.select("symbol", "date", "open", "close", "volume").rows() == [
        (*key, *bar.values()) for key, bar in panel
    ]


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("layout", [symbol_columns, date_columns])
@pytest.mark.parametrize(
    ("kind", "columns"),
    [("prices", ["symbol", "date", "close"]), ("macro", ["series", "date", "value"])],
)
def test_single_values(kind, columns, layout, seed, tmp_path):
    path, panel = write_panel(layout, seed, tmp_path)
    rows = read(kind, path, ReadOptions()).rows
    assert rows.select(columns).rows() == [(*key, bar["Close"]) for key, bar in panel]


def test_parquet_timestamps_keep_their_local_date(tmp_path):
    _, panel = invent(random.Random(1))
    frame = pl.DataFrame([{"Symbol": s, "Date": day, **bar} for (s, day), bar in panel.items()])
    in_tokyo = pl.col("Date").cast(pl.Datetime).dt.replace_time_zone("Asia/Tokyo")
    frame.with_columns(in_tokyo).write_parquet(tmp_path / "panel.parquet")
    rows = read("prices", tmp_path / "panel.parquet", ReadOptions()).rows
    assert rows.select("symbol", "date", "open", "close", "volume").rows() == frame.rows()
