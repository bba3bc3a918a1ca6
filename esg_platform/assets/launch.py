"""Runs the job in this process, and records it in the project's Dagster history."""

import shutil
from collections.abc import Callable

import dagster as dg

from esg_platform.assets.definitions import JOB, project_definitions
from esg_platform.errors import UserError
from esg_platform.project import Project, shipped
from esg_platform.warehouse.steps import open_run

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def prepare_dagster_home(project: Project) -> None:
    if not (project.dagster_home / "dagster.yaml").exists():
        project.dagster_home.mkdir(exist_ok=True)
        shutil.copy(shipped("dagster_home") / "dagster.yaml", project.dagster_home)


def refresh(
    project: Project, only: str | None = None, progress: Callable[[str, float], None] | None = None
) -> None:
    """`only` is a group, which runs with all that it needs. `progress` hears of each step done."""
    with open_run(project) as run:
        run.progress = progress
        definitions = project_definitions(project, run)
        graph = definitions.resolve_asset_graph()
        groups = sorted(graph.all_group_names - {"publish"})
        if only not in (None, *groups):
            raise UserError(f"--only takes one of {', '.join(groups)}, not {only!r}.")
        selection = list(dg.AssetSelection.groups(only).upstream().resolve(graph)) if only else None
        prepare_dagster_home(project)
        run.note("interrupted")
        with dg.DagsterInstance.from_config(str(project.dagster_home)) as instance:
            try:
                definitions.resolve_job_def(JOB).execute_in_process(
                    QUIET, instance, asset_selection=selection, run_id=run.id
                )
            except dg.DagsterExecutionInterruptedError:
                raise KeyboardInterrupt from None
        if not run.store.is_published:
            run.publish_refresh()
