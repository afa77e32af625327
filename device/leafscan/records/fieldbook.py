"""The two layouts in which the Field Book app exports."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from leafscan.flags import split_flags
from leafscan.records.entries import epoch_of
from leafscan.records.index import is_sound
from leafscan.records.log import Log
from leafscan.records.plots import PlotList
from leafscan.results import Cell, Row


class _PlotCells:
    """A plot's columns, under the names that its list gives them."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._current = log.plot_list_key()
        used = log.store.query(
            "SELECT series, plot, plot_list, max(n) FROM live_scans "
            "WHERE plot IS NOT NULL GROUP BY series, plot"
        )
        self._keys = {(series, plot): key for series, plot, key, _ in used}

    def __call__(self, row: Row) -> Row:
        key = self._keys.get((row["series"], row["plot"])) or self._current
        plots: PlotList | None = self._log.plot_list(key) if key else None
        plot = plots.by_id.get(str(row["plot"])) if plots else None
        return {**plot.columns} if plot else {plots.id_column if plots else "plot_id": row["plot"]}


def _traits(row: Row, chosen: Sequence[str]) -> list[str]:
    """By default, what was predicted and what was measured."""
    usual = (name for name in row if name.endswith("_pred") or f"{name}_readings" in row)
    return [name for name in chosen or usual if row.get(name) is not None]


def _timestamp(time: Cell) -> str:
    epoch = epoch_of(str(time or ""))
    if epoch is None:
        return ""
    return datetime.fromtimestamp(epoch).astimezone().isoformat(" ", "milliseconds")


def database_rows(
    log: Log, rows: Iterable[Row], traits: Sequence[str], keep_doubtful: bool
) -> Iterator[Row]:
    """One row an observation. The layout has no place for flags, so doubtful rows stay out."""
    plot_cells = _PlotCells(log)
    repeats: Counter[tuple[Cell, str]] = Counter()
    given = set()
    for row in rows:
        is_leaf = "region" in row  # a mean has left the doubtful out already
        if is_leaf and not keep_doubtful and not is_sound(split_flags(row["flags"])):
            continue
        for trait in _traits(row, traits) if row["plot"] else ():
            if (level := row.get(f"{trait}_of")) in ("plant", "plot"):
                plant = row.get("plant") if level == "plant" else None
                reading = (row["series"], row["plot"], plant, trait, row[trait])
                if reading in given:
                    continue
                given.add(reading)
            repeats[row["plot"], trait] += 1
            placed = row["latitude"] is not None
            observation: Row = {
                "trait": trait,
                "value": row[trait],
                "timestamp": _timestamp(row["time"]),
                "person": "",
                "location": f"{row['latitude']};{row['longitude']}" if placed else "",
                "number": repeats[row["plot"], trait],
                **dict.fromkeys(("attached_photo", "attached_video", "attached_audio"), ""),
                "device_name": row["scanner"],
            }
            yield _joined(plot_cells(row), observation)


def table_rows(log: Log, plot_rows: Iterable[Row], traits: Sequence[str]) -> Iterator[Row]:
    """One row a plot. Where plots were visited more than once, each visit has its own columns."""
    plot_cells = _PlotCells(log)
    plots: dict[tuple[tuple[str, Cell], ...], dict[tuple[Cell, ...], Row]] = {}
    for row in plot_rows:
        cells: Row = {}
        for trait in _traits(row, traits):
            cells[trait] = row[trait]
            if f"{trait}_sd" in row:
                cells[f"{trait}_sd"] = row[f"{trait}_sd"]
            cells[f"{trait}_n"] = row.get(
                f"{trait}_n", row.get(f"{trait}_readings", row["regions"])
            )
        visit = tuple(row[name] for name in ("day", "series", "scale", "crop"))
        plots.setdefault(tuple(plot_cells(row).items()), {})[visit] = cells
    # A column is named by as few parts of the visit as tell each plot's visits apart.
    parts: list[int] = []
    for part in range(4):
        if any(_distinct(v, [*parts, part]) > _distinct(v, parts) for v in plots.values()):
            parts.append(part)
    for columns, visits in plots.items():
        results = {
            "_".join([name, *(str(visit[part] or "") for part in parts)]): cell
            for visit, cells in visits.items()
            for name, cell in cells.items()
        }
        yield _joined(dict(columns), results)


def _distinct(visits: Iterable[tuple[Cell, ...]], parts: list[int]) -> int:
    return len({tuple(visit[part] for part in parts) for visit in visits})


def _joined(listed: Row, results: Row) -> Row:
    return {f"list_{n}" if n in results else n: cell for n, cell in listed.items()} | results
