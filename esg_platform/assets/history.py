"""Dagster's record of a project's runs. No table needs it, so a damaged one is dropped."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import dagster as dg
import psutil
from dagster._core.instance.ref import InstanceRef
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable
from sqlalchemy.exc import DBAPIError

from esg_platform.assets.connections import kept_connections
from esg_platform.errors import UserError
from esg_platform.project import Project, shipped

RUNS_KEPT = 30
SHARED_FILES = ("history/runs.db", "history/runs/index.db", "schedules/schedules.db")
# SQLite's complaints about its surroundings, which say nothing against a file's content.
NOT_DAMAGE = ("SQLITE_BUSY", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")
CLOCK_DRIFT_SECONDS = 60


def prepare_dagster_home(project: Project) -> None:
    with open_history(project):
        pass


@contextmanager
def open_history(project: Project) -> Iterator[dg.DagsterInstance]:
    """A sound history, in which no dead run counts as started."""
    home = project.dagster_home
    if not (home / "dagster.yaml").exists():
        home.mkdir(exist_ok=True)
        # Half of the file would switch telemetry on.
        shutil.copyfile(shipped("dagster_home") / "dagster.yaml", home / "draft")
        (home / "draft").replace(home / "dagster.yaml")
    try:
        settings = InstanceRef.from_dir(str(home))
    except Exception as error:  # from the YAML parser, or from Dagster's schema
        cause = " ".join(str(error).split())
        raise UserError(
            f"{home / 'dagster.yaml'} is not valid; mend or delete it. {cause}"
        ) from None
    try:
        with _sound_instance(home, settings) as instance, kept_connections():
            yield instance
    except (sqlite3.Error, DBAPIError) as error:
        raise OSError(f"{home}: {getattr(error, 'orig', error)}") from None


def prune_history(project: Project) -> None:
    with open_history(project) as instance:
        events = instance.event_log_storage
        if not isinstance(events, SqliteEventLogStorage):
            return
        for run in instance.get_runs()[RUNS_KEPT:]:
            # `delete_run` would leave the checks and the files, and fail on a damaged one.
            checks = AssetCheckExecutionsTable
            with events.index_connection() as index:
                events.delete_events_for_run(index, run.run_id)
                index.execute(checks.delete().where(checks.c.run_id == run.run_id))
            _remove_database(Path(events.path_for_shard(run.run_id)))
            shutil.rmtree(Path(instance.storage_directory(), run.run_id), ignore_errors=True)
            instance.run_storage.delete_run(run.run_id)


def _sound_instance(home: Path, settings: InstanceRef) -> dg.DagsterInstance:
    try:
        for file in filter(Path.exists, map(home.joinpath, SHARED_FILES)):
            with closing(sqlite3.connect(file)) as database:
                if database.execute("pragma quick_check").fetchall() != [("ok",)]:
                    raise sqlite3.DatabaseError(file)
        instance = dg.DagsterInstance.from_ref(settings)
        instance.get_asset_records()  # every step reads these
        _fail_dead_runs(instance)
        return instance
    except Exception as error:  # damage shows as any error of SQLite or of Dagster's decoder
        name = getattr(getattr(error, "orig", error), "sqlite_errorname", "")
        if isinstance(error, OSError) or name.startswith(NOT_DAMAGE):
            raise
    print(f"The run history in {home} was damaged, and starts anew.", flush=True)
    for folder in ("history", "schedules", "storage"):
        shutil.rmtree(home / folder, ignore_errors=True)
    return dg.DagsterInstance.from_ref(settings)


def _fail_dead_runs(instance: dg.DagsterInstance) -> None:
    """Dagster does not watch local processes, and ten dead runs would fill its queue for good."""
    for run in instance.get_runs():
        if run.status is dg.DagsterRunStatus.STARTED:
            starts = instance.all_logs(run.run_id, dg.DagsterEventType.RUN_START)
            if not any(map(_is_from_a_live_process, starts)):
                instance.report_run_failed(run, "Its process was killed.")


def _is_from_a_live_process(entry: dg.EventLogEntry) -> bool:
    with suppress(psutil.NoSuchProcess):
        # A younger process has only inherited the number.
        created = psutil.Process(entry.get_dagster_event().pid).create_time()
        return created < entry.timestamp + CLOCK_DRIFT_SECONDS
    return False


def _remove_database(file: Path) -> None:
    for ending in ("", "-wal", "-shm", "-journal"):
        file.with_name(file.name + ending).unlink(missing_ok=True)
