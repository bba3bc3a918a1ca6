"""Fundamentals: any number about a firm and a period, under one name for its usual spellings."""

import re

import polars as pl

from esg_platform.sources.files import panels
from esg_platform.sources.files.firms import IDENTIFIERS
from esg_platform.sources.files.headers import ROW_NUMBER, normal, spellings
from esg_platform.sources.files.scores import meaning
from esg_platform.sources.files.spec import Fields, ReadOptions
from esg_platform.sources.files.table import Table

# Beside the name itself, best first: plain words, then Bloomberg, Worldscope and Compustat.
FIELDS = {
    "revenue": "revenues, total revenue, rev, sales, net sales, sales rev turn, wc01001, revt, "
    "sale, 营业收入",
    "operating_income": "operating profit, oi, is oper inc, wc01250, oiadp",
    "ebit": "wc18191",
    "ebitda": "wc18198",
    "net_income": "net profit, net income after taxes, ni, wc01751, 净利润",
    "financial_expenses": "finance costs, interest expense, is int expense, wc01251, xint, "
    "财务费用",
    "eps": "earnings per share, basic eps, diluted eps, is eps, wc05201, epspx",
    "operating_cash_flow": "cash flow from operations, cash from operating activities, ocf, cfo, "
    "ncfoa, cf cash from oper, wc04860, oancf",
    "capex": "capital expenditure, capital expenditures, capital expend, wc04601, capx",
    "total_assets": "assets, ta, bs tot asset, wc02999, at, 总资产",
    "current_assets": "total current assets, bs cur asset report, wc02201, act",
    "current_liabilities": "total current liabilities, bs cur liab, wc03101, lct",
    "total_liabilities": "liabilities, total liabilities net minority interest, bs tot liab2, "
    "wc03351, lt, 总负债",
    "total_debt": "debt, short and long term debt, wc03255",
    "long_term_debt": "ltd, bs lt borrow, wc03251, dltt",
    "equity": "total equity, shareholders equity, stockholders equity, total shareholders equity, "
    "common equity, book equity, wc03501, seq, ceq",
    "share_capital": "total share capital, common stock, wc03480, 总股本",
    "shares_outstanding": "ordinary shares number, bs sh out, nosh, wc05301, csho",
    "market_value": "market cap, market capitalization, market capitalisation, company market cap, "
    "mcap, mktcap, mv, historical market cap, cur mkt cap, wc08001, mkvalt",
    "company_size": "size, firm size",
    "roa": "return on assets, return on asset, wc08326",
    "roe": "return on equity, return com eqy, wc08301",
    "leverage": "debt to assets, debt to asset ratio, debt to assets ratio, lev, tot debt to tot "
    "asset, wc08236, 资产负债率",
    "pe_ratio": "pe, price to earnings, price to earnings ratio, price earnings ratio, wc09104",
    "beta": "beta value, beta raw overridable, wc09802",
    "employees": "number of employees, full time employees, emp, num of employees, wc07011",
    "directors": "number of directors, board size",
    "female_directors_share": "percentage of female directors, women on board, pct women on board, "
    "board gender diversity",
    "independent_directors": "number of independent directors",
    "carbon_emissions": "co2 emissions, ghg emissions, total co2 emissions, total ghg emissions, "
    "scope total, enerdp023",
    "carbon_per_capita": "per capita carbon emissions, carbon emissions per capita",
    "carbon_intensity": "carbon emission intensity, emission intensity",
}
_USUAL = {
    spelling: (rank, name)
    for name, others in FIELDS.items()
    for rank, spelling in enumerate(spellings(f"{name}, {others}"))
}
_NOT_A_MEASURE = re.compile(
    r"(?:.*_)?(?:id|code|esg|sector|industry)(?:_.*)?|(?:x|v|column|unnamed|row)?_?\d*|no|nr|obs"
    r"|(?:naics|sic|nace|icb|trbc|gics)h?(?:_?\d|_.*|cd)?|g(?:group|ind|subind)|(?:sp)?gvkey|cik"
    r"|f?year|month|quarter|date|zip"
)


def _usual(header: str) -> tuple[int, str] | None:
    return _USUAL.get(normal(header).removesuffix("%")) or _USUAL.get(
        normal(header.upper().removeprefix("TR.").removeprefix("F."))
    )


def _knows(header: str, options: ReadOptions) -> bool:
    return bool(options.name_for(header) or _usual(header))


def _takes(header: str, options: ReadOptions) -> bool:
    return _knows(header, options) or not (
        ROW_NUMBER.fullmatch(header)
        or _NOT_A_MEASURE.fullmatch(panels.snake_case(header))
        or normal(header) in spellings(IDENTIFIERS)
        or meaning(header, ReadOptions(providers=options.providers))
    )


def _names(headers: list[str], options: ReadOptions) -> dict[str, str]:
    """Where two headers spell one field, the better has its name and the other keeps its own."""
    ranked = []
    for header in headers:
        given = options.name_for(header) if header else options.field
        rank, name = _usual(given or header) or (0, panels.snake_case(given or header))
        ranked.append((not given, rank, header, name))
    names: dict[str, str] = {}
    owners: dict[str, str] = {}
    for *_, header, name in sorted(ranked):
        own = panels.snake_case(header)
        if owners.setdefault(name, own) != own:
            name = own if own != name else f"{own}_other"
        names[header] = name
    return names


def _finish(table: Table, options: ReadOptions) -> pl.DataFrame:
    panels.name_firms_and_fields(table, _MEASURES, options)
    headers = table.rows["field"].unique().to_list()
    if "" in headers and not options.field:
        raise table.header_refusal(
            "nothing says what the numbers are; give --field, such as market_value"
        )
    names = _names(headers, options)
    renamed = [f"{old} as {new}" for old, new in names.items() if panels.snake_case(old) != new]
    if renamed and headers != [""]:
        table.notes.append(f"Fields renamed: {', '.join(sorted(renamed))}.")
    table.notes.append("Values keep the file's units and currency; 5% is 5.")
    table.update(pl.col("field").replace(names))
    early = table.where(pl.col("release_date") < pl.col("date"))
    table.reject(early, "release_date", "released before the end of its period")
    table.sort_unique("symbol", "field", "date", "release_date")
    panels.note_dates(table, "Fundamentals", table.rows)
    return table.rows.rename({"date": "period_end"}).select(
        pl.col("symbol").cast(pl.String), "field", "period_end", "release_date", "value"
    )


_MEASURES = Fields("field", _knows, _takes)
FUNDAMENTALS = panels.panel(_MEASURES, {"value": "value, amount, val, wert"}, _finish)
