"""What a scan keeps when it is made again from its frames."""

from dataclasses import replace

from leafscan.results import Scan

# What only the device could know at the moment of capture, and so outlasts a redo.
_DEVICE_FLAGS = ("clock_unset", "no_gps", "simulated", "exposure_drifted")


def as_captured(redone: Scan, first: Scan) -> Scan:
    """A redone scan keeps the time and position that its trigger gave it."""
    flags = [flag for flag in redone.flags if flag not in _DEVICE_FLAGS or flag in first.flags]
    flags += [flag for flag in first.flags if flag in _DEVICE_FLAGS and flag not in flags]
    return replace(
        redone,
        time=first.time,
        latitude=first.latitude,
        longitude=first.longitude,
        altitude_m=first.altitude_m,
        flags=tuple(flags),
    )
