"""Random scenes with known masks: leaves and seedlings on paper, cloth, soil, pots and clutter."""

import cv2
import numpy as np

SIDE = 128
rng = np.random.default_rng(0)
uniform = rng.uniform

GREENS = [(22, 45, 20), (40, 80, 30), (70, 120, 45), (110, 160, 60), (150, 190, 80), (60, 70, 30)]
GREENS += [(85, 115, 85), (60, 125, 90), (125, 150, 110), (45, 70, 50), (120, 140, 40)]
GREENS += [(88, 105, 88), (105, 130, 120), (170, 200, 140)]
YELLOWS = [(170, 170, 50), (215, 195, 55), (200, 155, 30), (215, 210, 120), (150, 135, 40)]
BROWNS = [(150, 100, 40), (105, 65, 30), (185, 140, 70), (130, 50, 35)]
SHEETS = [(250, 250, 250), (215, 215, 220), (245, 242, 230), (150, 150, 155), (12, 12, 14)]
SHEETS += [(255, 255, 255), (40, 35, 45), (45, 75, 160), (150, 175, 185), (95, 95, 95)]
SOILS = [(45, 35, 28), (75, 55, 40), (25, 22, 20), (115, 85, 60), (70, 62, 50), (140, 120, 95)]
THINGS = [*SHEETS, *SOILS, (180, 90, 55), (220, 170, 145), (205, 180, 135), (170, 35, 35)]
THINGS += [(50, 60, 85), (20, 20, 20), (60, 140, 200), (160, 120, 75), (225, 205, 165)]


def pick(items):
    return items[rng.integers(len(items))]


def log_uniform(low, high):
    return float(np.exp(uniform(np.log(low), np.log(high))))


def colour(palette, spread=0.04):
    share = uniform(0, 0.4)
    mixed = (1 - share) * np.array(pick(palette)) + share * np.array(pick(palette))
    return (mixed * np.exp(rng.normal(0, spread, 3) + rng.normal(0, 0.12))).astype(np.float32)


def noise(grain):
    cells = int(SIDE / grain) + 2
    field = rng.standard_normal((cells, cells), dtype=np.float32)
    return cv2.resize(field, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)[..., None]


def surface(base, roughness):
    fine = noise(log_uniform(1, 6)) + 0.7 * noise(log_uniform(4, 20))
    return base * np.exp(roughness * fine + uniform(0, 0.12) * noise(70))


def glossy(paint, grain):
    sheen = np.clip(noise(grain) + uniform(0, 0.4) * noise(2) - uniform(-0.3, 0.8), 0, 1)
    return paint + sheen * uniform(0.05, 0.6) * (np.float32((235, 238, 245)) - paint)


def polygon(points):
    mask = np.zeros((SIDE, SIDE), np.uint8)
    return cv2.fillPoly(mask, [np.round(points * 8).astype(np.int32)], 255, cv2.LINE_AA, 3)


