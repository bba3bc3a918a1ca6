"""Commands that bring users' files in, list them and withdraw them."""

import datetime as dt
from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from esg_platform.cli.output import print_rows
from esg_platform.errors import UserError
from esg_platform.project import Project

IMPORTS = """
select import_id, kind, name, imported_at::timestamp(0) as imported_at, row_count,
    withdrawn_at is not null as is_withdrawn
from ops.imports {} order by import_id
"""


class Kind(StrEnum):
    prices = "prices"
    macro = "macro"
    scores = "scores"
    fundamentals = "fundamentals"
    securities = "securities"
    holdings = "holdings"


Text = str | None


def import_files(
    context: typer.Context,
    kind: Annotated[Kind, typer.Argument(case_sensitive=False)],
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    symbol: Annotated[Text, Option(help="Default: a column, else the file's stem.")] = None,
    currency: Annotated[Text, Option(help="Such as USD, or GBp for pence.")] = None,
    provider: Annotated[Text, Option(help="Who made the scores, such as lseg or msci.")] = None,
    pillar: Annotated[Text, Option(help="esg, e, s, g, disclosure, ...")] = None,
    scale: Annotated[Text, Option(help="Which of the provider's scales.")] = None,
    field: Annotated[Text, Option(help="The fundamental, if the file names none.")] = None,
    portfolio: Annotated[Text, Option(help="If no column names it. Default: the stem.")] = None,
    as_of: Annotated[Text, Option(help="The date of a list that has none.")] = None,
    weights: Annotated[Text, Option(help="percent or fraction.")] = None,
    sheet: Annotated[Text, Option(help="A workbook's sheet.")] = None,
    date_format: Annotated[Text, Option(help="Such as %d/%m/%Y.")] = None,
    decimal: Annotated[Text, Option(help="The decimal mark: . or ,")] = None,
    encoding: Annotated[Text, Option(help="Of a text file that is not UTF-8.")] = None,
    known_on: Annotated[
        dt.datetime | None, Option(formats=["%Y-%m-%d"], help="When the values became known.")
    ] = None,
    column: Annotated[
        list[str] | None, Option(metavar="ROLE=HEADER", help="Which column holds what.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what is understood.")] = False,
) -> None:
    """Read files, keep them, and say what was understood. Each is stored whole or not at all."""
    from esg_platform.ingest.core import publish_core
    from esg_platform.ingest.imports import DryRun, import_file
    from esg_platform.sources.files import ReadOptions
    from esg_platform.warehouse.steps import open_run

    chosen = {
        name: text for name, text in context.params.items() if name in ReadOptions.model_fields
    }
    options = ReadOptions(**chosen, columns=pairs("--column", "ROLE=HEADER", column or []))
    project, known = Project.at(context.obj), known_on.date() if known_on else None

    def attempt(handle: Callable[..., str]) -> Iterator[str | UserError]:
        for file in files:
            try:
                yield handle(kind.value, file, options, known)
            except UserError as error:
                yield error

    if dry_run:
        outcomes = list(attempt(DryRun(project).read))
    else:
        with open_run(project) as run:
            outcomes = list(attempt(partial(import_file, run)))
            if any(isinstance(outcome, str) for outcome in outcomes):
                publish_core(run)
    # Only now is it true that a file was imported, and a closed pipe cannot undo it.
    for outcome in outcomes:
        is_refused = isinstance(outcome, UserError)
        typer.echo(f"Refused: {outcome}" if is_refused else outcome, err=is_refused)
    raise typer.Exit(0 if all(isinstance(outcome, str) for outcome in outcomes) else 1)


def imports(
    context: typer.Context,
    withdraw: Annotated[
        int | None, Option(metavar="ID", min=1, max=2**31 - 1, help="Stop using an import.")
    ] = None,
    downloads: Annotated[bool, Option("--downloads", help="List downloads too.")] = False,
) -> None:
    """List the imports, or withdraw one. ops.imports has each one's summary."""
    project = Project.at(context.obj)
    if withdraw is None:
        from esg_platform.warehouse.reader import published

        with published(project) as warehouse:
            listed = warehouse.sql(IMPORTS.format("" if downloads else "where source = 'file'"))
            print_rows(listed.columns, listed.fetchall())
        return
    from esg_platform.ingest import imports
    from esg_platform.ingest.core import publish_core
    from esg_platform.warehouse.steps import open_run

    with open_run(project) as run:
        name = imports.withdraw(run.store, withdraw)
        publish_core(run)
    print(f"Withdrew import {withdraw}, {name}. Run `esg refresh` to update the forecasts.")


def pairs(option: str, form: str, texts: list[str]) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise UserError(f"{option} takes {form}, not {text!r}.")
    return {left.strip(): right.strip() for left, right in (text.split("=", 1) for text in texts)}
