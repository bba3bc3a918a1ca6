"""The one cache of fits and blocks of forecasts. Deleting it costs only time."""

import pickle
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

SET_UP = """
pragma auto_vacuum = full; pragma journal_mode = wal; pragma synchronous = off;
create table if not exists entries (owner, slot, key, checksum, value, primary key (owner, slot))
"""
DAMAGE = {"SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR"}
# A commit for each of many small entries would cost as much as their fits.
SECONDS_BETWEEN_WRITES = 0.5


class Cache:
    """An entry is stored in a slot, such as a model, symbol and year, under a key of its inputs.

    New inputs overwrite their slot, so the cache never grows with the number of runs.
    """

    def __init__(self, file: Path, owner: str) -> None:
        self._file, self._owner = file, owner
        self._connection: sqlite3.Connection | None = None
        self._waiting: dict[str, tuple[object, ...]] = {}
        self._next_write = 0.0
        self.used: set[str] = set()

    def get(self, slot: str, key: str) -> Any:
        """None if the entry is missing, outdated or damaged."""
        self.used.add(slot)
        if slot in self._waiting:
            self.write()
        query = "select value, checksum from entries where owner = ? and slot = ? and key = ?"
        for stored, checksum in self._execute(query, [(slot, key)]):
            if isinstance(stored, bytes) and zlib.crc32(stored) == checksum:
                return pickle.loads(stored)
        return None

    def put(self, slot: str, key: str, value: object) -> None:
        self.used.add(slot)
        stored = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        self._waiting[slot] = (slot, key, zlib.crc32(stored), stored)
        if time.monotonic() >= self._next_write:
            self.write()

    def write(self) -> None:
        entries, self._waiting = self._waiting.values(), {}
        self._execute("replace into entries values (?, ?, ?, ?, ?)", entries)
        self._next_write = time.monotonic() + SECONDS_BETWEEN_WRITES

    def forget_unused(self) -> None:
        stored = self._execute("select slot from entries where owner = ?", [()])
        unused = [row for row in stored if row[0] not in self.used]
        self._execute("delete from entries where owner = ? and slot = ?", unused)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _execute(self, query: str, calls: Iterable[tuple[object, ...]]) -> list[Any]:
        """In one transaction. A damaged file is thrown away, and answers nothing."""
        try:
            if not self._connection:
                self._connection = sqlite3.connect(self._file, timeout=60)
                self._connection.executescript(SET_UP)
            with self._connection as database:
                return [
                    row for call in calls for row in database.execute(query, (self._owner, *call))
                ]
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            # Python's own errors, such as for text that cannot be decoded, have no name.
            if getattr(error, "sqlite_errorname", "SQLITE_ERROR") not in DAMAGE:
                raise OSError(f"{self._file}: {error}") from None
            self.close()
            for part in self._file.parent.glob(f"{self._file.name}*"):
                part.unlink()
            return []


@contextmanager
def open_cache(folder: Path, owner: str) -> Iterator[Cache]:
    """When the owner's work ends well, what it no longer asked for is dropped."""
    folder.mkdir(parents=True, exist_ok=True)
    with closing(Cache(folder / "fits.sqlite", owner)) as cache:
        try:
            yield cache
        finally:
            cache.write()
        cache.forget_unused()
