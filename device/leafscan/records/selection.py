"""Which of the log's scans a command means, as SQL over the index."""

from dataclasses import dataclass

from leafscan.records.store import to_json

UNDATED = "undated"
DAY_SQL = f"coalesce(date(epoch, 'unixepoch', 'localtime'), '{UNDATED}')"


@dataclass(frozen=True)
class Selection:
    """Which scans. Every part narrows it."""

    since: float | None = None  # seconds since 1970
    plots: tuple[str, ...] = ()
    series: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    first: int | None = None  # scan numbers, both included
    last: int | None = None
    days: tuple[str, ...] = ()  # local dates, or UNDATED

    def sql(self) -> tuple[str, list[object]]:
        parts = [
            ("epoch >= ?", self.since),
            ("n >= ?", self.first),
            ("n <= ?", self.last),
            *(
                (f"{column} IN (SELECT value FROM json_each(?))", to_json(names) if names else None)
                for column, names in (
                    ("plot", self.plots),
                    ("series", self.series),
                    ("id", self.ids),
                    (DAY_SQL, self.days),
                )
            ),
        ]
        used = [(test, value) for test, value in parts if value is not None]
        return " AND ".join(test for test, _ in used) or "1", [value for _, value in used]


EVERYTHING = Selection()
