"""A scan joins its trigger: time, position, plot and readings, in one transaction."""

from dataclasses import replace

from leafscan.hardware.clock import UNSET
from leafscan.records.entries import Trigger
from leafscan.records.log import Log
from leafscan.results import Scan
from leafscan.service.pairing import settle


def record(log: Log, trigger: Trigger, scan: Scan, overlay: bytes | None) -> str | None:
    """Gives the plot that a label in the frame names, if any."""
    flags = [*scan.flags, *trigger.details.get("flags", ())]
    if scan.time is None:
        scan = replace(scan, time=trigger.time)
        flags = [flag for flag in flags if flag != "clock_unset"]
        flags += ["clock_unset"] * (trigger.time_source == UNSET)
    if scan.latitude is None:
        place = {name: getattr(trigger, name) for name in ("latitude", "longitude", "altitude_m")}
        scan = replace(scan, **place)
    else:
        flags = [flag for flag in flags if flag != "no_gps"]
    scan = replace(scan, flags=tuple(dict.fromkeys(flags)))
    plots = log.plot_list()
    labelled = plots.from_codes(scan.codes) if plots else None
    with log.transaction():
        log.add_scan(scan, overlay, trigger=trigger.id, plot=labelled)
        settle(log, trigger.id)
    return labelled
