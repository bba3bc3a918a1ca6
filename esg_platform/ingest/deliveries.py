"""Records one file's or one download's rows as an import."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from esg_platform.warehouse.journal import utc_now
from esg_platform.warehouse.store import Store
from esg_platform.warehouse.table import Table
from esg_platform.warehouse.tables import ops


def deliver(
    store: Store, kind: str, source: str, rows: Mapping[Table, pl.DataFrame], **record: Any
) -> int:
    """All or nothing. `record` has further columns of ops.imports. Returns the import's number."""
    [(import_id,)] = store.execute("select coalesce(max(import_id), 0) + 1 from ops.imports")
    store.append_all(
        {
            table: frame.with_columns(import_id=import_id)
            for table, frame in rows.items()
            if frame.height
        }
    )
    entry = {
        "import_id": import_id,
        "kind": kind,
        "source": source,
        "name": source,
        "imported_at": utc_now(),
        "row_count": next(iter(rows.values())).height,
    }
    store.append(ops.IMPORTS, pl.DataFrame([entry | record]))
    return import_id


def in_force(store: Store, table: Table) -> pl.DataFrame:
    """A raw table's rows that are not withdrawn, under their securities' main symbols."""
    rows = store.query(
        f"""
        select delivered.*, source, known_on, imported_at::date as imported_on
        from {table.name} as delivered join ops.imports using (import_id)
        where withdrawn_at is null
        """
    )
    if "symbol" not in rows.columns:
        return rows
    main_symbol = pl.col("symbol").replace(
        dict(store.execute("select alias, symbol from core.aliases where symbol != 'CASH'"))
    )
    return rows.sort("symbol").with_columns(main_symbol)