def crop(rgb, mask, scale, border=cv2.BORDER_REFLECT, shift=0.0):
    """A turned, scaled window on a photo and its mask."""
    if scale < 0.7:
        rgb, mask = (
            cv2.resize(x, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            for x in (rgb, mask)
        )
        scale = 1.0
    margin = min(0.5, 0.4 * SIDE / scale / len(mask))
    centre = uniform(margin, 1 - margin, 2) * len(mask)
    matrix = cv2.getRotationMatrix2D(tuple(centre), uniform(0, 360), scale)
    matrix[:, 2] += SIDE / 2 - centre + uniform(-shift, shift, 2)
    return [cv2.warpAffine(x, matrix, (SIDE, SIDE), borderMode=border) for x in (rgb, mask)]


class Canvas:
    def __init__(self, rgb, mask=None):
        self.rgb = rgb.astype(np.float32)
        self.mask = np.zeros((SIDE, SIDE), np.uint8) if mask is None else mask
        self.shadow = uniform(0, 0.6) * (uniform() < 0.7)
        self.sun = np.float32([[1, 0, rng.normal(0, 4)], [0, 1, rng.normal(0, 4)]])
        self.softness = log_uniform(0.6, 4)

    def paint(self, cover, paint):
        self.rgb += (paint - self.rgb) * (cover[..., None] * np.float32(1 / 255))

    def lay(self, cover, paint, leaf):
        if self.shadow:
            cast = cv2.warpAffine(cover, self.sun, (SIDE, SIDE))
            cast = cv2.GaussianBlur(cast, (0, 0), self.softness)[..., None]
            self.rgb *= 1 - cast * np.float32(self.shadow / 255)
        self.paint(cover, paint)
        self.mask[cover > 127] = 255 * leaf


def add_blade(canvas, base, angle, length, width, tint, stalk=0.0):
    t = np.linspace(0, 1, 40)
    blade = np.clip((t - stalk) / (1 - stalk), 0, 1)
    half = width / 2 * np.abs(np.sin(np.pi * blade ** uniform(0.7, 1.5))) ** uniform(0.45, 1)
    half = half * (1 + uniform(0, 0.08) * np.sin(t * uniform(20, 90))) + max(0.3, width / 30)
    heading = np.exp(1j * (angle + rng.normal(0, 0.4) * t))
    spine = complex(*base) + np.cumsum(heading) * length / len(t)
    left, right = spine + 1j * heading * half, spine - 1j * heading * half
    outline = np.concatenate([left, right[::-1]])
    paint = surface(tint * np.float32(np.exp(rng.normal(0, 0.15))), uniform(0, 0.07))
    if uniform() < 0.3:  # yellowing or dead patches
        patch = np.clip(noise(max(3, width / uniform(1, 6))) * 1.5 - uniform(0.5, 2.5), 0, 1)
        paint += patch * (colour(pick([YELLOWS, BROWNS])) - paint)
    if uniform() < 0.5:
        paint = glossy(paint, max(3, width / 2))
    if width > 9 and uniform() < 0.8:
        veins = np.zeros((SIDE, SIDE), np.uint8)
        sides = [[spine[i], edge[i + 5]] for i in range(3, 34, 5) for edge in (left, right)]
        for lines, thickness in ([spine], 1 + int(width / 45)), (sides, 1):
            points = [np.c_[np.real(line), np.imag(line)].astype(np.int32) for line in lines]
            cv2.polylines(veins, points, False, int(uniform(30, 220)), thickness, cv2.LINE_AA)
        paint += veins[..., None] / np.float32(255) * (np.float32((185, 200, 135)) - paint)
    canvas.lay(polygon(np.c_[outline.real, outline.imag]), paint, leaf=True)


def add_foliage(canvas, cutouts, on_sheet):
    yellow, brown = (0.35, 0.06) if on_sheet else (0.12, 0.0)

    def tint():
        chance = uniform()
        return colour(BROWNS if chance < brown else YELLOWS if chance < yellow else GREENS)

    kind = uniform()
    if kind < 0.25:
        scale = log_uniform(0.08, 1.4)
        for _ in range(rng.integers(1, 5)):
            rgb, cover = crop(*pick(cutouts), scale, cv2.BORDER_CONSTANT, 70)
            gain = uniform(0.9, 1.7) if rgb[..., 0].mean() < 90 else 1
            paint = rgb.astype(np.float32) * gain + uniform(0, 45)
            if uniform() < 0.4:
                paint = glossy(paint, 70 * scale)
            canvas.lay(cv2.erode(cover, np.ones((2, 2), np.uint8)), paint, leaf=True)
    elif kind < (0.7 if on_sheet else 0.45):
        size = log_uniform(18, 330)
        for _ in range(rng.integers(1, 7 if size < 100 else 4)):
            angle, length = uniform(0, 6.3), size * uniform(0.6, 1.3)
            base = uniform(0, SIDE, 2) - length / 2 * np.array([np.cos(angle), np.sin(angle)])
            width = length * log_uniform(0.1, 0.8)
            add_blade(canvas, base, angle, length, width, tint(), uniform(0, 0.2))
    else:
        size, slender, shade = log_uniform(9, 110), uniform() < 0.3, tint()
        for _ in range(rng.integers(1, 4 if size < 40 else 2)):
            base, angle = uniform(10, SIDE - 10, 2), uniform(0, 6.3)
            for leaf in range(rng.integers(2, 9)):
                length = size * uniform(0.5, 1.2) * (1.5 if slender else 1)
                width = length * (uniform(0.03, 0.12) if slender else uniform(0.3, 0.65))
                stalk = 0 if slender else uniform(0.1, 0.45)
                add_blade(canvas, base, angle + 2.4 * leaf, length, width, shade, stalk)


def soil():
    canvas = Canvas(surface(colour(SOILS), uniform(0.1, 0.45)))
    if uniform() < 0.25:  # a film of algae
        film = np.clip(noise(30) + noise(2) * 0.6, 0, 1) * np.float32(uniform(0.2, 0.7))
        canvas.rgb *= 1 + film * np.float32((-0.05, 0.22, -0.15))
    for _ in range(rng.integers(0, 3)):  # perlite, bark and vermiculite
        grains = np.clip((noise(log_uniform(2, 8))[..., 0] - uniform(1.2, 2.2)) * 900, 0, 255)
        canvas.paint(grains.astype(np.uint8), colour([(225, 220, 210), (170, 140, 95)]))
    return canvas


def add_clutter(canvas):
    for _ in range(rng.integers(1, 7)):
        cover = np.zeros((SIDE, SIDE), np.uint8)
        centre, kind = tuple(rng.integers(0, SIDE, 2).tolist()), uniform()
        if kind < 0.5:
            size = (log_uniform(3, 200), log_uniform(20, 250))
            cover = polygon(cv2.boxPoints((centre, size, pick([0, 90, uniform(0, 180)]))))
        elif kind < 0.85:
            rim = pick([-1, int(uniform(2, 14))])
            cv2.circle(cover, centre, int(log_uniform(3, 90)), 255, rim, cv2.LINE_AA)
        else:
            text = "".join(rng.choice(list("ABCDEFGH0123456789|||"), 6))
            cv2.putText(cover, text, centre, 0, uniform(0.3, 1.2), 255, 1, cv2.LINE_AA)
        canvas.lay(cover, surface(colour(THINGS), log_uniform(0.005, 0.2)), leaf=False)
    if uniform() < 0.12:  # a colour card
        pitch = int(log_uniform(7, 40))
        hsv = np.dstack([uniform(0, top, (4, 6)) for top in (180, 255, 200)])
        chips = cv2.cvtColor((hsv + np.array((0, 0, 55))).astype(np.uint8), cv2.COLOR_HSV2RGB)
        card = chips.repeat(pitch, 0).repeat(pitch, 1)
        gap, black = max(1, pitch // 6), uniform(10, 70)
        card[np.arange(4 * pitch) % pitch < gap] = black
        card[:, np.arange(6 * pitch) % pitch < gap] = black
        card = np.pad(card, ((gap, 2 * gap), (gap, 2 * gap), (0, 0)), constant_values=black)
        whole = np.full(card.shape[:2], 255, np.uint8)
        card, cover = crop(card, whole, 1, cv2.BORDER_CONSTANT, 50)
        canvas.lay(cover, card.astype(np.float32), leaf=False)


def rig():
    """Rails, panels and folds: straight bands of grey, often tinged green by the lamp or lens."""
    angle = pick([0, np.pi / 2, uniform(0, np.pi)]) + rng.normal(0, 0.03)
    rows, columns = np.mgrid[:SIDE, :SIDE]
    across = rows * np.sin(angle) + columns * np.cos(angle)
    widths = np.exp(uniform(np.log(2), np.log(70), 90))
    levels = rng.choice([12, 60, 110, 150, 190, 225, 255, 290], (91, 1)) * uniform(0.85, 1.1)
    tinge = np.exp(rng.normal((-0.03, 0.02, 0), 0.03, (91, 3)) + rng.normal(0, 0.02, 3))
    bands = np.searchsorted(widths.cumsum(), across - across.min())
    return Canvas(surface((levels * tinge)[bands], log_uniform(0.002, 0.04)))


def compose(cutouts, on_plants):
    """(rgb, mask) of one scene."""
    kind = uniform()
    if kind < 0.33:
        canvas = Canvas(surface(colour([pick(SHEETS)], 0.025), log_uniform(0.002, 0.05)))
    elif kind < 0.48:
        canvas = rig()
    elif kind < 0.82:
        canvas = soil()
    elif kind < 0.94:
        canvas = Canvas(surface(colour(THINGS), log_uniform(0.005, 0.2)))
    else:
        canvas = Canvas(*crop(*pick(on_plants), log_uniform(0.35, 1.3)))
    if kind < 0.94 and uniform() < (0.4 if kind < 0.48 else 0.75):
        add_clutter(canvas)
    if uniform() < (0.6 if 0.33 <= kind < 0.48 else 0.9):
        add_foliage(canvas, cutouts, on_sheet=kind < 0.33)
    rgb = cv2.GaussianBlur(canvas.rgb, (0, 0), log_uniform(0.3, 1.2))
    if uniform() < 0.3:  # colour fringes
        for channel in 0, 2:
            shift = np.float32([[1, 0, rng.normal(0, 0.4)], [0, 1, rng.normal(0, 0.4)]])
            rgb[..., channel] = cv2.warpAffine(
                rgb[..., channel], shift, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE
            )
    rgb += rng.standard_normal(rgb.shape, dtype=np.float32) * log_uniform(0.3, 5)
    bgr = rgb.clip(0, 255).astype(np.uint8)[..., ::-1]
    jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, int(uniform(60, 100))])[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR)[..., ::-1].copy(), canvas.mask


