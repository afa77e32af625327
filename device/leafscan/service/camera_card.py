"""Completing waiting triggers from the camera's own card, which is only ever read."""

from collections import defaultdict
from pathlib import Path

from leafscan.errors import InputError, LeafscanError, StorageError
from leafscan.hardware.clock import UNSET
from leafscan.pipeline import panel_search
from leafscan.pipeline.jobs import Failure
from leafscan.pipeline.scanner import Scanner
from leafscan.records.entries import Trigger, epoch_of
from leafscan.records.log import Log
from leafscan.sensors.rededge.capture import CAMERA_NAME, capture_name, find_captures
from leafscan.sensors.rededge.tags import read_band
from leafscan.service.card_matching import Fired, Stored, match
from leafscan.service.config import Config
from leafscan.service.model_set import ModelSet
from leafscan.service.recording import record


def complete_from_card(log: Log, card: Path) -> list[str]:
    """Lines for the operator. None if no trigger waits, or this is no camera's card."""
    waiting = [t for t in log.waiting_triggers() if t.details.get("camera") == "camera"]
    paths = card.glob("[0-9]*SET/*/IMG_*") if waiting else ()
    groups = find_captures(path for path in paths if CAMERA_NAME.fullmatch(path.name))
    if not groups:
        return []
    stored, files_of = [], {}
    for files in groups:
        try:
            band = read_band(files[0])
        except InputError:  # cut short by a power cut; its trigger goes on waiting
            continue
        if log.trigger_of_scan(band.capture_id) is None:
            clock_s = band.clock.timestamp() if band.clock else -1e9
            stored.append(Stored(band.capture_id, files[0].parents[1].name, clock_s))
            files_of[band.capture_id] = files

    found = match([_fired(trigger) for trigger in waiting], stored)
    # Logged before any is scanned: a run that is cut short would leave less to match by.
    with log.transaction():
        for trigger, capture in found.items():
            if capture:
                log.update_trigger(trigger, details={"capture": capture})
            else:
                log.update_trigger(trigger, "not_fired")

    wanted = {capture_name(files_of[id][0]): trigger for trigger, id in found.items() if id}
    errors = _scan(log, wanted, [path for files in groups for path in files])
    lines = [f"Captures completed from the camera's card: {len(wanted) - len(errors)}.", *errors]
    if missed := len(found) - len(wanted):
        lines.append(f"Triggers that the camera missed: {missed}.")
    if left := len(waiting) - len(found):
        lines.append(f"Triggers that fit no one capture on this card, and still wait: {left}.")
    return lines


def _fired(trigger: Trigger) -> Fired:
    return Fired(
        trigger.id,
        trigger.boot_id,
        trigger.monotonic_s or 0.0,
        None if trigger.time_source == UNSET else epoch_of(trigger.time),
        trigger.details.get("capture"),
        trigger.details.get("clock_s"),
    )


def _scan(log: Log, wanted: dict[Path, int], files: list[Path]) -> list[str]:
    """A capture's panel is looked for in the sets that have waited, and not in older ones."""
    sets = {name.parents[1] for name in wanted}
    files = [path for path in files if path.parents[1] in sets]
    config = log.state("configuration", Config) or Config()
    models = ModelSet(log, config.models)
    models.refresh()
    batches: dict[str, dict[Path, Trigger]] = defaultdict(dict)
    for name, number in wanted.items():
        trigger = log.trigger(number)
        batches[trigger.details["regions"]][name] = trigger
    errors = []
    for regions, triggers in batches.items():
        options = config.options(regions)
        scanner = Scanner(models.models, options)
        for job in panel_search.plan(files, options):
            if (name := capture_name(job.source)) not in triggers:
                continue
            try:
                if isinstance(job, Failure):
                    raise job.error
                result = scanner.scan_job(job)
                record(log, triggers[name], result.scan, result.overlay_jpeg())
            except StorageError:
                raise
            except LeafscanError as error:
                errors.append(f"Capture {triggers[name].id} still waits. {error}")
    return errors
