"""Charts as inline SVG. Every text that comes from a user is escaped here."""

import math
from collections.abc import Callable, Sequence
from html import escape

WIDTH = 720
INK, GREY, GREEN = "#222", "#999", "#1b7a43"
LINES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000", "#888")
_RAMP = ((250, 235, 130), (130, 195, 95), (30, 130, 80), (10, 55, 55))  # pale leaf to dark

Point = tuple[float, float, float, str]  # x, y, value, name


def number(value: float) -> str:
    return f"{value:.3g}" if abs(value) < 1000 else f"{value:.0f}"


class Axis:
    """Maps values to pixels, with round ticks."""

    def __init__(self, values: Sequence[float], start: float, end: float) -> None:
        low, high = min(values), max(values)
        pad = 0.06 * (high - low) or 0.05 * abs(high) or 1.0
        self.low, self.high, self.start, self.end = low - pad, high + pad, start, end

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self) -> list[float]:
        step = round_step((self.high - self.low) / 4)
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        return [step * count for count in range(first, last + 1)]


def round_step(about: float) -> float:
    power = 10.0 ** math.floor(math.log10(about))
    return max(power * factor for factor in (1, 2, 5) if power * factor <= about * 1.0001)


def _svg(height: float, title: str, parts: Sequence[str]) -> str:
    head = f'<svg viewBox="0 0 {WIDTH} {height:.0f}" role="img" aria-label="{escape(title)}">'
    return head + "".join(parts) + "</svg>"


def _text(x: float, y: float, text: str, anchor: str = "middle", fill: str = INK) -> str:
    return (
        f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}" fill="{fill}">'
        f"{escape(text)}</text>"
    )


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, width: float = 1) -> str:
    return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}" stroke-width="{width}"/>'


def _dot(x: float, y: float, radius: float, fill: str, name: str = "") -> str:
    tip = f"<title>{escape(name)}</title>" if name else ""
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{fill}">{tip}</circle>'


def _short(name: str, letters: int) -> str:
    return name if len(name) <= letters else name[: letters - 1] + "…"


def _x_grid(axis: Axis, top: float, bottom: float, title: str) -> list[str]:
    parts = [_text((axis.start + axis.end) / 2, bottom + 32, title)]
    for tick in axis.ticks():
        parts += [_line(axis(tick), top, axis(tick), bottom, "#e4e4e4")]
        parts += [_text(axis(tick), bottom + 12, f"{tick:g}")]
    return parts


def _y_grid(axis: Axis, left: float, right: float, title: str) -> list[str]:
    parts = [_text(left - 40, axis.end - 14, title, "start")]
    for tick in axis.ticks():
        parts += [_line(left, axis(tick), right, axis(tick), "#e4e4e4")]
        parts += [_text(left - 6, axis(tick), f"{tick:g}", "end")]
    return parts


def _colour(share: float) -> str:
    position = min(max(share, 0.0), 0.9999) * (len(_RAMP) - 1)
    ends = zip(_RAMP[int(position)], _RAMP[int(position) + 1], strict=True)
    return "#" + "".join(f"{round(a + (b - a) * (position % 1)):02x}" for a, b in ends)


def _legend(values: Sequence[float], y: float, title: str) -> tuple[Callable[[float], float], str]:
    """Each value's share of the colour ramp, and the key to it."""
    low, high = min(values), max(values)
    parts = [
        f'<rect x="{WIDTH - 260 + 5 * i}" y="{y}" width="6" height="12" fill="{_colour(i / 39)}"/>'
        for i in range(40)
    ]
    parts += [_text(WIDTH - 266, y + 6, f"{title}: {number(low)}", "end")]
    parts += [_text(WIDTH - 54, y + 6, number(high), "start")]
    return lambda value: (value - low) / (high - low) if high > low else 0.5, "".join(parts)


def position_map(points: Sequence[Point], title: str) -> str:
    """Latitude and longitude, north up, true to scale."""
    north, east = points[0][:2]
    squeeze = math.cos(math.radians(north))
    xs = [((p[1] - east + 180) % 360 - 180) * squeeze * 111_195 for p in points]
    ys = [(north - p[0]) * 111_195 for p in points]
    left, top = min(xs), min(ys)
    across, down = max(xs) - left, max(ys) - top
    scale = min((WIDTH - 40) / max(across, 1), 380 / max(down, 1))
    bottom, margin = down * scale + 40, (WIDTH - across * scale) / 2
    share, legend = _legend([p[2] for p in points], bottom + 10, title)
    radius = 8 if len(points) < 200 else 4
    parts = [f'<rect width="{WIDTH}" height="{bottom:.0f}" fill="#f1efea"/>', legend]
    for x, y, (_, _, value, name) in zip(xs, ys, points, strict=True):
        place = (margin + (x - left) * scale, 20 + (y - top) * scale)
        parts.append(_dot(*place, radius, _colour(share(value)), f"{name}: {number(value)}"))
    metres = round_step(140 / scale)
    parts.append(_line(0, bottom + 16, round(metres * scale, 1), bottom + 16, INK, 3))
    parts.append(_text(metres * scale + 8, bottom + 16, f"{metres:g} m, north is up", "start"))
    return _svg(bottom + 30, f"Map of {title}", parts)


