"""A project's assets, jobs and schedule."""

import os
from collections.abc import Iterator
from pathlib import Path

import dagster as dg

from esg_platform.assets import finishing
from esg_platform.assets.connections import kept_connections
from esg_platform.assets.graph import steps_by_group
from esg_platform.assets.studies import Say, job_name, study_asset
from esg_platform.assets.tables import audit_checks, step_asset
from esg_platform.project import Project
from esg_platform.settings import load_settings
from esg_platform.studies.registry import STUDIES
from esg_platform.warehouse.steps import Run

JOB = "refresh"


def project_definitions(
    project: Project, run: Run | None = None, say: Say | None = None
) -> dg.Definitions:
    """Without `run`, each Dagster run opens the warehouse for itself."""
    groups = steps_by_group()
    steps = [step for members in groups.values() for step in members]
    job = dg.define_asset_job(
        JOB,
        dg.AssetSelection.groups(*groups, finishing.GROUP),
        description="Download, validate, forecast, score and publish.",
    )
    studies = {job_name(study): study_asset(study, project, say) for study in STUDIES.values()}
    when = load_settings(project).schedule

    @dg.resource
    def own_run(context: dg.InitResourceContext) -> Iterator[Run]:
        assert context.run and context.instance
        with (
            kept_connections(),
            finishing.refreshing(project, context.run.run_id, wait=True) as opened,
        ):
            yield opened
            # A selection of assets made in the UI publishes too, once all of it is done.
            chosen = context.instance.get_job_snapshot(str(context.run.job_snapshot_id)).node_names
            if {*chosen} <= {*opened.finished, "hand_out"} and not opened.store.is_published:
                finishing.publish(opened)
                finishing.hand_out(opened)

    return dg.Definitions(
        assets=[
            *(step_asset(step, group) for group in groups for step in groups[group]),
            *finishing.finishing_assets(steps),
            *finishing.user_assets(project),
            *studies.values(),
        ],
        asset_checks=[audit_checks(steps)],
        jobs=[job, *(dg.define_asset_job(name, [asset]) for name, asset in studies.items())],
        schedules=[
            dg.ScheduleDefinition(
                name="nightly",
                job=job,
                cron_schedule=f"{when.time.minute} {when.time.hour} * * *",
                execution_timezone=when.timezone.key,
                default_status=dg.DefaultScheduleStatus.RUNNING,
            )
        ],
        resources={"run": dg.ResourceDefinition.hardcoded_resource(run) if run else own_run},
        executor=dg.in_process_executor,
    )


def esg() -> dg.Definitions:
    """The entry point of `esg ui`, which names the project in the environment."""
    return project_definitions(Project.at(Path(os.environ["ESG_PROJECT"])))
