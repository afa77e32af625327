"""Irradiance on level ground, from the downwelling light sensor (DLS)."""

from datetime import UTC, datetime
from math import asin, atan2, cos, degrees, radians, sin, sqrt

from leafscan.sensors.rededge.capture import Capture
from leafscan.sensors.rededge.tags import BandFile

SKY_TO_SUN = 1 / 6  # the maker's clear-sky ratio, for a DLS 1, which cannot measure it


def sensed_irradiance(capture: Capture) -> tuple[float, ...] | None:
    """W/m²/nm by band, or None unless every band has a usable reading."""
    values = tuple(_horizontal(band) for band in capture.bands)
    return values if min(values) > 0 else None


def _horizontal(band: BandFile) -> float:
    tags = band.light_sensor
    second_kind = "HorizontalIrradiance" in tags
    scale = tags.get("IrradianceScaleToSIUnits", 0.01 if second_kind else 1)
    if second_kind and (band.firmware >= (5, 1, 7) or band.model not in ("RedEdge", "RedEdge-M")):
        return scale * tags["HorizontalIrradiance"]
    reading = scale * tags.get("SpectralIrradiance", 0)
    if band.time is None or band.position is None:
        return reading
    north, east, up = sun_direction(band.time, *band.position[:2])
    if up <= 0:
        return reading
    if second_kind:
        return scale * (tags.get("DirectIrradiance", 0) * up + tags.get("ScatteredIrradiance", 0))
    yaw, pitch, roll = (tags.get(name, 0) for name in ("Yaw", "Pitch", "Roll"))
    forward, right = north * cos(yaw) + east * sin(yaw), east * cos(yaw) - north * sin(yaw)
    facing = cos(roll) * (up * cos(pitch) - forward * sin(pitch)) + right * sin(roll)
    if facing < 0.1:
        return 0
    return reading / _transmission(min(facing, 1)) * (up + SKY_TO_SUN) / (facing + SKY_TO_SUN)


def _transmission(cosine: float) -> float:
    """Fresnel's share of the light through the sensor's polycarbonate and into its diffuser."""
    share = 1.0
    for ratio in (1 / 1.6, 1.6 / 1.38):
        inside = sqrt(1 - ratio**2 * (1 - cosine**2))
        across = (ratio * cosine - inside) / (ratio * cosine + inside)
        along = (ratio * inside - cosine) / (ratio * inside + cosine)
        share *= 1 - (across**2 + along**2) / 2
        cosine = inside
    return share


def sun_direction(time: datetime, latitude: float, longitude: float) -> tuple[float, float, float]:
    """North, east and up, by the almanac's short formulas: good to a tenth of a degree."""
    days = (time - datetime(2000, 1, 1, 12, tzinfo=UTC)).total_seconds() / 86400
    anomaly = radians(357.528 + 0.9856003 * days)
    ecliptic = radians(280.46 + 0.9856474 * days + 1.915 * sin(anomaly) + 0.02 * sin(2 * anomaly))
    tilt, phi = radians(23.437), radians(latitude)
    declination = asin(sin(tilt) * sin(ecliptic))
    ascension = degrees(atan2(cos(tilt) * sin(ecliptic), cos(ecliptic)))
    hour = radians(280.46062 + 360.98564737 * days + longitude - ascension)
    return (
        cos(phi) * sin(declination) - sin(phi) * cos(declination) * cos(hour),
        -cos(declination) * sin(hour),
        sin(phi) * sin(declination) + cos(phi) * cos(declination) * cos(hour),
    )
