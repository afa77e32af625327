"""Rendered captures for tests."""

import csv
import io
from dataclasses import replace

from leafscan import api
from leafscan.simulators import props
from leafscan.simulators.props import Pose
from leafscan.simulators.scene import SceneSpec, render


def laid(*things, distance_m=0.42, **changes):
    """Things on black under a true light sensor."""
    return replace(SceneSpec(1, things, distance_m, light_sensor=1.0), **changes)


def leaf(x, y, z=0.4, spad=40, turn=90, **more):
    return props.leaf(Pose(x, y, z, turn), spad, **more)


def scan_rendered(folder, spec, **options):
    render(spec).write(folder, 0)
    return api.scan(folder, **options)


def bands(row):
    return [row[f"r{nm}"] for nm in props.WAVELENGTHS]


def flags(row):
    return set(filter(None, row["flags"].split(";")))


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))
