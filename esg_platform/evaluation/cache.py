"""The one cache of fits and blocks of forecasts. Deleting it costs only time."""

import pickle
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any


class Cache:
    """An entry is stored in a slot, such as a model, symbol and year, under a key of its inputs.

    New inputs overwrite their slot, so the cache never grows with the number of runs.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def get(self, slot: str, key: str) -> Any:
        """None if the entry is missing, outdated or damaged."""
        found = self._connection.execute(
            "select value, checksum from entries where slot = ? and key = ?", (slot, key)
        ).fetchone()
        return pickle.loads(found[0]) if found and zlib.crc32(found[0]) == found[1] else None

    def put(self, slot: str, key: str, value: object) -> None:
        stored = pickle.dumps(value)
        self._connection.execute(
            "replace into entries values (?, ?, ?, ?)", (slot, key, zlib.crc32(stored), stored)
        )


@contextmanager
def open_cache(folder: Path) -> Iterator[Cache]:
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "fits.sqlite"
    if not _is_sound(file):
        for part in folder.glob(f"{file.name}*"):
            part.unlink()
    with closing(sqlite3.connect(file, isolation_level=None, timeout=60)) as connection:
        connection.executescript(
            "pragma journal_mode = wal; pragma synchronous = off;"
            "create table if not exists entries (slot primary key, key, checksum, value)"
        )
        yield Cache(connection)


def _is_sound(file: Path) -> bool:
    with closing(sqlite3.connect(file, timeout=60)) as connection:
        try:
            return connection.execute("pragma quick_check").fetchall() == [("ok",)]
        except sqlite3.DatabaseError:
            return False
