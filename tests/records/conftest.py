import os

import pytest

from leafscan.records.log import Log


@pytest.fixture
def log(private_log):
    """The log that commands open by default."""
    with Log(os.environ["LEAFSCAN_DATA"]) as opened:
        yield opened


@pytest.fixture
def written(tmp_path):
    def write(text, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write
