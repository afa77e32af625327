"""Giving a range of scans to other plots, as after a missed "next"."""

from typing import Any

from leafscan.errors import InputError
from leafscan.records.log import Log, LoggedScan
from leafscan.records.selection import Selection


def assign_range(
    log: Log,
    first: LoggedScan,
    last: LoggedScan,
    shift: int = 0,
    serpentine: bool | None = None,
    **changes: Any,
) -> list[tuple[str | None, str | None]]:
    """Change the place of one scanner's scans, or move each `shift` plots along its list.

    Unless given, the order is the one that the scanner walked. Returns each old and new plot.
    """
    low, high = sorted((first.number, last.number))
    with log.transaction():
        scans = log.scans(Selection(first=low, last=high))
        places = [(s.scan.id, s.place) for s in scans if s.scanner == first.scanner]
        moves, plots_of = {}, []
        for id, place in places:
            plots = log.plot_list(place.plot_list)
            plot = place.plot if shift else changes.get("plot")
            if shift and not plot:  # such as a panel, shown between two plots
                continue
            if shift and not plots:
                raise InputError(
                    "There is no plot list to shift along", "Load one, or give --plot."
                )
            if plots and plot and plot not in plots.by_id:
                raise InputError(
                    f"Plot {plot!r} is not in the plot list of scan {id}",
                    "`leafscan plots list` shows the plots.",
                )
            winding = _walked_serpentine(log, id) if serpentine is None else serpentine
            if plots and shift and not (plot := plots.step(plot, shift, winding)):
                raise InputError(
                    f"The list ends before {shift:+} plots from {place.plot!r}", "Check the range."
                )
            moves[id] = changes | ({"plot": plot} if plot else {})
            plots_of.append((place.plot, plot or place.plot))
        log.move_scans(moves)
    return plots_of


def _walked_serpentine(log: Log, scan_id: str) -> bool:
    trigger = log.trigger_of_scan(scan_id)
    return bool(trigger and log.trigger(trigger).details.get("serpentine"))
