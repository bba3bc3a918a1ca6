"""Spares Dagster's event log a new connection for each event."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dagster._core.storage.event_log.sqlite import sqlite_event_log
from sqlalchemy import Engine, create_engine, event


@contextmanager
def kept_connections() -> Iterator[None]:
    """For each of a run's hundreds of events, Dagster makes an engine, connects to SQLite, compiles
    its statement, and flushes the log by closing. Inside, each file has one lasting engine."""
    engines: dict[str, Engine] = {}

    def lasting_engine(url: str, connect_args: dict[str, Any], **_: Any) -> Engine:
        if url not in engines:
            engine = engines[url] = create_engine(url, connect_args=connect_args)
            # Safe with a write-ahead log.
            event.listen(engine, "connect", lambda db, _: db.execute("pragma synchronous = normal"))
            vars(engine)["dispose"] = lambda: None
        return engines[url]

    plain, vars(sqlite_event_log)["create_engine"] = sqlite_event_log.create_engine, lasting_engine
    try:
        yield
    finally:
        vars(sqlite_event_log)["create_engine"] = plain
        for engine in engines.values():
            engine.pool.dispose()
