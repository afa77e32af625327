"""Parcels: runs of log entries as files, for a card to carry from a scanner to a laptop.

A parcel is gzipped JSON Lines: a label, then one entry a line. Its name states the run, its size
and its hash, so a folder's listing says what it holds.
"""

import gzip
import hashlib
import re
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple

import msgspec

from leafscan.errors import InputError
from leafscan.records.entries import Entry
from leafscan.records.log import Log

VERSION = 1
MAX_BYTES = 300_000_000  # packed or not
# State is the scanner's own, and corrections are fitted again from the merged readings.
SHARED_KINDS = ("scan", "place", "trigger", "reading", "plots")
SHARED_SQL = f"+kind IN {SHARED_KINDS}"
_ENTRIES, _BYTES = 2000, 16_000_000  # at which a parcel is closed, its pictures counted
_NAME = re.compile(r"(\d{9})-(\d{9})-(\d+)-([0-9a-f]{16})\.jsonl\.gz", re.ASCII)


class DamagedError(InputError):
    """A file's bytes are not those that were written."""


class Name(NamedTuple):
    first: int
    last: int
    size: int
    digest: str

    @classmethod
    def parse(cls, text: str) -> "Name | None":
        match = _NAME.fullmatch(text)
        return cls(int(match[1]), int(match[2]), int(match[3]), match[4]) if match else None

    def __str__(self) -> str:
        return f"{self.first:09}-{self.last:09}-{self.size}-{self.digest}.jsonl.gz"


class Picture(msgspec.Struct, frozen=True):
    folder: str
    name: str
    digest: str


class Label(msgspec.Struct, frozen=True):
    version: int
    last_uid: str = ""  # tells this log from a copy of it that has since gone its own way
    pictures: dict[str, Picture] = {}  # by the uid of their entry


class Run(NamedTuple):
    first: int
    last: int
    entries: list[tuple[Entry, bytes | None]]  # each with its overlay


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def fat_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", text)[:80]


def last_shared(log: Log) -> int:
    sql = f"SELECT seq FROM entries WHERE {SHARED_SQL} ORDER BY seq DESC LIMIT 1"
    return log.store.value(sql) or 0


def uid_at(log: Log, seq: int) -> str:
    return log.store.value("SELECT uid FROM entries WHERE seq = ?", seq) or ""


def runs(log: Log, first: int, last: int) -> Iterator[Run]:
    """The entries from `first` to `last`, in runs that fit in memory."""
    while first <= last:
        entries, size, end = [], 0, last
        for seq in log.store.column(
            f"SELECT seq FROM entries WHERE seq BETWEEN ? AND ? AND {SHARED_SQL} "
            "ORDER BY seq LIMIT ?",
            *(first, last, _ENTRIES),
        ):
            [(*fields, jpeg)] = log.store.query(
                "SELECT uid, scanner, kind, key, version, logged, body, jpeg "
                "FROM entries LEFT JOIN overlays ON entry = seq WHERE seq = ?",
                seq,
            )
            entries.append((Entry(*fields), jpeg))
            size += len(fields[-1]) + len(jpeg or b"")
            if size >= _BYTES or len(entries) == _ENTRIES:
                end = seq
                break
        yield Run(first, end, entries)
        first = end + 1


def pack(log: Log, run: Run) -> tuple[Name, Label, bytes]:
    # FAT ignores letter case and holds some 10,000 long names a folder.
    pictures = {
        entry.uid: Picture(
            f"{fat_name(entry.logged[:10])}-{run.first // 5000}",
            f"{fat_name(entry.key)[:70]}-{fat_name(entry.uid[:6])}.jpg",
            digest_of(jpeg),
        )
        for entry, jpeg in run.entries
        if jpeg
    }
    label = Label(VERSION, uid_at(log, run.last), pictures)
    lines = msgspec.json.Encoder().encode_lines([label, *(entry for entry, _ in run.entries)])
    content = gzip.compress(lines, compresslevel=1, mtime=0)
    return Name(run.first, run.last, len(content), digest_of(content)), label, content


def unpack(name: Name, content: bytes, label_only: bool = False) -> tuple[Label, list[Entry]]:
    remedy = "The next sync of this card writes it again."
    if digest_of(content) != name.digest:
        raise DamagedError(f"{name} is damaged", remedy)
    try:
        with gzip.GzipFile(fileobj=BytesIO(content)) as stream:
            label = msgspec.json.decode(stream.readline(MAX_BYTES), type=Label)
            if label.version > VERSION:
                raise InputError(f"{name} comes from a newer leafscan", "Update this one.")
            lines = b"" if label_only else stream.read(MAX_BYTES)
        return label, msgspec.json.Decoder(Entry).decode_lines(lines)
    except (OSError, EOFError, zlib.error, msgspec.DecodeError) as error:
        raise DamagedError(f"{name} is damaged ({error})", remedy) from error
