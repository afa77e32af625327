import os
from pathlib import Path

import pytest
from hypothesis import settings

from leafscan.cli import main

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The real captures, photos and spectra, which lie beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs ../shared/data")
    return folder


@pytest.fixture(autouse=True)
def private_log(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAFSCAN_DATA", str(tmp_path / "default-data"))


@pytest.fixture
def cli(capsys):
    """Run a command in this process: `status, out, err = cli("scan", folder)`."""

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return (status, *capsys.readouterr())

    return run
