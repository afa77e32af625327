"""Scanning many inputs: in order, on several cores, in flat memory."""

import signal
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from time import monotonic

import cv2

from leafscan.errors import InputError, LeafscanError, UsageError
from leafscan.pipeline.inputs import Inputs
from leafscan.pipeline.jobs import Failure, Job
from leafscan.pipeline.outputs import Outputs
from leafscan.pipeline.scanner import Scanner
from leafscan.results import Row, Scan
from leafscan.runtime import keep_freed_memory

WORTH_SHARING_S = 1.5  # of work still to do; starting other processes takes half a second


@dataclass(frozen=True)
class Scanned:
    """What is kept of a result once its images are written."""

    source: Path
    scan: Scan
    rows: list[Row]
    preview: bytes | None
    messages: tuple[str, ...]
    failure: LeafscanError | None  # it has rows, but they hold no measurement
    unsuited: tuple[LeafscanError, ...]


def _scan(scanner: Scanner, outputs: Outputs, job: Job, name: str) -> Scanned | Failure:
    try:
        result = scanner.scan_job(job)
    except UsageError:
        raise
    except LeafscanError as error:
        return Failure(job.source, error)
    except OSError as error:
        return Failure(job.source, InputError(f"It cannot be read: {error}", "Copy it again."))
    outputs.write(result, name)
    return Scanned(
        source=job.source,
        scan=result.scan,
        rows=result.rows(),
        preview=result.overlay_jpeg() if outputs.preview else None,
        messages=result.messages,
        failure=result.measurement.failure,
        unsuited=result.unsuited,
    )


_worker: list[tuple[Scanner, Outputs]] = []


def _start_worker(scanner: Scanner, outputs: Outputs) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cv2.setNumThreads(1)
    keep_freed_memory()
    _worker.append((scanner, outputs))


def _scan_in_worker(job: Job, name: str) -> Scanned | Failure:
    return _scan(*_worker[0], job, name)


def scan_all(
    inputs: Inputs, scanner: Scanner, outputs: Outputs, jobs: int = 1
) -> Iterator[Scanned | Failure]:
    """One input that fails costs only itself."""
    names, left = inputs.names(), inputs.count()
    planned = (
        (item, names.get(item.source, item.source.stem)) for item in inputs.plan(scanner.options)
    )
    quickest_s = float("inf")
    for done, (item, name) in enumerate(planned, 1):
        started = monotonic()
        outcome = item if isinstance(item, Failure) else _scan(scanner, outputs, item, name)
        if isinstance(outcome, Scanned):
            quickest_s = min(quickest_s, monotonic() - started)
        yield outcome
        if (
            jobs > 1
            and left - done > 1
            and WORTH_SHARING_S < quickest_s * (left - done) < float("inf")
        ):
            yield from _share(planned, scanner, outputs, min(jobs, left - done))


def _share(
    planned: Iterator[tuple[Job | Failure, str]], scanner: Scanner, outputs: Outputs, jobs: int
) -> Iterator[Scanned | Failure]:
    waiting: deque[Future[Scanned | Failure] | Failure] = deque()

    def oldest() -> Scanned | Failure:
        item = waiting.popleft()
        return item if isinstance(item, Failure) else item.result()

    with ProcessPoolExecutor(jobs, get_context("spawn"), _start_worker, (scanner, outputs)) as pool:
        for item, name in planned:
            waiting.append(
                item if isinstance(item, Failure) else pool.submit(_scan_in_worker, item, name)
            )
            if len(waiting) > 2 * jobs:
                yield oldest()
        while waiting:
            yield oldest()
