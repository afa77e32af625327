"""The columns that say which leaf, plant, plot, file or day a row is of."""

import re
from collections import defaultdict
from datetime import datetime, timedelta
from functools import lru_cache

from leafscan.errors import InputError
from leafscan.records.entries import day_of, epoch_of
from leafscan.records.selection import UNDATED
from leafscan.records.tables import Table
from leafscan_training.dataset_notes import lines, some

HEADERS = {
    "scan": ("scan", "scan_id"),
    "file": (
        "source",
        "file",
        "image",
        "photo",
        "filename",
        "file_name",
        "path",
        "capture",
        "picture",
    ),
    "leaf": ("region", "leaf", "leaf_number", "leaf_no"),
    "id": ("leaf_id", "sample_id", "sample", "id", "leaf_name", "sample_name", "sampleid"),
    "plant": ("plant", "plant_id", "tree", "tree_id"),
    "plot": ("plot", "plot_id"),
    "day": ("date", "day", "time"),
}
# What people put after such a word: "Leaf no.", "Plant #", "Photo name".
_WORDED = re.compile(r"(.+?)_?(?:no|nr|num|number|n°|name|file|id)")
_FEWEST_IDS = 5
_FILE_ENDING = re.compile(r"(?:(?<=img_\d{4})_(?:\d{1,2}|\*))?(?:\.[a-z][a-z0-9]{1,3})?\Z")
_DAY_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%d-%b-%Y", "%d-%b-%y"),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)


def header(table: Table, role: str) -> str | None:
    """The first filled column that can play this role."""
    found = [table.find(name) for name in HEADERS[role]]
    found += [column for column in table.columns if _role_of(column) == role]
    return next((column for column in found if column and any(table.texts(column))), None)


def words(column: str) -> str:
    """A header without its case and punctuation: `SPAD (1)` is spad_1."""
    return re.sub(r"[\s_.:#()\[\]-]+", "_", column.casefold()).strip("_")


@lru_cache(20_000)
def _role_of(column: str) -> str | None:
    key = words(column)
    stems = [key, *(match.groups() if (match := _WORDED.fullmatch(key)) else ())]
    return next((role for stem in stems for role, names in HEADERS.items() if stem in names), None)


def plain(cell: str) -> str:
    """An id as people and spreadsheets respell it: 007, 7.0 and 7 are one, as are A1 and a1."""
    whole = re.fullmatch(r"0*(\d+?)(?:[.,]0)?", cell)
    return whole[1] if whole else " ".join(cell.casefold().split())


def cells(table: Table, role: str) -> list[str]:
    """Comparable cells for a role, all empty where the table has no such column."""
    column = header(table, role)
    if column is None:
        return [""] * len(table)
    return _days(table, column) if role == "day" else list(map(plain, table.texts(column)))


def _days(table: Table, column: str) -> list[str]:
    """ISO dates, where one format reads the whole column. 01/02/2025 is not guessed at."""
    texts = list(map(_date_part, table.texts(column)))
    readings = []
    for form in _DAY_FORMATS:
        try:
            days = {text: f"{datetime.strptime(text, form):%Y-%m-%d}" for text in {*texts} - {""}}
        except ValueError:
            continue
        readings.append([days.get(text, "") for text in texts])
    agreed = readings and all(reading == readings[0] for reading in readings)
    return readings[0] if agreed else list(map(plain, texts))


def identities(table: Table, column: str) -> list[tuple[str, ...] | None]:
    """What each row's cell identifies; all None for kinds, such as a `leaf` of sun or shade."""
    names = list(map(plain, table.texts(column)))
    keys: list[tuple[str, ...]] = [(name,) for name in names]
    scans = [
        scan or file for scan, file in zip(cells(table, "scan"), cells(table, "file"), strict=True)
    ]
    if _role_of(column) == "leaf":
        # Leaf 3 is the third of its scan, whereas a name such as L12 stands alone.
        keys = [(scan * name.isdecimal(), name) for scan, name in zip(scans, names, strict=True)]
    within = list(zip(cells(table, "plot"), cells(table, "plant"), keys, strict=True))
    if len(set(keys)) < 0.75 * len(set(within)):  # the count starts again in each plot or plant
        keys = [(plot, plant, *key) for plot, plant, key in within]
    is_place = words(column).startswith("region") and not any(scans)
    if is_place or len(set(keys)) < min(_FEWEST_IDS, len(keys) / 2):
        return [None] * len(keys)
    return [key if name else None for key, name in zip(keys, names, strict=True)]


def _date_part(cell: str) -> str:
    """A scan's day is the local one, as in the sheets that `export` writes."""
    if ":" in cell and epoch_of(cell) is not None:
        return day_of(cell)
    if re.fullmatch(r"[45]\d{4}", cell):  # a spreadsheet's count of days
        return f"{datetime(1899, 12, 30) + timedelta(int(cell)):%Y-%m-%d}"
    return "" if cell == UNDATED else re.sub(r"(?:^|[T ])\d{1,2}:\d\d.*", "", cell)


def path_parts(path: str) -> tuple[str, ...]:
    """Folders and name, less the ending and a capture's band number."""
    parts = re.split(r"[\\/]", _FILE_ENDING.sub("", path.casefold(), count=1))
    return tuple(part for part in parts if part not in ("", ".", ".."))


def match_files(table: Table, sheet: Table) -> tuple[list[str], list[str]]:
    """A key for each row of both, equal where one path is the end of the other."""
    ours = [path_parts(path) for path in table.texts(header(table, "file") or "")]
    theirs = [path_parts(path) for path in sheet.texts(header(sheet, "file") or "")]
    endings = defaultdict(set)
    for path in ours:
        for start in range(len(path)):
            endings[path[start:]].add(path)
    whole = set(ours)
    matched: dict[tuple[str, ...], tuple[str, ...]] = {}
    claims: dict[tuple[str, ...], int] = {}
    for row, path in enumerate(theirs):
        shorter = [path[start:] for start in range(len(path)) if path[start:] in whole]
        found = {path} & whole or endings.get(path) or set(shorter[:1])
        if len(found) > 1:
            raise InputError(
                f"{lines(sheet, [row])} fits {len(found)} files: "
                f"{some(sorted(map('/'.join, found)), 3)}",
                "Put the folder before the file's name, or train on one folder.",
            )
        for file in found:
            matched[path] = file
            first = theirs[claims.setdefault(file, row)]
            if first[-len(path) :] != path and path[-len(first) :] != first:
                raise InputError(
                    f"{lines(sheet, [claims[file], row])} name different files, and both fit "
                    f"{'/'.join(file)}",
                    "Scan the folder above it, so that the table has the longer paths.",
                )
    return ["/".join(path) for path in ours], ["/".join(matched.get(p, p)) for p in theirs]


def names_in_paths(table: Table, names: set[str]) -> list[str]:
    """For each row, which of these names its file starts with or lies in: P1_top.jpg, P1/a.jpg."""
    found = []
    for path in map(path_parts, table.texts(header(table, "file") or "")):
        stem = path[-1] if path else ""
        starts = [stem[: gap.start()] for gap in re.finditer(r"[-_ .(]", stem)]
        # A folder comes first: in 3/1.jpg, the 1 counts views.
        guesses = map(plain, [*path[-2:-1], stem, *reversed(starts)])
        found.append(next((guess for guess in guesses if guess in names), ""))
    return found
