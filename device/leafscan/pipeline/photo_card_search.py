"""Which colour card, shot at another moment, holds for a photo."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from pathlib import Path

from leafscan.errors import LeafscanError
from leafscan.flags import is_panel_old
from leafscan.sensors.photo import Tags, read_photo, read_tags
from leafscan.sensors.photo_calibration import ColourCalibration, calibrate_by_card
from leafscan.sensors.photo_card import find_card


@dataclass(frozen=True)
class Reference:
    """What calibrates a photo, by the name that its rows carry."""

    name: str = "none"
    colours: ColourCalibration | None = None
    tags: Tags = field(default_factory=Tags)  # of the photo that it was in, if that is another

    def exposure_ratio(self, photo: Tags) -> float:
        return photo.exposure / self.tags.exposure if photo.exposure and self.tags.exposure else 1

    def is_old_for(self, photo: Tags) -> bool:
        if not (photo.time and self.tags.time):
            return False
        then, now = (datetime.fromisoformat(time[:19]) for time in (self.tags.time, photo.time))
        return is_panel_old(now - then)


class CardSearch:
    """Only for a camera set by hand. On automatic, each frame has its own exposure and white
    balance, and a card from another frame would add error.
    """

    def __init__(self, suffixes: tuple[str, ...]) -> None:
        self._suffixes = suffixes
        self._manual_shots = cache(self._list_manual_shots)
        self._card_in = cache(_card_in)

    def reference_for(self, path: Path) -> Reference:
        """The last good card up to this photo, or else the next: same folder, camera and day."""
        own = read_tags(path)
        if not (own.manual and own.time):
            return Reference()
        shots = self._manual_shots(path.parent).get((own.camera, own.time[:10]), [])
        before = [shot for shot in shots if shot <= (own.time, path)]
        cards = (self._card_in(other) for _, other in before[::-1] + shots[len(before) :])
        return next(filter(None, cards), Reference())

    def _list_manual_shots(self, folder: Path) -> dict[tuple[str, str], list[tuple[str, Path]]]:
        """By camera and day, in the order in which they were taken."""
        shots: dict[tuple[str, str], list[tuple[str, Path]]] = {}
        for path in folder.iterdir():
            if path.suffix.lower() in self._suffixes and path.name[0] != "." and path.is_file():
                tags = read_tags(path)
                if tags.manual and tags.time:
                    shots.setdefault((tags.camera, tags.time[:10]), []).append((tags.time, path))
        return {key: sorted(found) for key, found in shots.items()}


def _card_in(path: Path) -> Reference | None:
    try:
        photo = read_photo(path)
        card = find_card(photo.rgb)
        return Reference("card", calibrate_by_card(card.colours), photo.tags) if card else None
    except LeafscanError:
        return None  # it is reported when its own turn comes
