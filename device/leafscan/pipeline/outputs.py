"""The image files that a scan can leave: its stack, its mask and its overlay."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import tifffile

from leafscan.files import replacing, write_durably
from leafscan.pipeline.overlay import outlined, resize_labels, trait_map
from leafscan.pipeline.scanner import Result

OVERLAY_PX = 1456
OVERLAY_ENDING = "_overlay.png"


@dataclass(frozen=True)
class Outputs:
    stacks: Path | None = None
    masks: Path | None = None
    overlays: Path | None = None
    preview: bool = False  # a small overlay, for the log

    def write(self, result: Result, name: str) -> None:
        measurement = result.measurement
        if self.stacks and measurement.stack:
            stack = measurement.stack()
            about = {"quantity": stack.quantity, "wavelengths_nm": stack.wavelengths}
            suffix = "_radiance.tif" if stack.quantity == "radiance" else ".tif"
            with replacing(_file(self.stacks, name + suffix)) as stream:
                layout = {"photometric": "minisblack", "planarconfig": "separate"}
                tifffile.imwrite(stream, stack.bands, metadata=about, **layout)  # type: ignore[arg-type]
        if measurement.labels is None or measurement.full_size is None:
            return
        if self.masks:
            mask = resize_labels(measurement.labels, measurement.full_size)
            mask = mask.astype(np.uint8) if measurement.labels.max() < 256 else mask
            write_durably(_file(self.masks, f"{name}.png"), bytes(cv2.imencode(".png", mask)[1]))
        if self.overlays and measurement.picture:
            picture = outlined(measurement, result.scan, OVERLAY_PX)
            size = picture.shape[1], picture.shape[0]
            maps = [trait_map(measurement, result.scan, model, size) for model in result.models]
            sheet = np.hstack([picture, *(one for one in maps if one is not None)])
            content = cv2.imencode(".png", cv2.cvtColor(sheet, cv2.COLOR_RGB2BGR))[1]
            write_durably(_file(self.overlays, name + OVERLAY_ENDING), bytes(content))


def _file(folder: Path, name: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder / name
