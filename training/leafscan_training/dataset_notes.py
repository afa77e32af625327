"""Naming rows in the messages about a training table."""

from collections.abc import Iterable, Sequence

from leafscan.records.tables import Table


def some(items: Iterable[object], most: int = 6) -> str:
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def lines(table: Table, rows: Sequence[int]) -> str:
    """Words that lead a person to these rows. Those of a scanned folder are named by file."""
    if not any(table.lines[:1]):
        sources, regions = table.texts("source"), table.texts("region")
        return some((f"{sources[row]} #{regions[row]}".removesuffix(" #") for row in rows), 3)
    return f"{table.name}, line{'s' * (len(rows) > 1)} {some(table.lines[row] for row in rows)}"
