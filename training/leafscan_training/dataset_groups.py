"""Which rows must stay on one side of every split."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from leafscan.errors import InputError
from leafscan.records.entries import counted
from leafscan.records.tables import Table
from leafscan_training.labels_keys import HEADERS, header, identities, plain

_FEWEST_GROUPS = 3  # one to test on, and two to tune on


def form_groups(
    table: Table, x: np.ndarray, column: str | None, notes: list[str]
) -> tuple[np.ndarray, str | None]:
    """A group for each row, and the column behind it: `column`, or else plot, plant or scan."""
    links: list[Sequence[Hashable]] = [[row.tobytes() for row in x]]
    named = [*map(table.find, HEADERS["id"] + HEADERS["leaf"]), header(table, "id")]
    links += [identities(table, name) for name in dict.fromkeys(named) if name]
    levels = [found for role in ("plot", "plant", "scan") if (found := header(table, role))]
    choices = [table.column(column)] if column else levels
    for position, choice in enumerate(choices):
        # A row with no plot still stays with its plant, and one with no plant with its scan.
        names = [""] * len(table)
        for level in choices[position:]:
            pairs = zip(names, table.texts(level), strict=True)
            prefix = "" if level == choice else f"{level} "
            names = [name or (cell and prefix + cell) for name, cell in pairs]
        groups = _linked([*links, [plain(name) or None for name in names]], names)
        count = len(set(groups))
        if any(names) and count >= (2 if column else _FEWEST_GROUPS):
            return groups, choice
        found = f"{choice!r} gives {counted(count if any(names) else 0, 'group')}"
        if column:
            raise InputError(
                f"Column {found}, once the rows of each leaf are kept together",
                "Holding groups out takes at least two. Choose another --group.",
            )
        notes.append(f"Column {found}, too few to hold out. Expect more error on a new {choice}.")
    return _linked(links, [""] * len(table)), None


def _linked(links: list[Sequence[Hashable]], names: list[str]) -> np.ndarray:
    """Rows that share a key in any list are one group, named after its first row."""
    edges = []
    for keys in links:
        first: dict[Hashable, int] = {}
        edges += [(row, first.setdefault(key, row)) for row, key in enumerate(keys) if key]
    starts, ends = np.array(edges).T
    graph = coo_array((np.ones(len(edges)), (starts, ends)), shape=(len(names),) * 2)
    labels = connected_components(graph, directed=False)[1]
    firsts = np.unique(labels, return_index=True)[1]
    return np.array([names[row] or f"#{row + 1:06}" for row in firsts])[labels]
