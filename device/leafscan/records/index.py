"""Look-up tables that say how things stand now. They follow from the entries alone."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec.json import Decoder

from leafscan.flags import Grade, grade
from leafscan.records.entries import Entry, Place, Reading, Trigger, epoch_of
from leafscan.results import Scan

Query = Callable[..., Sequence[Any]]
Box = tuple[float, float, float, float]

SCHEMA = [
    """CREATE TABLE scans (
        n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, entry INTEGER, epoch REAL, scale TEXT,
        series TEXT, crop TEXT, plot TEXT, plant TEXT, plot_list TEXT, trigger_key TEXT,
        fired TEXT, undone INTEGER NOT NULL DEFAULT 0)""",
    "CREATE VIEW live_scans AS SELECT * FROM scans WHERE entry IS NOT NULL AND NOT undone",
    "CREATE INDEX scans_by_time ON scans (epoch, undone, entry)",
    "CREATE INDEX scans_by_series ON scans (series, plot, plant)",
    "CREATE INDEX scans_by_plant ON scans (series, plant) WHERE plant IS NOT NULL",
    "CREATE INDEX scans_by_plot ON scans (plot) WHERE plot IS NOT NULL",
    "CREATE INDEX scans_by_trigger ON scans (trigger_key) WHERE trigger_key IS NOT NULL",
    # The numeric predictions that are fit for means and corrections.
    """CREATE TABLE estimates (
        scan INTEGER, region INTEGER, target TEXT, model TEXT, value REAL, margin REAL,
        PRIMARY KEY (scan, region, target, model)) WITHOUT ROWID""",
    """CREATE TABLE triggers (
        id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, entry INTEGER, scanner TEXT,
        state TEXT)""",
    "CREATE INDEX triggers_waiting ON triggers (id) WHERE state = 'waiting'",
    """CREATE TABLE readings (
        id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, entry INTEGER, trigger_key TEXT,
        target TEXT, value REAL, scan TEXT, region INTEGER, plot TEXT, plant TEXT, series TEXT,
        undone INTEGER, epoch REAL)""",
    "CREATE INDEX readings_by_scan ON readings (scan) WHERE scan IS NOT NULL",
    "CREATE INDEX readings_by_series ON readings (series, plot, plant)",
    """CREATE INDEX readings_unpaired ON readings (id)
        WHERE plot IS NULL AND plant IS NULL AND region IS NULL""",
    "CREATE INDEX readings_by_target ON readings (target)",
    "CREATE INDEX readings_by_trigger ON readings (trigger_key)",
]
_SAME_LEAF_OVERLAP = 0.6

decode_scan = Decoder(Scan).decode
decode_reading = Decoder(Reading).decode
decode_trigger = Decoder(Trigger).decode
_decode_place = Decoder(Place).decode


def apply(query: Query, seq: int, entry: Entry) -> set[str]:
    """Take in the newest version of something. Returns the series whose pairs it may change."""
    if entry.kind == "trigger":
        state = decode_trigger(entry.body).state
        query(
            "INSERT INTO triggers VALUES (NULL, ?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET entry = excluded.entry, state = excluded.state",
            *(entry.key, seq, entry.scanner, state),
        )
    elif entry.kind == "reading":
        before = {row[0] for row in query("SELECT series FROM readings WHERE key = ?", entry.key)}
        return before | {_index_reading(query, seq, entry.key, decode_reading(entry.body))}
    elif entry.kind in ("scan", "place"):
        before = _series_with_readings(query, entry.key)
        query("INSERT INTO scans (id) VALUES (?) ON CONFLICT DO NOTHING", entry.key)
        (_index_scan if entry.kind == "scan" else _index_place)(query, seq, entry)
        for key, reading_seq, body in query(
            "SELECT r.key, r.entry, body FROM readings r JOIN entries ON seq = r.entry "
            "WHERE scan = ?",
            entry.key,
        ):
            _index_reading(query, reading_seq, key, decode_reading(body))
        return before | _series_with_readings(query, entry.key)
    return set()


def _index_scan(query: Query, seq: int, entry: Entry) -> None:
    scan = decode_scan(entry.body)
    [(n,)] = query(
        "UPDATE scans SET entry = ?, epoch = ?, scale = ? WHERE id = ? RETURNING n",
        *(seq, epoch_of(scan.time), scan.scale, entry.key),
    )
    query("DELETE FROM estimates WHERE scan = ?", n)
    for region in scan.regions:
        for p in region.predictions:
            if isinstance(p.value, float) and is_sound(scan.flags, region.flags, p.flags):
                query(
                    "INSERT OR REPLACE INTO estimates VALUES (?, ?, ?, ?, ?, ?)",
                    *(n, region.number, p.target, p.model, p.value),
                    0 if p.low is None or p.high is None else (p.high - p.low) / 2,
                )


def is_sound(*flags: Sequence[str]) -> bool:
    """Whether a number with these flags may enter a mean or a correction."""
    return all(not names or grade(names) < Grade.DOUBTFUL for names in flags)


def _index_place(query: Query, seq: int, entry: Entry) -> None:
    p = _decode_place(entry.body)
    query(
        "UPDATE scans SET (series, crop, plot, plant, plot_list, trigger_key, fired, undone) "
        "= (?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?",
        *(p.series, p.crop, p.plot, p.plant, p.plot_list, p.trigger_key, p.fired),
        *(p.undone, entry.key),
    )


def _index_reading(query: Query, seq: int, key: str, r: Reading) -> str:
    region, series = None, r.series
    for body, scan_series in query(
        "SELECT body, series FROM live_scans JOIN entries ON seq = entry WHERE id = ?", r.scan
    ):
        region, series = same_leaf(r, decode_scan(body)), scan_series or series
    query(
        "INSERT OR REPLACE INTO readings "
        "VALUES ((SELECT id FROM readings WHERE key = ?), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(key, key, seq, r.trigger_key, r.target, r.value),
        *(r.scan, region, r.plot, r.plant, series, r.undone, epoch_of(r.time)),
    )
    return series


def _series_with_readings(query: Query, scan_id: str) -> set[str]:
    """The scan's series, if a reading belongs to the scan or to its plant or plot."""
    rows = query(
        """SELECT series FROM scans s WHERE id = ? AND series IS NOT NULL AND (
            EXISTS (SELECT 1 FROM readings WHERE scan = s.id)
            OR EXISTS (SELECT 1 FROM readings WHERE series = s.series AND plot = s.plot)
            OR EXISTS (SELECT 1 FROM readings
                       WHERE series = s.series AND plot IS NULL AND plant = s.plant))""",
        scan_id,
    )
    return {row[0] for row in rows}


def same_leaf(reading: Reading, scan: Scan) -> int | None:
    """The number that the reading's leaf has now. None where that is unclear."""
    if reading.box is None or reading.scale != scan.scale:
        return None
    if any((r.number, r.box) == (reading.region, reading.box) for r in scan.regions):
        return reading.region
    if scan.scale == "canopy" and len(scan.regions) == 1:
        return scan.regions[0].number
    ranked = sorted(((_overlap(reading.box, r.box), r.number) for r in scan.regions), reverse=True)
    (best, number), (second, _) = [*ranked, (0.0, 0), (0.0, 0)][:2]
    return number if best >= max(_SAME_LEAF_OVERLAP, second + 0.15) else None


def _overlap(a: Box, b: Box) -> float:
    """Intersection over union."""
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    union = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b)) - shared
    return shared / union if union > 0 else 0.0
