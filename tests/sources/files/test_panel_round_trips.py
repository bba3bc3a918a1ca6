"""An invented panel of scores or fundamentals reads back the same from each layout and spelling."""

import csv
import random
from calendar import monthrange
from datetime import date

import pytest
import xlsxwriter

from esg_platform.sources.files import ReadOptions, read

FIRMS = ["ALDR.DE", "BRKN", "NA", "ZEPH SS EQUITY"]
YEARS = range(2015, 2020)
# Each field's plain spellings, and last its Datastream code.
FIELDS = {
    "scores": {
        "esg": ["ESG", "ESG Score", "total_score", "TRESGS"],
        "e": ["E", "Environmental Pillar Score", "env", "ENSCORE"],
        "g": ["G-Score", "governanceScore", "G_pillar", "CGSCORE"],
    },
    "fundamentals": {
        "revenue": ["Sales", "Total Revenue (EUR)", "SALES_REV_TURN", "WC01001"],
        "total_assets": ["TA", "total assets", "BS_TOT_ASSET", "WC02999"],
        "roa": ["ROA", "Return on Assets", "RETURN_ON_ASSET", "WC08326"],
    },
}
YEAR_STYLES = ["{}", "FY{}", "x{}", "{}-12-31", "31.12.{}", "12/31/{}", "Dec {}", "{}Q4"]


def fields_as_columns(fields, year, value):
    lines = [[s, year(y), *(value(s, y, f) for f in fields)] for s in FIRMS for y in YEARS]
    return [["Ticker", "Year", *fields.values()], *lines]


def field_in_a_column(fields, year, value):
    lines = [[year(y), fields[f], s, value(s, y, f)] for s in FIRMS for y in YEARS for f in fields]
    return [["Date", "Metric", "Symbol", "Value"], *lines]


def years_as_columns(fields, year, value):
    lines = [[s, fields[f], *(value(s, y, f) for y in YEARS)] for s in FIRMS for f in fields]
    return [["RIC", "Field", *map(year, YEARS)], *lines]


def field_and_year_headers(fields, year, value):
    pairs = [(y, f) for f in fields for y in YEARS]
    style = ["{1}{0}", "{1}_{0}", "{0} {1}", "{1} ({0})"][len(year(2015)) % 4]
    lines = [[s, *(value(s, y, f) for y, f in pairs)] for s in FIRMS]
    return [["code", *(style.format(y, fields[f]) for y, f in pairs)], *lines]


def codes_as_lines(fields, year, value):
    pairs = [(s, f) for s in FIRMS for f in fields]
    lines = [
        [f"{s} - {f}", f"{s}({fields[f]})", *(value(s, y, f) for y in YEARS)] for s, f in pairs
    ]
    return [["Name", "Code", *map(year, YEARS)], ["#ERROR", "", "$$ER: E100"], *lines]


def codes_as_columns(fields, year, value):
    pairs = [(s, f) for s in FIRMS for f in fields]
    return [
        ["Name", *(f"{s} - {f}" for s, f in pairs)],
        ["Code", *(f"{s}({fields[f]})" for s, f in pairs)],
        *([year(y), *(value(s, y, f) for s, f in pairs)] for y in YEARS),
    ]


def bloomberg(fields, year, value):
    pairs = [(s, f) for s in FIRMS for f in fields]
    return [
        ["Start Date", "2015-01-01"],
        ["", *(s if f == pairs[0][1] else "" for s, f in pairs)],
        ["", *["#N/A Requesting Data..."] * len(pairs)],
        ["Dates", *(fields[f] for _, f in pairs)],
        *([year(y), *(value(s, y, f) for s, f in pairs)] for y in YEARS),
    ]


def firms_as_columns(fields, year, value):
    (field,) = fields
    return [["Date", *FIRMS], *([year(y), *(value(s, y, field) for s in FIRMS)] for y in YEARS)]


def save(lines, folder, rng, separator):
    lines = (
        [["Invented data"], []] * rng.randrange(2)
        + lines
        + [[], ["Source: none"]] * rng.randrange(2)
    )
    if separator:
        with (folder / "panel.csv").open("w", newline="") as file:
            csv.writer(file, delimiter=separator).writerows(lines)
        return folder / "panel.csv"
    with xlsxwriter.Workbook(folder / "panel.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for row, cells in enumerate(lines):
            sheet.write_row(row, 0, cells)
    return folder / "panel.xlsx"


@pytest.mark.parametrize("seed", range(len(YEAR_STYLES)))
@pytest.mark.parametrize("kind", FIELDS)
@pytest.mark.parametrize(
    "layout",
    [
        fields_as_columns,
        field_in_a_column,
        years_as_columns,
        field_and_year_headers,
        codes_as_lines,
        codes_as_columns,
        bloomberg,
        firms_as_columns,
    ],
)
def test_panel_round_trip(tmp_path, layout, kind, seed):
    rng = random.Random(f"{layout.__name__} {kind} {seed}")
    spelling = -1 if "codes" in layout.__name__ else rng.randrange(4)
    case = rng.choice([str, str.upper, str.lower])
    fields = {name: case(usual[spelling]) for name, usual in FIELDS[kind].items()}
    options = {"provider": "lseg"}
    if layout is firms_as_columns:
        name = rng.choice(list(fields))
        options["pillar" if kind == "scores" else "field"] = fields[name]
        fields = {name: ""}
    keys = [(s, y, f) for s in FIRMS for y in YEARS for f in fields]
    panel = {key: rng.randrange(10_000) / 100 for key in keys if rng.random() < 0.85}
    separator, missing = rng.choice([",", ";", "\t", None]), rng.choice(["", "NA", "#N/A N/A", " "])

    def value(*key):
        number = panel.get(key, missing)
        return str(number).replace(".", ",") if separator == ";" else number

    path = save(layout(fields, YEAR_STYLES[seed].format, value), tmp_path, rng, separator)
    rows = read(kind, path, ReadOptions(**options)).rows
    names = ("pillar", "score") if kind == "scores" else ("field", "value")
    expected = [(s, date(y, 12, 31), None, f, number) for (s, y, f), number in panel.items()]
    assert sorted(rows.select("symbol", "period_end", "release_date", *names).rows()) == sorted(
        expected
    )


@pytest.mark.parametrize("seed", range(8))
def test_monthly_repeats_read_back_as_fiscal_years(read_text, seed):
    rng = random.Random(seed)
    months = range(2015 * 12 + rng.randrange(12), 2020 * 12 + rng.randrange(12))
    expected, columns = set(), {}
    for firm in FIRMS:
        end_month, scores = rng.randrange(12), {}
        for year in range(2014, 2022):
            score = scores[max(scores)] if year == 2018 else year - 2000 + rng.randrange(8) * 10
            end = year * 12 + end_month
            scores |= dict.fromkeys(range(end - 10, end + 2), score)
            if end + 1 >= months[0] and end - 10 <= months[-1]:
                day = date(year, end_month + 1, monthrange(year, end_month + 1)[1])
                expected.add((firm, day, score))
        columns[f"{firm}(TRESGS)"] = scores
    lines = [",".join(["Code", *columns])] + [
        ",".join([str(date(m // 12, m % 12 + 1, 1)), *(str(c[m]) for c in columns.values())])
        for m in months
    ]
    rows = read_text("\n".join(lines), "scores").rows
    assert rows.select("symbol", "period_end", "score").rows() == sorted(expected)
