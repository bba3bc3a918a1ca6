"""Lists of securities: what each is, and the other identifiers that it goes by."""

import polars as pl

from esg_platform.sources.files import layouts
from esg_platform.sources.files.firms import (
    IDENTIFIERS,
    PUBLIC_IDENTIFIERS,
    facts,
    identifier,
    identify,
    name_currencies,
)
from esg_platform.sources.files.headers import (
    CURRENCY_HEADERS,
    FACT_HEADERS,
    Candidate,
    normal,
    spellings,
)
from esg_platform.sources.files.spec import Block, Kind, ReadOptions, Shape
from esg_platform.sources.files.table import Table

_ALIASES = "alias, aliases, other identifier, other identifiers, old ticker, former ticker"
_PROSE = r": |^\S+( \S+){3}|^.{33}|^[*©]|^\W+$"  # SAP GY EQUITY is as long as an identifier gets


def _list(at: Candidate) -> Shape | None:
    """One block for each column of identifiers."""
    shape = layouts.plain_list(at)
    if not shape:
        return None
    usual = spellings(f"{PUBLIC_IDENTIFIERS}, {_ALIASES}")
    columns = {n for n, header in enumerate(at.headers) if normal(header) in usual}
    columns |= {at.roles[role] for role in ("symbol", "isin", "alias") if role in at.roles}
    blocks: list[Block] = [{**at.roles, "alias": column} for column in sorted(columns)]
    return at.shape(shape.layout, blocks)


def _finish(table: Table, options: ReadOptions) -> pl.DataFrame:
    alias = identifier("alias").over(pl.col("record") // max(table.body.height, 1))
    table.update(alias)
    name_currencies(table, options)
    other = pl.col("alias").drop_nulls().first().over(pl.col("record") % max(table.body.height, 1))
    identify(table)
    table.update(pl.col("symbol").fill_null(other))
    prose = table.where(pl.col("symbol").str.contains(_PROSE))
    table.reject(prose, "symbol", "not an identifier")
    is_empty = pl.all_horizontal(pl.col("symbol", "name", "alias").is_null())
    table.rows = table.rows.filter(~is_empty)
    table.require("symbol")

    aliases = (
        table.rows.select("symbol", pl.col("alias").str.extract_all(r"[^;|, ][^;|,]*"))
        .explode("alias")
        .with_columns(pl.col("alias").str.strip_chars())
        .filter(pl.col("alias") != pl.col("symbol"))
        .unique()
    )
    is_shared = pl.col("alias").is_duplicated()
    if shared := aliases.filter(is_shared)["alias"].unique().sort().to_list():
        table.notes.append(
            f"Not aliases, since several symbols have them: {', '.join(shared[:20])}."
        )
    lists = aliases.filter(~is_shared).group_by("symbol").agg(aliases=pl.col("alias").sort())
    return (
        table.rows.group_by("symbol")
        .agg(pl.col("currency").drop_nulls().last())
        .join(facts(table), "symbol", how="left")
        .join(lists, "symbol", how="left")
        .select("symbol", *FACT_HEADERS, "currency", pl.col("aliases").fill_null([]))
        .sort("symbol")
    )


SECURITIES = Kind(
    roles={"symbol": IDENTIFIERS, **FACT_HEADERS, "currency": CURRENCY_HEADERS, "alias": _ALIASES},
    subject="symbol",
    values=("symbol",),
    numbers=(),
    layouts=(_list,),
    finish=_finish,
)
