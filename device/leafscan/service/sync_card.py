"""A prepared card, and the only ways in which a sync reads and writes it.

Nothing here follows a link or makes a folder's parents, so neither what a card holds nor its
removal can send a write anywhere else.
"""

import hashlib
import os
import stat
import tomllib
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import msgspec

from leafscan.errors import InputError, StorageError
from leafscan.files import replacing, sync_folder, write_durably

VERSION = 1
FOLDER = "leafscan"
MARKER = "card.toml"


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    version: int = VERSION
    id: str = ""
    raw_frames: bool = False
    plot_id_column: str = ""
    # How often `prepare` has put these on the card. A file that is given again is taken again.
    models_given: int = 0
    plots_given: int = 0


def is_prepared(card: Path) -> bool:
    return not (card / FOLDER).is_symlink() and _is_plain_file(card / FOLDER / MARKER)


def read_settings(card: Path) -> Settings:
    remedy = "Run `leafscan prepare` on the card again."
    try:
        text = read_file(card / FOLDER / MARKER, 100_000).decode("utf-8-sig")
        values = tomllib.loads(text)
        if isinstance(version := values.get("version"), int) and version > VERSION:
            raise InputError("A newer leafscan prepared this card", "Update this one.")
        return msgspec.convert(values, Settings)
    except (UnicodeDecodeError, tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise InputError(f"{MARKER} cannot be read ({error})", remedy) from error


def present_settings(card: Path) -> Settings:
    """Those of a new card, if it has none that can be read."""
    try:
        return read_settings(card)
    except InputError:
        return Settings(id=os.urandom(8).hex())


def prepare(card: Path, settings: Settings) -> Path:
    """Mark the card, and make the folders that a person may put models and a plot list in."""
    card.mkdir(exist_ok=True)
    root = folder(card, FOLDER)
    for name in ("models", "plots"):
        folder(root, name)
    lines = [
        b"# A scanner syncs with a card that holds this file.",
        *(
            f"{name} = ".encode() + msgspec.json.encode(value)
            for name, value in msgspec.structs.asdict(settings).items()
        ),
    ]
    write_durably(root / MARKER, b"\n".join(lines) + b"\n")
    return root


def folder(parent: Path, *names: str) -> Path:
    """The folder under `parent`, made if need be."""
    for name in names:
        path = parent / name
        try:
            path.mkdir()
            sync_folder(parent)
        except FileExistsError:
            if path.is_symlink() or not path.is_dir():
                raise StorageError(f"{path} is not a plain folder", "Remove it.") from None
        parent = path
    return parent


def _is_plain_file(path: Path) -> bool:
    try:
        return stat.S_ISREG(path.lstat().st_mode)
    except OSError:
        return False


def files_in(path: Path, suffixes: Sequence[str]) -> list[Path]:
    """Without the hidden and lock files that macOS and Excel leave."""
    if path.is_symlink() or not path.is_dir():
        return []
    found = (p for p in path.iterdir() if p.suffix.lower() in suffixes and p.name[0] not in ".~")
    return sorted(found)


def read_file(path: Path, max_bytes: int) -> bytes:
    if not os.path.lexists(path):
        raise InputError(f"{path.name} has gone from the card", "Put it in again.")
    if not _is_plain_file(path):
        raise InputError(f"{path.name} is not a plain file", "Copy the file itself to the card.")
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path.name} is larger than {max_bytes / 1e6:g} MB", "Check the file.")
    return path.read_bytes()


def write_verified(path: Path, content: bytes | BinaryIO) -> str:
    """The file takes its name only after the card has given the same bytes back. Their SHA-256."""
    source = BytesIO(content) if isinstance(content, bytes) else content
    written = hashlib.sha256()
    with replacing(path) as stream:
        while block := source.read(1 << 20):
            written.update(block)
            stream.write(block)
        stream.flush()
        os.fsync(stream.fileno())
        if hasattr(os, "posix_fadvise"):  # or the check would only read memory
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        with Path(stream.name).open("rb") as back:
            if hashlib.file_digest(back, "sha256").digest() != written.digest():
                raise StorageError(f"The card changed {path.name}", "Use another card.")
    return written.hexdigest()
