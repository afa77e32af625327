"""Keeping a second daemon or sync off a log."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from leafscan.errors import StorageError
from leafscan.records.store import Store


@contextmanager
def sole(role: str, store: Store, wait: bool) -> Iterator[None]:
    """An empty database serves as the lock, since SQLite can lock a file on every system."""
    path = store.path.with_name(f"{role}.lock")
    with store.guarded():
        lock = sqlite3.connect(path, 0.2, isolation_level=None, check_same_thread=False)
    with closing(lock):
        while True:
            try:
                lock.executescript("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE")
                break
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise StorageError(f"{path} cannot be locked: {error}") from error
                if not wait:
                    raise StorageError(
                        f"Another {role} is already running on the log in {path.parent}",
                        "Stop it, or choose another folder with --data.",
                    ) from error
        yield
