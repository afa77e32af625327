"""The rows that a model is fitted on: complete, one for each label, and in groups."""

from dataclasses import dataclass, field, replace

import numpy as np

from leafscan.predict.model_file import Source


@dataclass(frozen=True)
class Dataset:
    source: Source  # names the columns of `x`
    x: np.ndarray  # (rows, source.names), finite; reflectance as fractions
    y: np.ndarray  # floats, or texts for classes
    target: str
    ids: np.ndarray  # a text for each row, unique
    # A text for each row. Rows that share one must stay on one side of every split.
    groups: np.ndarray
    group_by: str | None = None  # the column behind `groups`; None if they only join a leaf's rows
    unit: str = ""
    sensor: str = ""
    scale: str = "leaf"
    # The table's other columns as texts (species, treatment, time): never inputs.
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    scan: dict[str, str] = field(
        default_factory=dict
    )  # the options that its folder was scanned with
    notes: tuple[str, ...] = ()  # what was joined, averaged or left out, in sentences

    @property
    def is_class(self) -> bool:
        return self.y.dtype.kind != "f"

    def __len__(self) -> int:
        return len(self.y)

    def within(self, low_nm: float, high_nm: float) -> "Dataset":
        """Part of the spectrum, so that the model will not ask for more than it uses."""
        grid = np.array(self.source.wavelengths)
        inside = (grid >= low_nm) & (grid <= high_nm)
        names = tuple(np.array(self.source.names)[inside].tolist())
        source = Source("spectrum", names, tuple(grid[inside].tolist()))
        return replace(self, source=source, x=self.x[:, inside])

    def take(self, rows: np.ndarray) -> "Dataset":
        return replace(
            self,
            x=self.x[rows],
            y=self.y[rows],
            ids=self.ids[rows],
            groups=self.groups[rows],
            columns={name: cells[rows] for name, cells in self.columns.items()},
        )
