"""Keeping encoded training data on disk, within a stated size. The cache holds hashes and vectors, but no text."""

from __future__ import annotations

import contextlib
import logging
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from svmstruct import UsageError

log = logging.getLogger("svmstruct")
_DEFAULT_MEGABYTES = 4000
_TABLE = "create table if not exists vectors (key blob primary key, used real, size integer, content blob)"
_BEYOND_LIMIT = """select key from (select key, sum(size) over (order by used desc, key) as total from vectors)
                   where total > ?"""


def _most_bytes() -> int:
    given = os.environ.get("SVMSTRUCT_CACHE_MB", str(_DEFAULT_MEGABYTES))
    if not given.isdecimal():
        raise UsageError(f"SVMSTRUCT_CACHE_MB must be a whole number, not {given!r}")
    return int(given) * 10**6


def cache_folder() -> Path:
    import pooch

    return Path(os.environ.get("SVMSTRUCT_CACHE") or pooch.os_cache("svmstruct"))


def _path() -> Path:
    return cache_folder() / "encoded.sqlite"


@contextlib.contextmanager
def _opened() -> Iterator[sqlite3.Connection]:
    _path().parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(_path(), timeout=60)) as database, database:
        database.execute("pragma auto_vacuum = full")  # so that the file shrinks with its content
        database.execute(_TABLE)
        database.execute("create index if not exists by_use on vectors (used, key, size)")
        yield database


class Cache:
    """A cache that fails only costs time, so it is dropped with a warning."""

    def __init__(self) -> None:
        self._most_bytes = _most_bytes()

    def _drop(self, error: Exception) -> None:
        log.warning("going on without the cache %s: %s", _path(), error)
        self._most_bytes = 0

    def read(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """This leaves no trace in the file."""
        found: dict[bytes, bytes] = {}
        if self._most_bytes and _path().exists():
            try:
                with contextlib.closing(sqlite3.connect(_path(), timeout=60)) as database:
                    for key in keys:
                        found.update(database.execute("select key, content from vectors where key = ?", [key]))
            except (sqlite3.Error, OSError) as error:
                self._drop(error)
        return found

    def write(self, contents: Mapping[bytes, bytes], used: Iterable[bytes] = ()) -> None:
        """What was used longest ago makes room. `used` names older entries that count as new."""
        if self._most_bytes:
            rows = [(key, time.time(), len(content), content) for key, content in contents.items()]
            try:
                with _opened() as database:
                    database.executemany("update vectors set used = ? where key = ?", [(time.time(), k) for k in used])
                    database.executemany("insert or replace into vectors values (?, ?, ?, ?)", rows)
                    database.execute(f"delete from vectors where key in ({_BEYOND_LIMIT})", [self._most_bytes])
            except (sqlite3.Error, OSError) as error:
                self._drop(error)
