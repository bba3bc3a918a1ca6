"""Turns a step into a Dagster asset for each table that it writes, each with a check."""

from collections.abc import Iterable, Iterator
from typing import Any

import dagster as dg

from esg_platform.warehouse.steps import Run, Step
from esg_platform.warehouse.table import Table
from esg_platform.warehouse.validation import rules

AUDIT, CHECK = "audit", "expectations"


def step_asset(step: Step, group: str) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=step.name,
        specs=[table_spec(table, table.reads or step.reads, group) for table in step.writes],
    )
    def asset(
        context: dg.AssetExecutionContext, run: dg.ResourceParam[Run]
    ) -> Iterator[dg.MaterializeResult]:
        with run.watching(step.name):
            had_work = run.execute(step)
            for table in step.writes:
                facts = {}
                if not table.is_view:
                    run.audit.begin(table, run.store.rows_to_audit(table))
                    facts = {
                        "dagster/row_count": run.store.row_count(table),
                        "recomputed": had_work,
                    }
                yield dg.MaterializeResult(asset_key=dg.AssetKey(table.name), metadata=facts)
            if not context.job_def.has_node_named(AUDIT):  # a selection without checks
                run.audit.require_passed()

    return asset


def audit_checks(steps: list[Step]) -> dg.AssetChecksDefinition:
    """One step, between the last table and publishing."""
    read = {name for step in steps for name in step.reads}
    checked = {t.name: (t, step) for step in steps for t in step.writes if not t.is_view}
    specs = [
        dg.AssetCheckSpec(
            CHECK,
            asset=dg.AssetKey(name),
            # Only publishing follows such a table. Any other would have its readers wait on this.
            blocking=name not in read,
            description="; ".join(rule.words for rule in rules(table)),
        )
        for name, (table, _) in checked.items()
    ]

    @dg.multi_asset_check(name=AUDIT, specs=specs, can_subset=True)
    def audit(
        context: dg.AssetCheckExecutionContext, run: dg.ResourceParam[Run]
    ) -> Iterator[dg.AssetCheckResult]:
        with run.watching(AUDIT):
            for key, name in context.selected_asset_check_keys:
                table, step = checked[key.to_user_string()]
                if step.name not in run.finished:  # the check was chosen by itself, in the UI
                    run.audit.begin(table, run.store.rows_to_audit(table, whole=True))
                broken = run.audit.broken(table.name)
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
