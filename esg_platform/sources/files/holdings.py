"""Holdings: the weight or the quantity of each security in a portfolio."""

import re

import polars as pl

from esg_platform.sources.files import layouts
from esg_platform.sources.files.firms import IDENTIFIERS, identify, label, name_currencies
from esg_platform.sources.files.headers import CURRENCY_HEADERS, FACT_HEADERS
from esg_platform.sources.files.numbers import CURRENCY_CODES, is_filled
from esg_platform.sources.files.spec import Kind, ReadOptions
from esg_platform.sources.files.table import Table

NUMBERS = ("weight", "quantity", "market_value")
SNAPSHOT = ("portfolio", "date")
NEAR_WHOLE = (0.9, 1.1)
_CASH = (
    rf"(?i)^\W*(?:{CURRENCY_CODES})?[\W_]*(?:cash|liquidität|kasse|现金)"
    rf"(?:[\W_]|{CURRENCY_CODES}|and|or|cash|balance|equivalents?|investments|other|derivatives)*$"
)


def _finish(table: Table, options: ReadOptions) -> pl.DataFrame:
    listed = table.cells.filter(is_filled(pl.col("symbol")))
    unread = listed.join(table.rows, "record", how="anti")["record"]
    table.reject(unread, "symbol", "no usable weight, quantity or date")
    identify(table)
    table.ensure(date=pl.Date, asset_class=pl.String, **dict.fromkeys(NUMBERS, pl.Float64))
    name_currencies(table, options)
    _name_cash(table)
    table.require("symbol")
    is_named = "portfolio" in table.cells.columns and table.rows["portfolio"].count()
    if is_named and options.portfolio:
        table.notes.append("--portfolio is not used: the file names its portfolios.")
    table.name_subject(None if is_named else options.portfolio, "--portfolio")
    if table.present(("weight", "quantity")):
        _choose_measure(table, options)
    else:
        _weigh_by_value(table)
    # Cash in two currencies is two holdings.
    cash_currency = pl.when(pl.col("symbol") == "CASH").then("currency").alias("cash_currency")
    lots = table.rows.group_by(
        *SNAPSHOT, "symbol", cash_currency, pl.col("weight").is_null().alias("by_quantity")
    )
    added = (pl.when(pl.col(n).count() > 0).then(pl.col(n).sum()) for n in ("weight", "quantity"))
    rows = lots.agg(*added, pl.col("currency").drop_nulls().first())
    if rows.height < table.rows.height:
        table.notes.append(f"Lots added to another: {table.rows.height - rows.height:,}.")
    table.rows = table.rows.filter(pl.col("symbol") != "CASH")  # what is left describes securities
    return rows.select(
        pl.col("portfolio").cast(pl.String), "symbol", "date", "weight", "quantity", "currency"
    ).sort(*SNAPSHOT, "symbol", "currency")


def _name_cash(table: Table) -> None:
    texts = [label(role) for role in ("symbol", "name", "asset_class")]
    is_cash = pl.any_horizontal(text.str.contains(_CASH) for text in texts).fill_null(False)
    codes = (text.str.extract(rf"(?:^|[\W_])({CURRENCY_CODES})(?:$|[\W_])") for text in texts)
    table.update(
        symbol=pl.when(is_cash).then(pl.lit("CASH")).otherwise("symbol"),
        currency=pl.col("currency").fill_null(pl.when(is_cash).then(pl.coalesce(codes))),
        quantity=pl.col("quantity").fill_null(pl.when(is_cash).then("market_value")),
    )


def _choose_measure(table: Table, options: ReadOptions) -> None:
    """Weights, unless only the quantities cover the whole portfolio."""
    weight, quantity = pl.col("weight"), pl.col("quantity")
    by_quantity = (weight.is_null().any() & quantity.is_not_null().all()).over(SNAPSHOT)
    table.update(
        pl.when(~by_quantity).then(weight), pl.when(by_quantity | weight.is_null()).then(quantity)
    )
    neither = table.where(weight.is_null() & quantity.is_null())
    table.reject(neither, "symbol", "no weight or quantity")
    if table.rows["weight"].count():
        table.update(weight / _whole(table, options))


def _whole(table: Table, options: ReadOptions) -> pl.Series:
    """What stands for the whole portfolio beside each weight: 1 or 100."""
    rows = table.rows.with_columns(has_sign=table.written("weight").str.contains("%"))
    has_sign = pl.col("has_sign")
    weight = pl.col("weight") / pl.when(has_sign).then(100).otherwise(1)
    totals = [each.sum().over(SNAPSHOT) for each in (weight, weight.abs())]
    header = table.shape.headers[table.shape.columns("weight")[0]]
    evidence = [
        pl.when(has_sign).then(100),
        pl.lit({"percent": 100, "fraction": 1}.get(options.weights or "")),
        *(
            pl.when((total / whole).is_between(*NEAR_WHOLE)).then(whole)
            for total in totals
            for whole in (1, 100)
        ),
        pl.lit(100 if re.search(r"(?i)%|percent|pct", header) else None),
    ]
    rows = rows.with_columns(whole=pl.coalesce(evidence), total=totals[0])
    rows = rows.with_columns(whole=pl.when(pl.col("weight").is_not_null()).then("whole"))
    unsure = rows.filter(pl.col("weight").is_not_null() & pl.col("whole").is_null())
    if unsure.height:
        cause = f"is among weights that add up to {unsure['total'][0]:g}, neither 1 nor 100"
        advice = "give --weights percent or fraction"
        raise table.refusal(unsure["record"][0], "weight", f"{cause}; {advice}")
    units = {1: "fractions", 100: "percentages"}
    read = " and ".join(units[whole] for whole in rows["whole"].drop_nulls().unique().sort())
    table.notes.append(f"Weights are read as {read}.")
    return rows["whole"]


def _weigh_by_value(table: Table) -> None:
    value = pl.col("market_value")
    is_sound = (pl.col("currency").drop_nulls().n_unique() <= 1) & (value.sum() > 0)
    if not table.rows.select(is_sound.over(SNAPSHOT).all()).item():
        raise table.header_refusal(
            "market values give weights only in one currency and with a positive total; see "
            "--column weight=HEADER or quantity=HEADER"
        )
    table.notes.append("Weights are shares of the total market value.")
    table.update(weight=value / value.sum().over(SNAPSHOT), quantity=pl.lit(None, pl.Float64))


HOLDINGS = Kind(
    roles={
        "portfolio": "portfolio, portfolio name, portfolio id, account, account name, account "
        "number, fund, fund name, depot",
        "symbol": IDENTIFIERS,
        # Not a trade or purchase date: lots bought on different days are held together.
        "date": "date, as of date, as of, holdings date, position date, valuation date, report "
        "date, effective date, datum, stichtag",
        "weight": "weight, weights, weight %, % weight, weight pct, weighting, portfolio weight, "
        "allocation, allocation %, % of portfolio, % of net assets, % of fund, % of funds, % of "
        "assets, % of account, percent of account, percent, percentage, pct, %, gewicht, "
        "gewichtung, anteil, 权重",
        "quantity": "quantity, qty, shares, shares held, number of shares, units, position, "
        "nominal, stück, stückzahl, anzahl, menge",
        "market_value": "market value, current value, position value, value, marktwert, kurswert",
        "currency": f"{CURRENCY_HEADERS}, local currency",
        "asset_class": "asset class, asset type, security type",
        **FACT_HEADERS,
    },
    subject="portfolio",
    values=NUMBERS,
    numbers=NUMBERS,
    layouts=(layouts.plain_list,),
    finish=_finish,
)
