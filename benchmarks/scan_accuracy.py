"""Leaves found, and their area and reflectance, on rendered scenes at 0.3 to 0.6 m.

Usage: python benchmarks/scan_accuracy.py [SCENES_OF_EACH_KIND]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from leafscan import api
from leafscan.simulators import props
from leafscan.simulators.scene import render, tray


def over_soil(spec):
    return replace(spec, ground=props.SOIL, roughness=0.2, distance_m=spec.distance_m + 0.15)


def featureless(spec):
    plain = tuple(replace(leaf, pattern=np.ones_like(leaf.pattern)) for leaf in spec.props)
    return replace(spec, props=plain, roughness=0)


def steep(spec):
    tilted = tuple(
        replace(leaf, pose=replace(leaf.pose, tilt_deg=1.6 * leaf.pose.tilt_deg))
        for leaf in spec.props
    )
    return replace(spec, props=tilted)


KINDS = {
    "on black, tilts to 25°": lambda spec: spec,
    "no veins, blank ground": featureless,
    "15 cm over soil": over_soil,
    "tilts to 40°": steep,
}


def main(count):
    for name, change in KINDS.items():
        laid, areas, colours, distances = 0, [], [], []
        for seed, distance_m in enumerate(np.linspace(0.33, 0.62, count), 100):
            spec = change(tray(seed, 4 + seed % 9, distance_m=distance_m))
            rendered = render(replace(spec, light_sensor=1.0))
            with tempfile.TemporaryDirectory() as folder:
                rendered.write(Path(folder), 0)
                rows = api.scan(folder)
            laid += len(rendered.leaves)
            if len(rows) != len(rendered.leaves):
                print(f"  seed {seed}: {len(rows)} rows for {len(rendered.leaves)} leaves")
                continue
            for row, leaf in zip(rows, rendered.leaves, strict=True):
                areas.append(row["area_cm2"] / leaf.area_cm2 - 1)
                distances.append(row["distance_m"] / leaf.pose.z - 1)
                measured = [row[f"r{nm}"] for nm in props.WAVELENGTHS]
                colours.append(np.abs(np.subtract(measured, leaf.reflectance)).max())
        print(
            f"{name}: {len(areas)} of {laid} leaves; area bias {np.mean(areas):+.1%}, "
            f"worst {np.abs(areas).max():.1%}, {np.mean(np.abs(areas) <= 0.05):.0%} within 5 %; "
            f"distance worst {np.abs(distances).max():.1%}; reflectance worst {max(colours):.4f}"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 12)
