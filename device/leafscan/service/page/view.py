"""What the page shows. Every query here is bounded, whatever the size of the log."""

import time
from statistics import fmean
from typing import Any

from leafscan.flags import Grade, flag, grade, split_flags
from leafscan.hardware.clock import UNSET
from leafscan.records.entries import Reading
from leafscan.records.log import LoggedScan
from leafscan.records.rows import RowMaker
from leafscan.records.selection import Selection
from leafscan.records.summaries import shows_only_panel
from leafscan.results import Row
from leafscan.service.controller import Controller

RECENT = 8


def today(control: Controller) -> Selection:
    midnight = (
        control.clock.now()[0].astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
    )
    return Selection(since=midnight.timestamp())


def page_state(control: Controller) -> dict[str, Any]:
    log, status, pairing = control.log, control.status, control.pairing
    version, (message, signal) = status.version, status.message
    maker, scans = RowMaker(log), log.last_scans(RECENT)
    plots, last_done = log.plot_list(), [None, *control.history.copy()][-1]
    midnight = today(control)
    return {
        "version": version,
        "message": message,
        "tone": signal.name.lower() if signal else "",
        "problems": list(status.problems.values()),
        "busy": bool(control.requests.unfinished_tasks or control.processor.backlog),
        "cart": control.config.is_cart,
        "paused": control.paused,
        "undo": last_done and ("reading" if isinstance(last_done, Reading) else "scan"),
        "target": control.config.readings.target,
        "can_ask_meter": bool(control.meter and control.meter.can_be_asked),
        "plot": control.plots.current,
        "plot_list": plots and plots.key,
        "choice": pairing.choice,
        "scan": _last(control, maker, scans[0]) if scans else None,
        "today": log.count_scans(midnight),
        "recent": [_brief(logged, maker.rows(logged)) for logged in scans],
        "devices": _devices(control),
    }


def _targets(logged: LoggedScan) -> list[str]:
    return list(dict.fromkeys(p.target for r in logged.scan.regions for p in r.predictions))


def _brief(logged: LoggedScan, rows: list[Row]) -> dict[str, Any]:
    """Doubtful leaves are left out of a mean, unless there are no others."""
    target = next(iter(_targets(logged)), None)
    graded = [(grade(split_flags(row["flags"])), row.get(f"{target}_pred")) for row in rows]
    numbers = [(level, value) for level, value in graded if isinstance(value, float | int)]
    values = [value for level, value in numbers if level < Grade.DOUBTFUL]
    values = values or [value for _, value in numbers]
    return {
        "id": logged.scan.id,
        "time": logged.scan.time,
        "plot": logged.place.plot,
        "target": target,
        "mean": fmean(values) if values else graded[0][1],
        "counted": len(values),
        "panel": shows_only_panel(logged),
        "grade": max(level for level, _ in graded).name.lower(),
    }


def _last(control: Controller, maker: RowMaker, logged: LoggedScan) -> dict[str, Any]:
    log, rows = control.log, maker.rows(logged)
    trigger = log.trigger_of_scan(logged.scan.id)
    brief = _brief(logged, rows)
    leaves_by_flag: dict[str, list[object]] = {}
    for row in rows:
        for name in split_flags(row["flags"]):
            leaves_by_flag.setdefault(name, []).append(row["region"])
    if brief["panel"]:
        leaves_by_flag.pop("no_leaves", None)
    return brief | {
        "revision": logged.scan.calibration,
        "canopy": logged.scan.scale == "canopy",
        "correction": rows[0].get(f"{brief['target']}_correction"),
        "skipped": log.trigger(trigger).details.get("skipped", []) if trigger else [],
        "leaves": [
            {
                "number": row["region"],
                "grade": grade(split_flags(row["flags"])).name.lower(),
                "measured": row.get(control.config.readings.target),
                "values": [
                    {"target": target}
                    | {
                        n: row.get(f"{target}_{n}")
                        for n in ("pred", "low", "high", "probability", "status")
                    }
                    for target in _targets(logged)
                ],
            }
            for row in rows
            if row["region"]
        ],
        "flags": [
            {
                "words": flag(name).words,
                "grade": flag(name).grade.name.lower(),
                "leaves": leaves if len(leaves) < len(rows) else [],
            }
            for name, leaves in sorted(leaves_by_flag.items(), key=lambda f: -flag(f[0]).grade)
        ],
        "readings": [
            {"id": reading.id, "value": reading.value, "leaf": reading.region}
            for reading in (log.readings(trigger=trigger) if trigger else ())
            if not reading.plot
        ],
    }


def _devices(control: Controller) -> list[tuple[str, str, bool]]:
    """A name, its state in words, and whether that is as it should be."""
    problems = control.status.problems
    parts = control.cameras + ["meter"] * bool(control.meter) + ["GPS"] * bool(control.gps)
    devices = [(p[0].upper() + p[1:], problems.get(p, "Ready"), p not in problems) for p in parts]
    boot, shown_s = control.log.state("last panel") or (None, 0)
    shown = boot == control.clock.boot
    age = f"Panel shown {(time.monotonic() - shown_s) // 60:.0f} min ago"
    source = control.clock.now()[1]
    devices += [
        ("Calibration", age if shown else "No panel yet", shown),
        (
            "Clock",
            "Not set" if source == UNSET else f"Set by {source.replace('gps', 'GPS')}",
            source != UNSET,
        ),
        ("Disk", f"{control.frames.free_gb():.1f} GB free", "disk" not in problems),
        (
            "Models",
            ", ".join(m.name for m in control.processor.models.models),
            "model" not in problems,
        ),
    ]
    if waiting := control.log.count_waiting():
        devices.append(("Captures", f"{waiting} waiting for frames", True))
    return devices
