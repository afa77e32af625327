"""One sync with a card, from start to the message that says how it went."""

import errno
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from leafscan.errors import InputError, LeafscanError
from leafscan.files import write_durably
from leafscan.records.entries import counted
from leafscan.records.log import Log
from leafscan.records.parcels import fat_name, last_shared
from leafscan.service import sync_card, sync_out
from leafscan.service.sync_in import Line, take_in


def sync(log: Log, card: Path, raw_frames: bool = False) -> list[Line]:
    """Any step may fail without stopping the others. The daemon sounds the result."""
    log.claim("sync", wait=True)
    lines = _attempt(_read_camera_card(log, card))
    if sync_card.is_prepared(card):
        lines = _exchange(log, card, raw_frames, lines)
    elif not lines:
        raise InputError(
            f"{card} is not a prepared card, and was left alone",
            f"Run `leafscan prepare {card}` first.",
        )
    count = (log.state("sync") or {}).get("n", 0) + 1
    message = " ".join(text for _, text in sorted(lines, key=lambda line: line[0]))
    log.set_state("sync", {"ok": all(ok for ok, _ in lines), "message": message, "n": count})
    return lines


def _read_camera_card(log: Log, card: Path) -> Iterator[Line]:
    if any(card.glob("[0-9]*SET")) and (waiting := log.waiting_triggers()):
        from leafscan.service.camera_card import complete_from_card

        texts = complete_from_card(log, card)
        all_done = not {t.id for t in waiting} & {t.id for t in log.waiting_triggers()}
        yield from ((all_done, text) for text in texts)


def _exchange(log: Log, card: Path, raw_frames: bool, lines: list[Line]) -> list[Line]:
    root = card / sync_card.FOLDER
    status = root / f"STATUS-{fat_name(log.scanner)}.txt"
    with suppress(OSError):
        status.unlink(missing_ok=True)  # even a full card must not keep the last sync's "OK"
        _write_status(status, "NOT FINISHED", ["Put the card in again, and wait for the sound."])
    try:
        settings = sync_card.read_settings(card)
    except (LeafscanError, OSError) as error:
        lines = [*lines, (False, str(error))]
    else:
        # Results go first, so that no model, however bad, can keep them on the scanner.
        copied = _attempt(_copy_results(log, root))
        last = last_shared(log)
        lines = lines + copied + _attempt(take_in(log, root, settings))
        if all(ok for ok, _ in copied):
            if last_shared(log) != last:  # the laptop needs a new plot list too
                lines += [line for line in _attempt(_copy_results(log, root)) if not line[0]]
            if raw_frames or settings.raw_frames:
                lines += _attempt(_copy_frames(log, root))
    verdict = "OK" if all(ok for ok, _ in lines) else "PROBLEM"
    try:
        _write_status(status, verdict, [text for _, text in lines])
    except OSError as error:
        lines += [] if verdict == "PROBLEM" else [_failure(error)]
    return lines


def _copy_results(log: Log, root: Path) -> Iterator[Line]:
    last = last_shared(log)
    home, held = sync_out.scanner_folder(log, root)
    copied: Counter[str] = Counter()
    for run in sync_out.copy_entries(log, home, held, last):
        copied.update(entry.kind if entry.version == 1 else "change" for entry, _ in run.entries)
    sync_out.write_tables(log, home, last)
    what = f"{counted(copied['scan'], 'new scan')} and {counted(copied['reading'], 'new reading')}"
    yield True, f"Copied {what} to {home.name}." if copied else "The card has every result."


def _copy_frames(log: Log, root: Path) -> Iterator[Line]:
    home, _ = sync_out.scanner_folder(log, root)
    count = sum(1 for _ in sync_out.copy_frames(log, home))
    yield True, f"Copied the raw frames of {counted(count, 'capture')}."


def _attempt(step: Iterator[Line]) -> list[Line]:
    lines = []
    try:
        for line in step:
            lines.append(line)
    except (LeafscanError, OSError) as error:
        lines.append(_failure(error))
    return lines


def _failure(error: Exception) -> Line:
    if isinstance(error, LeafscanError):
        return False, str(error)
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return False, "The card is full. Make room or use another: the scanner keeps everything."
    return (
        False,
        f"The card cannot be used ({error}). Put it in again: the scanner keeps everything.",
    )


def _write_status(path: Path, verdict: str, lines: list[str]) -> None:
    time = datetime.now().astimezone().isoformat(" ", "seconds")
    text = "\r\n".join([f"{verdict}: sync at {time}", *lines, ""])
    write_durably(path, text.encode(errors="replace"))
