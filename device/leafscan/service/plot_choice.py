"""The current plot. It is kept in the log, so it outlasts a restart."""

from leafscan.errors import InputError
from leafscan.hardware.gps import Fix
from leafscan.records.log import Log
from leafscan.service.config import Plots

LONGEST_NAME = 200


class PlotChoice:
    def __init__(self, log: Log, settings: Plots) -> None:
        self._log = log
        self._settings = settings
        self._nearest: str | None = None

    @property
    def current(self) -> str | None:
        """A new list starts at its first plot."""
        plot: str | None = self._log.state("plot")
        plots = self._log.plot_list()
        if plots and plot != "" and plot not in plots.by_id:
            return plots.step(None, 0, self._settings.serpentine)
        return plot or None

    def choose(self, name: str) -> None:
        """An empty name means no plot. Without a list, any name will do."""
        plots = self._log.plot_list()
        if name and plots and name not in plots.by_id:
            raise InputError(f"The list {plots.name} has no plot {name}")
        if not plots and (len(name) > LONGEST_NAME or len(name.splitlines()) > 1):
            raise InputError(f"A plot's name is one line of up to {LONGEST_NAME} characters")
        self._log.set_state("plot", name)

    def step(self, by: int) -> None:
        if not (plots := self._log.plot_list()):
            raise InputError("There is no plot list", "Bring one on a card, or type the name.")
        if not (plot := plots.step(self.current, by, self._settings.serpentine)):
            raise InputError(f"This is the {'last' if by > 0 else 'first'} plot")
        self.choose(plot)

    def follow(self, fix: Fix | None) -> bool:
        """Change plot on entering another, so that a choice by hand holds until then."""
        if not (fix and self._settings.by_gps and (plots := self._log.plot_list())):
            return False
        nearest = plots.nearest(fix.latitude, fix.longitude)
        if nearest == self._nearest:
            return False
        self.choose(nearest or "")
        self._nearest = nearest
        return True
