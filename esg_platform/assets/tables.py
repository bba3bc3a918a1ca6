"""Turns a step into a Dagster asset for each table that it writes, each with a check."""

from collections.abc import Iterable, Iterator
from typing import Any

import dagster as dg

from esg_platform.warehouse.steps import Run, Step
from esg_platform.warehouse.table import Table
from esg_platform.warehouse.validation import rules

CHECK = "expectations"


def step_asset(step: Step, group: str) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=step.name,
        specs=[table_spec(table, table.reads or step.reads, group) for table in step.writes],
    )
    def asset(run: dg.ResourceParam[Run]) -> Iterator[dg.MaterializeResult]:
        with run.watching(step.name):
            had_work = run.execute(step)
            for table in step.writes:
                facts = {}
                if not table.is_view:
                    run.audit.begin(table, run.store.take_extremes(table))
                    facts = {
                        "dagster/row_count": run.store.row_count(table),
                        "recomputed": had_work,
                    }
                yield dg.MaterializeResult(asset_key=dg.AssetKey(table.name), metadata=facts)

    return asset


def audit_checks(steps: list[Step]) -> dg.AssetChecksDefinition:
    """One step, between the last table and publishing."""
    read = {name for step in steps for name in step.reads}
    specs = [
        dg.AssetCheckSpec(
            CHECK,
            asset=dg.AssetKey(table.name),
            # Only publishing follows such a table. Any other would have its readers wait on this.
            blocking=table.name not in read,
            description="; ".join(rule.words for rule in rules(table)),
        )
        for step in steps
        for table in step.writes
        if not table.is_view
    ]

    @dg.multi_asset_check(specs=specs, can_subset=True)
    def audit(
        context: dg.AssetCheckExecutionContext, run: dg.ResourceParam[Run]
    ) -> Iterator[dg.AssetCheckResult]:
        with run.watching("audit"):
            for key, name in context.selected_asset_check_keys:
                broken = run.audit.broken(key.to_user_string())
                yield dg.AssetCheckResult(
                    asset_key=key, check_name=name, passed=not broken, metadata={"broken": broken}
                )
            run.audit.require_passed()

    return audit


def table_spec(table: Table, reads: Iterable[str], group: str) -> dg.AssetSpec:
    return dg.AssetSpec(
        dg.AssetKey(table.name),
        deps=reads,
        group_name=group,
        description=table.description + (f"\n\n```sql\n{table.query}```" if table.query else ""),
        kinds={"sql" if table.query else "polars", "duckdb"},
        metadata=table_metadata(table),
    )


def table_metadata(table: Table) -> dict[str, Any]:
    columns = [dg.TableColumn(column.name, column.type, column.meaning) for column in table.columns]
    return {"dagster/table_name": table.name, "dagster/column_schema": dg.TableSchema(columns)}
