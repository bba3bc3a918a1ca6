"""Opens the published warehouse. Imports nothing but DuckDB, so that queries start quickly."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from esg_platform.errors import UserError
from esg_platform.project import Project


class MissingColumn(AttributeError):
    """The query did not return it."""


@contextmanager
def published(project: Project) -> Iterator[duckdb.DuckDBPyConnection]:
    """Whoever runs a user's SQL catches its errors within the block: they are no sign of age."""
    if not project.warehouse.exists():
        raise UserError(f"{project.root} has no warehouse yet. Run `esg refresh` or `esg import`.")
    if (log := stray_log(project)).exists():
        raise UserError(
            f"A program has opened {project.warehouse} for writing, and its changes would garble "
            f"what you read. Make it connect read-only; then delete {log.name}, or refresh."
        )
    try:
        connection = duckdb.connect(
            project.warehouse, read_only=True, config={"autoinstall_known_extensions": "false"}
        )
    except duckdb.Error as error:
        raise UserError(f"{project.warehouse} cannot be opened: {error}") from None
    with connection:
        # For users' views over files.
        connection.sql(f"set file_search_path = {duckdb.ConstantExpression(str(project.root))}")
        # Else a missing table is looked for among the caller's variables.
        connection.sql("set python_enable_replacements = false")
        try:
            yield connection
        except (duckdb.CatalogException, duckdb.BinderException, MissingColumn) as error:
            cause = str(error).splitlines()[0]
            raise UserError(
                f"Another version published this warehouse. Run `esg refresh`. ({cause})"
            ) from None


def stray_log(project: Project) -> Path:
    """Where a client's writes go. DuckDB would replay them on a file published since."""
    return project.warehouse.with_suffix(".duckdb.wal")


def is_storage_fault(error: Exception) -> bool:
    """A full disk or a damaged file, and not a mistake in a query. A bad checksum has no class."""
    faults = (duckdb.OperationalError, duckdb.FatalException)
    return isinstance(error, faults) or type(error) is duckdb.Error
