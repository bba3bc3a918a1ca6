"""Commands that bring users' files in."""

import datetime as dt
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from esg_platform.errors import UserError
from esg_platform.project import Project


class Kind(StrEnum):
    prices = "prices"
    macro = "macro"


def import_files(
    context: typer.Context,
    kind: Kind,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    symbol: Annotated[
        str | None, typer.Option(help="Default: a column, else the file's stem.")
    ] = None,
    currency: Annotated[str | None, typer.Option(help="Such as USD, or GBp for pence.")] = None,
    sheet: Annotated[str | None, typer.Option(help="A workbook's sheet.")] = None,
    date_format: Annotated[str | None, typer.Option(help="Such as %d/%m/%Y.")] = None,
    decimal: Annotated[str | None, typer.Option(help="The decimal mark: . or ,")] = None,
    encoding: Annotated[str | None, typer.Option(help="Of a text file that is not UTF-8.")] = None,
    known_on: Annotated[
        dt.datetime | None, typer.Option(formats=["%Y-%m-%d"], help="When the values became known.")
    ] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="ROLE=HEADER", help="Which column holds what.")
    ] = None,
) -> None:
    """Read files, keep them, and say what was understood. Each is stored whole or not at all."""
    from esg_platform.ingest.core import CORE_STEPS
    from esg_platform.ingest.imports import import_file
    from esg_platform.sources.files import ReadOptions
    from esg_platform.warehouse.steps import open_run

    options = ReadOptions(
        symbol=symbol,
        currency=currency,
        sheet=sheet,
        date_format=date_format,
        decimal=decimal,
        encoding=encoding,
        columns=_roles(column or []),
    )
    refused = 0
    with open_run(Project.at(context.obj)) as run:
        for file in files:
            try:
                print(
                    import_file(
                        run, kind.value, file, options, known_on.date() if known_on else None
                    )
                )
            except UserError as error:
                refused += 1
                typer.echo(f"Refused: {error}", err=True)
        if refused < len(files):
            for step in CORE_STEPS:
                run.execute(step)
            run.store.publish()
    raise typer.Exit(1 if refused else 0)


def _roles(pairs: list[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise UserError(f"--column takes ROLE=HEADER, such as close=Last, not {pair!r}.")
    return dict(pair.split("=", 1) for pair in pairs)
