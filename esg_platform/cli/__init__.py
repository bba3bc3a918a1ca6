"""The `esg` command: parse, call, print. Heavy imports wait until a command needs them."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from esg_platform.cli import (
    demo,
    exporting,
    importing,
    matching,
    projects,
    querying,
    reporting,
    running,
    simulating,
    studying,
)
from esg_platform.errors import UserError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.callback()
def esg(
    context: typer.Context,
    folder: Annotated[
        Path, typer.Option("-C", metavar="DIR", help="The project's folder.")
    ] = Path(),
) -> None:
    """A forecasting warehouse for ESG portfolios."""
    context.obj = folder


app.command()(demo.demo)
app.command()(projects.init)
app.command("import")(importing.import_files)
app.command()(importing.imports)
app.command()(matching.match)
app.command()(running.refresh)
app.command()(querying.sql)
app.command()(querying.status)
app.command()(reporting.report)
app.command()(exporting.export)
app.command()(running.ui)
app.command()(studying.study)
app.command()(simulating.simulate)


def main() -> None:
    gc.set_threshold(500_000)  # collecting while libraries load costs a fifth of the start-up
    atexit.register(gc.freeze)  # and collecting them at the end, a second
    try:
        app()
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        from esg_platform.warehouse.reader import is_storage_fault

        if not is_storage_fault(error):
            raise
        sys.exit(
            f"Error: {' '.join(str(error).split())} (Check the free disk space and memory. If "
            "data/warehouse.duckdb is damaged, restore it from a backup.)"
        )
