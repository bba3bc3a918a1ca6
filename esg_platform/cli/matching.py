"""`esg match`: joins score identifiers to the symbols that have prices."""

from typing import Annotated

import typer

from esg_platform.cli.importing import pairs
from esg_platform.cli.output import Format, print_rows
from esg_platform.errors import UserError
from esg_platform.project import Project

SECURITIES = """
select symbol, name, symbol in (select symbol from core.prices) as is_priced
from core.securities
where is_priced or symbol in (select symbol from core.scores union select symbol from core.holdings)
order by symbol
"""
MOST_SHOWN = 50


def match(
    context: typer.Context,
    accept: Annotated[
        list[str] | None, typer.Option(metavar="ALIAS=SYMBOL", help="Store an alias.")
    ] = None,
    form: Annotated[
        Format, typer.Option("--format", help="csv and json list every identifier.")
    ] = Format.table,
) -> None:
    """List scored or held identifiers that have no prices, and propose aliases."""
    from esg_platform.features.identity import proposals
    from esg_platform.warehouse.reader import published

    project = Project.at(context.obj)
    if accept:
        _accept(project, pairs("--accept", "ALIAS=SYMBOL", [pair.upper() for pair in accept]))
    with published(project) as warehouse:
        securities = warehouse.sql(SECURITIES).fetchall()
    priced = {symbol: name for symbol, name, is_priced in securities if is_priced}
    unmatched = {symbol: name for symbol, name, is_priced in securities if not is_priced}
    found = proposals(unmatched, priced)
    proposed = {alias for alias, _, _ in found}
    rows: list[tuple[str | None, ...]] = [
        (alias, unmatched[alias], symbol, priced[symbol], why) for alias, symbol, why in found
    ]
    rows += [
        (alias, name, None, None, None)
        for alias, name in unmatched.items()
        if alias not in proposed
    ]
    columns = ["alias", "known_as", "symbol", "name", "reason"]
    if form is not Format.table:
        print_rows(columns, rows, form)
    elif rows:
        print_rows(columns, rows[: max(MOST_SHOWN, len(found))])
        print(
            f"\n{len(unmatched):,} identifiers have no prices; {len(proposed):,} have a proposal.\n"
            "Accept one with --accept ALIAS=SYMBOL. For many, save --format csv, keep the right "
            "rows, and run `esg import securities` on that file."
        )
    else:
        print("Every scored or held identifier has prices.")


def _accept(project: Project, aliases: dict[str, str]) -> None:
    import polars as pl

    from esg_platform.ingest.core import publish_core
    from esg_platform.ingest.deliveries import deliver
    from esg_platform.warehouse.steps import open_run
    from esg_platform.warehouse.tables import raw

    with open_run(project) as run:
        known = run.store.query(
            "select symbol from core.securities union select alias from core.aliases"
        )
        for name in {*aliases, *aliases.values()} - set(known["symbol"]):
            raise UserError(f"No import has named {name}.")
        rows = pl.DataFrame({"alias": list(aliases), "symbol": list(aliases.values())})
        number = deliver(run.store, "securities", "file", {raw.ALIASES: rows}, name="esg match")
        publish_core(run)
    typer.echo(f"Stored as import {number}.", err=True)
