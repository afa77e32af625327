"""The SQLite file: entries that are only ever added, each transaction synced before it returns."""

import os
import re
import sqlite3
import threading
import time
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from platform import node
from typing import Any, TypeVar

import msgspec

from leafscan.errors import StorageError
from leafscan.files import sync_folder
from leafscan.records import index
from leafscan.records.encoding import ENCODER
from leafscan.records.entries import Entry, now
from leafscan.records.pairs import fit_series

VERSION = 1
FILE_NAME = "log.sqlite"
_APPLICATION_ID = int.from_bytes(b"LEAF")
_SCHEMA = [
    "CREATE TABLE scanner (name TEXT NOT NULL)",
    """CREATE TABLE entries (
        seq INTEGER PRIMARY KEY, uid TEXT NOT NULL UNIQUE, scanner TEXT NOT NULL,
        kind TEXT NOT NULL, key TEXT NOT NULL, version INTEGER NOT NULL, logged TEXT NOT NULL,
        body TEXT NOT NULL)""",
    "CREATE INDEX entries_by_key ON entries (kind, key, version)",
    "CREATE TABLE overlays (entry INTEGER PRIMARY KEY, jpeg BLOB NOT NULL)",
    *(
        f"CREATE TRIGGER {table}_no_{verb} BEFORE {verb} ON {table} "
        "BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END"
        for table in ("entries", "overlays")
        for verb in ("update", "delete")
    ),
]
_LATEST = "FROM entries WHERE kind = ? AND key = ? ORDER BY version DESC, seq DESC LIMIT 1"

T = TypeVar("T")


def to_json(value: object) -> str:
    return ENCODER.encode(value).decode()


class Store:
    """One connection, which threads may share. Other processes may write at the same time."""

    def __init__(self, folder: Path, create: bool) -> None:
        self.path = folder / FILE_NAME
        self._lock = threading.RLock()
        self._stale_series: set[str] = set()
        if not create and not self.path.is_file():
            raise StorageError(
                f"There is no log in {folder}",
                "Name its folder with --data. `leafscan scan --data`, `run` and `merge` make one.",
            )
        folder.mkdir(parents=True, exist_ok=True)
        with self.guarded():
            self._db = sqlite3.connect(self.path, 30, isolation_level=None, check_same_thread=False)
        try:
            self._prepare()
            self.scanner: str = self.value("SELECT name FROM scanner")
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        self.query("PRAGMA synchronous = FULL")
        self.query("PRAGMA journal_size_limit = 16000000")
        if not self.value("SELECT count(*) FROM sqlite_master"):
            self._create()
        if self.value("PRAGMA application_id") != _APPLICATION_ID:
            raise StorageError(f"{self.path} is not a leafscan log", "Choose another folder.")
        if (version := self.value("PRAGMA user_version")) > VERSION:
            raise StorageError(
                f"{self.path} has version {version}, newer than this leafscan reads ({VERSION})",
                "Update leafscan.",
            )

    def _create(self) -> None:
        for attempts_left in range(200, -1, -1):  # SQLite does not wait for this one lock
            try:
                self.query("PRAGMA journal_mode = WAL")
                break
            except StorageError as error:
                if not attempts_left or "locked" not in error.cause:
                    raise
                time.sleep(0.05)
        with self.transaction():
            if self.value("SELECT count(*) FROM sqlite_master"):
                return  # another process was quicker
            for statement in (*_SCHEMA, *index.SCHEMA):
                self.query(statement)
            host = re.sub(r"[^a-z0-9]+", "-", node().lower())[:20].strip("-") or "scanner"
            self.query("INSERT INTO scanner VALUES (?)", f"{host}-{os.urandom(4).hex()}")
            self.query(f"PRAGMA application_id = {_APPLICATION_ID}")
            self.query(f"PRAGMA user_version = {VERSION}")
        sync_folder(self.path.parent)
        sync_folder(self.path.resolve().parent.parent)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise self._failure(error) from error

    def _failure(self, error: sqlite3.DatabaseError) -> StorageError:
        remedy = "Check that the disk has room and that you may write to the folder."
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            remedy = "Move the file aside, and merge your cards into a new log."
        return StorageError(f"The log {self.path} cannot be used: {error}", remedy)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. An inner one joins the outer, which refits the series it touched."""
        with self._lock:
            if self._db.in_transaction:
                yield
                return
            self.query("BEGIN IMMEDIATE")
            try:
                yield
                for series in sorted(self._stale_series):
                    fits = fit_series(self.query, series)
                    if fits or self.latest("corrections", series, list):
                        self.put("corrections", series, fits)
                self.query("COMMIT")
            finally:
                self._stale_series.clear()
                with self.guarded():
                    self._db.rollback()

    def query(self, sql: str, *values: object) -> Sequence[Any]:
        with self._lock:
            try:
                return self._db.execute(sql, values).fetchall()
            except sqlite3.DatabaseError as error:
                raise self._failure(error) from error

    def value(self, sql: str, *values: object) -> Any:
        """The first cell of the first row, or None."""
        rows = self.query(sql, *values)
        return rows[0][0] if rows else None

    def column(self, sql: str, *values: object) -> "array[int]":
        """The whole numbers in the first column, packed: eight bytes a row."""
        with self._lock, self.guarded():
            return array("q", (row[0] for row in self._db.execute(sql, values)))

    def latest(self, kind: str, key: str | None, type: type[T]) -> T | None:
        body = self.value(f"SELECT body {_LATEST}", kind, key)
        return None if body is None else msgspec.json.decode(body, type=type)

    def put(self, kind: str, key: str, content: object, overlay: bytes | None = None) -> bool:
        """Add the next version of something, unless it says what the last one says."""
        body = to_json(content)
        with self.transaction():
            last = self.query(f"SELECT version, body {_LATEST}", kind, key)
            version, last_body = last[0] if last else (0, None)
            if body == last_body:
                return False
            entry = Entry(os.urandom(12).hex(), self.scanner, kind, key, version + 1, now(), body)
            return self.add(entry, overlay)

    def add(self, entry: Entry, overlay: bytes | None = None) -> bool:
        """Add an entry from here or elsewhere, within a transaction. False if it is known."""
        added = self.query(
            "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) "
            "ON CONFLICT DO NOTHING RETURNING seq",
            *msgspec.structs.astuple(entry),
        )
        if overlay:  # a known entry may have come without its picture
            sql = "INSERT OR IGNORE INTO overlays SELECT seq, ? FROM entries WHERE uid = ?"
            self.query(sql, overlay, entry.uid)
        if not added:
            return False
        seq = added[0][0]
        if self.value(f"SELECT seq {_LATEST}", entry.kind, entry.key) == seq:
            self._stale_series |= index.apply(self.query, seq, entry)
        return True
