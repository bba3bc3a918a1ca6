"""Opens the published warehouse. Imports nothing but DuckDB, so that queries start quickly."""

import duckdb

from esg_platform.errors import UserError
from esg_platform.project import Project


def published(project: Project) -> duckdb.DuckDBPyConnection:
    if not project.warehouse.exists():
        raise UserError(f"{project.root} has no warehouse yet. Run `esg refresh` or `esg import`.")
    try:
        return duckdb.connect(
            project.warehouse, read_only=True, config={"autoinstall_known_extensions": "false"}
        )
    except duckdb.Error as error:
        raise UserError(f"{project.warehouse} cannot be opened: {error}") from None
