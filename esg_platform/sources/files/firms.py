"""How files identify a firm, and what they say about it beside their numbers."""

import polars as pl

from esg_platform.sources.files.numbers import currency_code, is_filled
from esg_platform.sources.files.spec import FACTS, ReadOptions
from esg_platform.sources.files.table import Table

# Identifiers that mean the same outside the file, best first.
PUBLIC_IDENTIFIERS = (
    "symbol, yahoo symbol, yahoo ticker, yahoo, ticker, ticker symbol, stock symbol, tic, issuer "
    "ticker, holding ticker, stock code, stkcd, ts code, 证券代码, 股票代码, ric, ric code, "
    "bloomberg ticker, bb ticker, bbg ticker, bloomberg, isin, isin code, id isin, issuer isin, "
    "instrument, identifier, code, sedol, cusip, figi, wkn"
)
IDENTIFIERS = (
    f"{PUBLIC_IDENTIFIERS}, security, stock, holding, asset, gvkey, permno, permid, org permid, "
    "issuer id, company id, firm id, id"
)
_SUMMARY = (
    r"(?i)^(?:(?:grand |sub-? ?|portfolio |account )?totals?(?: .*)?|sum|summe|gesamt|average|mean"
    r"|median|合计)\W*$"
)
# NA and NAN are tickers, so the words for a missing number do not all apply.
_NO_IDENTIFIER = r"(?i)^(?:[-–—.?]*|n[./]a\.?|null|none|#.*|\$\$er.*)$"
_GICS_SECTORS = {
    "10": "Energy",
    "15": "Materials",
    "20": "Industrials",
    "25": "Consumer Discretionary",
    "30": "Consumer Staples",
    "35": "Health Care",
    "40": "Financials",
    "45": "Information Technology",
    "50": "Communication Services",
    "55": "Utilities",
    "60": "Real Estate",
}


def label(role: str) -> pl.Expr:
    """A label as text, null where the cell says that it is missing."""
    text = pl.col(role).cast(pl.String)
    return pl.when(is_filled(text)).then(text).alias(role)


def identifier(role: str) -> pl.Expr:
    text = pl.col(role).cast(pl.String).str.to_uppercase()
    among_long_codes = text.str.len_chars().median() >= len("DE0007164600")
    is_missing = text.str.contains(_NO_IDENTIFIER) | (among_long_codes & ~is_filled(text))
    return pl.when(~is_missing).then(text).alias(role)


def identify(table: Table) -> None:
    """Make `symbol` text, fall back on the ISIN, and set aside totals and repeated headers."""
    table.ensure(symbol=pl.String, **dict.fromkeys(FACTS, pl.String))
    table.update(isin=label("isin").str.to_uppercase())
    table.update(symbol=identifier("symbol").fill_null(pl.col("isin")))
    headers = [table.shape.headers[at].upper() for at in table.shape.columns("symbol")]
    is_summary = pl.col("symbol").fill_null(label("name")).str.contains(_SUMMARY)
    # A firm may be called Total; it then has no other identifier than its name.
    if table.shape.columns("symbol") == table.shape.columns("name"):
        is_summary &= ~pl.col("symbol").str.starts_with("TOTAL ")
    others = table.where(is_summary | pl.col("symbol").is_in(headers))
    table.reject(others, "symbol", "a total or a header, not a security")


def facts(table: Table) -> pl.DataFrame:
    """Each symbol's last stated name, ISIN, sector and country."""
    stated = table.present(FACTS)
    if not stated:
        return pl.DataFrame(schema=dict.fromkeys(("symbol", *FACTS), pl.String))
    table.ensure(**dict.fromkeys(FACTS, pl.String))
    distinct = table.rows.select("symbol", *FACTS).unique(keep="last", maintain_order=True)
    return (
        distinct.select(pl.col("symbol").cast(pl.String), *map(label, FACTS))
        .with_columns(
            pl.col("sector").str.strip_suffix(".0").replace(_GICS_SECTORS),
            pl.col("isin").str.to_uppercase(),
        )
        .group_by("symbol")
        .agg(pl.all().drop_nulls().last())
        .filter(pl.any_horizontal(pl.col(FACTS).is_not_null()))
        .sort("symbol")
    )


def name_currencies(table: Table, options: ReadOptions) -> None:
    """The column's codes, else the option's."""
    table.ensure(currency=pl.String)
    spelled = label("currency").fill_null(pl.lit(options.currency, pl.String))
    texts = table.rows.select(spelled).to_series().drop_nulls().unique()
    codes = {text: currency_code(text) for text in texts}
    table.update(spelled.replace_strict(codes, default=None, return_dtype=pl.String))
