"""Plot lists, and the ways to choose the current plot: next and back, a QR label, or GPS."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import msgspec

GPS_REACH_M = 10.0  # from the nearest plot, beyond which the scanner is not in the field
_METRES_PER_DEGREE = 111_195.0


@dataclass(frozen=True)
class Plot:
    id: str
    columns: dict[str, str]  # the list's row as text, with its id column
    latitude: float | None = None
    longitude: float | None = None
    row: float | None = None
    column: float | None = None


@dataclass(frozen=True)
class PlotList:
    name: str
    id_column: str
    plots: tuple[Plot, ...]  # in the file's order

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(msgspec.json.encode([self.id_column, self.plots])).hexdigest()[:16]

    @cached_property
    def by_id(self) -> dict[str, Plot]:
        return {plot.id: plot for plot in self.plots}

    def walk(self, serpentine: bool = False) -> list[str]:
        """The ids in walking order: the file's, or up one row and down the next."""
        return self._serpentine if serpentine else list(self.by_id)

    def step(self, current: str | None, by: int, serpentine: bool = False) -> str | None:
        """The plot `by` steps on (back, if negative). None past either end of the list."""
        order = self.walk(serpentine)
        position = order.index(current) + by if current in self.by_id else 0
        return order[position] if 0 <= position < len(order) else None

    def from_codes(self, codes: Iterable[str]) -> str | None:
        """The plot that a QR label in the frame names. None if none does, or if two differ."""
        named = {self._labels.get(code.strip()) for code in codes} - {None}
        return named.pop() if len(named) == 1 else None

    def nearest(self, latitude: float, longitude: float) -> str | None:
        """The plot whose centre is nearest. None without coordinates, or outside the field."""
        import numpy as np

        ids, centres = self._centres
        if not ids:
            return None
        scale = _METRES_PER_DEGREE * np.array([1, math.cos(math.radians(latitude))])
        metres = ((np.asarray(centres) - (latitude, longitude) + 180) % 360 - 180) * scale
        best = int(np.hypot(*metres.T).argmin())
        # Large plots reach further than GPS_REACH_M: as far as their neighbour's centre.
        gaps = np.hypot(*(metres - metres[best]).T)
        spacing = min(gaps[gaps > 0].min(initial=math.inf), 100.0) if gaps.any() else 0.0
        return ids[best] if math.hypot(*metres[best]) <= max(GPS_REACH_M, spacing) else None

    @cached_property
    def _centres(self) -> tuple[list[str], object]:
        import numpy as np

        placed = [plot for plot in self.plots if plot.latitude is not None]
        return [p.id for p in placed], np.array([(p.latitude, p.longitude) for p in placed])

    @cached_property
    def _labels(self) -> dict[str, str]:
        barcodes = {
            text: plot.id
            for plot in self.plots
            for name, text in plot.columns.items()
            if text and name.casefold() in ("barcode", "qr", "qr_code")
        }
        return barcodes | {id: id for id in self.by_id}

    @cached_property
    def _serpentine(self) -> list[str]:
        """Plots with no row come last, in the file's order."""
        rows = defaultdict(list)
        for plot in self.plots:
            if plot.row is not None:
                rows[plot.row].append(plot)
        return [
            plot.id
            for turn, row in enumerate(sorted(rows))
            for plot in sorted(rows[row], key=lambda p: p.column or 0)[:: -1 if turn % 2 else 1]
        ] + [plot.id for plot in self.plots if plot.row is None]
