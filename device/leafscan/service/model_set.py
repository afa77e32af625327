"""The models in use. Those from a card lie over the configured ones, by target and sensor."""

import contextlib
from pathlib import Path

from leafscan.errors import ModelError
from leafscan.predict.model import Model, default_model, load_model
from leafscan.records.log import Log
from leafscan.service.sync_models import active_models, role_of


class ModelSet:
    def __init__(self, log: Log, configured: tuple[str, ...]) -> None:
        self.models: list[Model] = []
        self.problem: str | None = None
        self._log = log
        self._configured = [Path(name) for name in configured]
        self._loaded: dict[Path, Model] = {}
        self._seen: object = None

    def refresh(self) -> bool:
        """Whether the set has changed. A file that has gone bad leaves its last good model."""
        paths = [*self._configured, *active_models(self._log)]
        if (seen := [(path, _stamp(path)) for path in paths]) == self._seen:
            return False
        self._seen, self.problem = seen, None
        self._loaded = {path: self._loaded[path] for path in paths if path in self._loaded}
        for path in paths:
            try:
                self._loaded[path] = load_model(path)
            except ModelError as error:
                self.problem = f"{error} Scanning goes on with the other models."
        models = [self._loaded[path] for path in paths if path in self._loaded]
        if not self._loaded.keys() & set(self._configured):
            models.insert(0, default_model())
        before = [model.name for model in self.models]
        self.models = list({role_of(model): model for model in models}.values())
        return before != [model.name for model in self.models]


def _stamp(path: Path) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        return (found := path.stat()).st_mtime_ns, found.st_size
    return None
