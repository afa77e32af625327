"""Kill `leafscan sync` at random moments, and check the card after each.

python benchmarks/sync_kills.py [KILLS]
"""

import contextlib
import io
import os
import random
import signal
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import leafscan.service.sync  # noqa: F401  (so that no kill lands in a child's imports)
from leafscan.cli import main
from leafscan.records import parcels
from leafscan.records.log import Log
from leafscan.runtime import shipped_model
from leafscan.service.sync_models import active_models
from records_support import check_card, everything, fill


def command(*words):
    with contextlib.redirect_stderr(io.StringIO()):
        return main([str(word) for word in words])


def sync_for(seconds, card, data):
    """Whether the sync was still running when its time was up."""
    if (child := os.fork()) == 0:
        os._exit(command("sync", card, "--data", data))
    if seconds:
        time.sleep(seconds)
        os.kill(child, signal.SIGKILL)
    status = os.waitpid(child, 0)[1]
    assert os.WIFSIGNALED(status) or status == 0
    return os.WIFSIGNALED(status)


def start(folder):
    with Log(folder / "data") as log:
        fill(log, 60, plot="1")
        for capture in range(8):
            (kept := log.folder / "frames" / f"{capture:08}").mkdir(parents=True)
            for band in range(5):
                (kept / f"IMG_{band}.tif").write_bytes(os.urandom(200_000))
    command("prepare", folder / "card", "--raw")
    model = shipped_model("spad.onnx").read_bytes()
    (folder / "card/leafscan/models/spad.onnx").write_bytes(model)
    return folder / "card", folder / "data", model


def run(wanted):
    parcels._ENTRIES = 25  # many parcels, so that kills fall between them too
    chance, kills, cards = random.Random(0), 0, 0
    with tempfile.TemporaryDirectory() as name:
        card, data, _ = start(Path(name))
        began = time.monotonic()
        sync_for(0, card, data)
        whole_s = time.monotonic() - began
    while kills < wanted:
        with tempfile.TemporaryDirectory() as name:
            card, data, model = start(Path(name))
            for _ in range(2):
                if kills < wanted:
                    kills += sync_for(whole_s * chance.random() ** 2 + 1e-3, card, data)
                with Log(data) as log:
                    check_card(card, log)
                    assert all(path.read_bytes() == model for path in active_models(log))
            sync_for(0, card, data)
            assert command("merge", card, "--data", Path(name, "laptop")) == 0
            with Log(data) as log, Log(Path(name, "laptop")) as laptop:
                check_card(card, log)
                assert everything(laptop) == everything(log) and active_models(log)
            assert len(list(card.rglob("*.tif"))) == 40 and not list(card.rglob("*.part"))
            cards += 1
    print(f"{kills} kills on {cards} cards: no false file, and each next sync finished the card")


if __name__ == "__main__":
    run(int(sys.argv[1]) if sys.argv[1:] else 100)