def field_crop(rgb, mask):
    """Half are not resampled, since that smooths away the noise that real frames have."""
    if uniform() < 0.5:
        rgb, mask = crop(rgb, mask, log_uniform(0.7, 1.35))
    else:
        top, left = rng.integers(-24, len(mask) - SIDE + 24, 2).clip(0, len(mask) - SIDE)
        turns = rng.integers(4)
        rgb, mask = (np.rot90(x[top : top + SIDE, left : left + SIDE], turns) for x in (rgb, mask))
    if uniform() < 0.25:  # a dull day at a high gain
        grain = np.dstack([noise(1.5) for _ in range(3)]) * uniform(1, 7)
        fade = uniform(0, 0.4)
        rgb = (rgb * (1 - fade) + fade * 140 + grain).clip(0, 255)
    return np.ascontiguousarray(rgb, np.uint8), np.where(mask > 127, 255, 0).astype(np.uint8)


def relight(rgb, strength):
    """Another lamp, exposure, tone curve and saturation."""
    warmth, tint = rng.normal(0, 0.14 * strength), rng.normal(0, 0.045 * strength)
    if strength >= 1 and uniform() < 0.12:  # tungsten, sodium, or red and blue LEDs
        warmth, tint = pick([(uniform(0.2, 0.5), uniform(0, 0.2)), (0, uniform(-0.3, -0.1))])
    gains = np.exp(np.array([0.6 * warmth, tint, -warmth]) + rng.normal(-0.03, 0.22 * strength))
    curve = (np.arange(256)[:, None] / 255) ** np.exp(rng.normal(0, 0.15 * strength))
    haze = uniform(0, 0.15) * (uniform() < 0.2)
    table = (255 * (haze + (1 - haze) * curve * gains)).clip(0, 255).astype(np.uint8)
    saturation = np.exp(rng.normal(0, 0.2))
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    return cv2.transform(cv2.LUT(rgb, table[None]), mixing)
