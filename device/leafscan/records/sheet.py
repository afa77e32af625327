"""The sheet on which a person writes meter readings, beside each leaf's picture."""

from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

from leafscan.errors import InputError
from leafscan.records.log import Log
from leafscan.records.selection import Selection
from leafscan.records.summaries import level_rows
from leafscan.records.table_writer import output, worksheet, write_rows, write_sheet_row
from leafscan.results import Row

MAX_ROWS = 20_000  # a workbook's pictures are all in memory while it is packed
_PICTURE_PX = 120

Line = tuple[Row, bytes | None]


def write_sheet(log: Log, selection: Selection, level: str, target: str, out: Path | None) -> None:
    """Excel with pictures; for any other ending, CSV without."""
    blanks: Row = {f"{target}_{repeat}": None for repeat in (1, 2, 3)}
    pictures = out is not None and out.suffix.lower() == ".xlsx"
    if level == "leaf":
        lines = _leaf_lines(log, selection, blanks, pictures)
    else:
        names = ("plot", "plant", "series", "day") if level != "scan" else ("scan", "source")
        visits = (
            tuple((name, row[name]) for name in names if name in row)
            for row in level_rows(log, level, selection)
        )
        lines = ((dict(visit) | blanks, None) for visit in dict.fromkeys(visits))
    if not pictures:
        write_rows((row for row, _ in lines), "csv", out)
        return
    count = sum(len(logged.scan.regions) for logged in islice(log.scans(selection), MAX_ROWS + 1))
    if level == "leaf" and count > MAX_ROWS:
        raise InputError(
            f"A sheet with pictures holds at most {MAX_ROWS:,} leaves",
            "Choose fewer with --day, --plot or --series, or write it as CSV.",
        )
    _write_workbook(list(lines), list(blanks), out)


def _leaf_lines(log: Log, selection: Selection, blanks: Row, pictures: bool) -> Iterator[Line]:
    for logged in log.scans(selection):
        scan = logged.scan
        frame = _decoded(log.overlay(scan.id)) if pictures and scan.regions else None
        for region in scan.regions:
            row: Row = {"scan": scan.id, "region": region.number}
            row |= {"picture": None} if pictures else {}
            row |= blanks | {"plot": logged.place.plot, "plant": logged.place.plant}
            # With its outline, a leaf is found again even if the scan is redone meanwhile.
            row |= {"source": scan.source, "outline": " ".join(map(str, region.box))}
            yield row, None if frame is None else _picture(frame, region.box)


def _decoded(jpeg: bytes | None) -> Any:
    import cv2
    import numpy as np

    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if jpeg else None


def _picture(frame: Any, box: tuple[float, float, float, float]) -> bytes:
    """The leaf with a margin around it, at twice the size that the sheet shows."""
    import cv2

    height, width = frame.shape[:2]
    left, top, right, bottom = box[0] * width, box[1] * height, box[2] * width, box[3] * height
    margin = 4 + 0.1 * max(right - left, bottom - top)
    cut = frame[
        max(0, int(top - margin)) : int(bottom + margin),
        max(0, int(left - margin)) : int(right + margin),
    ]
    scale = 2 * _PICTURE_PX / max(cut.shape[:2])
    size = [max(1, round(side * scale)) for side in cut.shape[1::-1]]
    small = cv2.resize(cut, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    return bytes(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1])


def _write_workbook(lines: list[Line], blanks: list[str], out: Path | None) -> None:
    names = list(lines[0][0]) if lines else ["scan", "region", *blanks]
    with output(out) as stream, worksheet(stream, names) as (book, sheet):
        to_fill = book.add_format({"border": 1, "bg_color": "#FFF9E0", "valign": "vcenter"})
        sheet.set_column(0, 0, 26)
        sheet.repeat_rows(0)
        sheet.fit_to_pages(1, 0)
        if "picture" in names:
            sheet.set_column_pixels(2, 2, _PICTURE_PX + 8)
            sheet.set_column(len(names) - 1, len(names) - 1, options={"hidden": True})
        for line, (row, picture) in enumerate(lines, 1):
            if picture:
                sheet.set_row_pixels(line, _PICTURE_PX + 8)
                placing = {"x_scale": 0.5, "y_scale": 0.5, "x_offset": 4, "y_offset": 4}
                options = {"image_data": BytesIO(picture), "object_position": 1, **placing}
                sheet.insert_image(line, 2, f"leaf {row['region']}.jpg", options)
            write_sheet_row(sheet, line, row.values())
            for name in blanks:
                sheet.write_blank(line, names.index(name), None, to_fill)