def grid_map(points: Sequence[Point], title: str) -> str:
    """Plots by column and row, with the first row at the top."""
    columns, rows = ({v: i for i, v in enumerate(sorted({p[k] for p in points}))} for k in (0, 1))
    width, height = min(WIDTH / len(columns), 120), min(480 / len(rows), 48)
    share, legend = _legend([p[2] for p in points], len(rows) * height + 10, title)
    parts = [legend]
    for column, row, value, name in points:
        x, y = columns[column] * width, rows[row] * height
        parts.append(
            f'<rect x="{x:.1f}" y="{y:.1f}" width="{width * 0.97:.1f}" height="{height * 0.94:.1f}"'
            f' fill="{_colour(share(value))}"><title>{escape(name)}: {number(value)}</title></rect>'
        )
        if width >= 44 and height >= 34:
            ink, middle = "#fff" if share(value) > 0.5 else INK, y + height * 0.47
            parts.append(_text(x + width / 2, middle - 8, _short(name, int(width / 9)), fill=ink))
            parts.append(_text(x + width / 2, middle + 8, number(value), fill=ink))
    return _svg(len(rows) * height + 30, f"Map of {title}", parts)


def ranges(rows: Sequence[tuple[str, float, float, Sequence[float]]], title: str) -> str:
    """A line for each name: its mean, the reach to each side, and the values behind it."""
    ends = [v for _, mean, reach, values in rows for v in (mean - reach, mean + reach, *values)]
    axis, bottom = Axis(ends, 170, WIDTH - 10), 22 * len(rows) + 6
    parts = _x_grid(axis, 0, bottom, title)
    for index, (name, mean, reach, values) in enumerate(rows):
        y = 14 + 22 * index
        parts.append(_text(160, y, _short(name, 22), "end"))
        parts += [_dot(axis(value), y, 3, "#9998") for value in values[:200]]
        parts.append(_line(axis(mean - reach), y, axis(mean + reach), y, GREEN, 2))
        parts.append(_dot(axis(mean), y, 5, GREEN, f"{name}: {number(mean)} ± {number(reach)}"))
    return _svg(bottom + 44, title, parts)


def over_time(lines: dict[str, list[tuple[int, float]]], days: dict[int, str], title: str) -> str:
    """Each line is a list of a day's ordinal number and its value."""
    x = Axis(list(days), 60, WIDTH - 170)
    y = Axis([value for line in lines.values() for _, value in line], 300, 28)
    parts, free = _y_grid(y, 60, WIDTH - 170, title), 0.0
    for day in sorted(days):
        if x(day) >= free:
            parts.append(_text(x(day), 316, days[day]))
            free = x(day) + 84
    for index, (name, line) in enumerate(lines.items()):
        colour = LINES[index] if len(lines) <= len(LINES) else GREY
        path = "L".join(f"{x(day)} {y(value)}" for day, value in line)
        parts.append(f'<path d="M{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [_dot(x(d), y(v), 4, colour, f"{name}, {days[d]}: {number(v)}") for d, v in line]
        if len(lines) <= len(LINES):
            parts.append(_dot(WIDTH - 155, 36 + 20 * index, 5, colour))
            parts.append(_text(WIDTH - 145, 36 + 20 * index, _short(name, 20), "start"))
    return _svg(330, f"{title} over time", parts)


def against_meter(triples: Sequence[tuple[float, float, float]], title: str) -> str:
    """Measured, uncorrected and corrected values, around the line on which they would agree."""
    values = [value for triple in triples for value in triple]
    x, y = Axis(values, 60, 440), Axis(values, 408, 28)
    parts = _y_grid(y, 60, 440, f"predicted {title}") + _x_grid(x, 28, 408, f"measured {title}")
    parts.append(_line(60, 408, 440, 28, GREY))
    moved = [triple for triple in triples if triple[1] != triple[2]]
    parts += [_dot(x(measured), y(before), 3, "#9999") for measured, before, _ in moved]
    parts += [_dot(x(measured), y(after), 4, GREEN + "cc") for measured, _, after in triples]
    if moved:
        parts += [_dot(470, 40, 4, GREEN), _text(482, 40, "as exported", "start")]
        parts += [_dot(470, 60, 3, GREY), _text(482, 60, "before the correction", "start")]
    return _svg(452, f"Predicted against measured {title}", parts)
