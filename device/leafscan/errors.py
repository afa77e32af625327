"""The errors that leafscan raises on purpose. Any other traceback is a bug."""


class LeafscanError(Exception):
    """A cause, and what the user can do about it."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause.rstrip('.')}. {self.remedy}".strip()


class UsageError(LeafscanError, ValueError):
    """An option or a configuration value is wrong."""


class InputError(LeafscanError, ValueError):
    """A capture, photo, spectrum or table cannot be used."""


class CalibrationError(InputError):
    """A panel, card or reference cannot calibrate."""


class ModelError(LeafscanError, ValueError):
    """A model file cannot be used, or does not fit its input."""


class StorageError(LeafscanError, OSError):
    """The log, a card or the disk cannot be read or written."""


class DeviceError(LeafscanError, OSError):
    """A camera, meter or receiver does not answer as it should."""
