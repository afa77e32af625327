"""Input past each stated limit is refused by a process that could not hold it."""

import json
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
import tifffile

# The caps are set once the libraries are loaded, as they differ in what they reserve.
CAPPED = """
import json, resource, sys
from pathlib import Path
import openpyxl
from leafscan.cli import main
from leafscan.errors import LeafscanError
from leafscan.predict.model import load_model
from leafscan.records.plot_reader import read_plot_list
from leafscan.records.tables import read_table
from leafscan.sensors.envi.cube import open_cube
from leafscan.sensors.photo import read_photo
from leafscan.sensors.rededge.tags import read_band
from leafscan.sensors.spectrometer import read_spectrum
from leafscan.service.config import load_config

def prepare(path):
    main(["prepare", "card", "--model", str(path)])

size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 160_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
assert len(read_table("small.csv")) == 1
for reader, name in json.loads(sys.argv[1]):
    try:
        globals()[reader](Path(name))
    except LeafscanError as error:
        print(error, file=sys.stderr)
"""
CASES = {
    ("read_table", "huge.csv"): "more than 500 MB",
    ("read_table", "packed.xlsx"): "more than 500 MB",
    ("read_table", "cells.csv"): "more than 50,000,000 cells",
    ("read_table", "rows.csv"): "more than 5,000,000 rows",
    ("read_plot_list", "huge.csv"): "more than 50 MB",
    ("read_plot_list", "rows.csv"): "more than 100,000 rows",
    ("load_config", "huge.toml"): "larger than 100 kB",
    ("load_model", "huge.onnx"): "larger than 500 MB",
    ("prepare", "huge.onnx"): "larger than the 200 MB",
    ("read_photo", "huge.png"): "more than 160 megapixels",
    ("open_cube", "huge.hdr"): "under 2 MB",
    ("read_band", "IMG_0000_1.tif"): "at most 16,000,000 pixels",
    ("read_spectrum", "huge.sed"): "10 MB",
}


def chunk(body):
    return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_too_much_is_refused_within_little_memory(tmp_path):
    for ending in ("csv", "toml", "onnx", "hdr", "sed"):
        with (tmp_path / f"huge.{ending}").open("wb") as stream:
            stream.write(b"ENVI\n")
            stream.truncate(2_000_000_000)  # sparse, so it takes no room
    (tmp_path / "small.csv").write_text("a,b\n1,2\n")
    (tmp_path / "cells.csv").write_bytes(b"a,b\n" + (b"1" + b"," * 999 + b"\n") * 50_001)
    (tmp_path / "rows.csv").write_bytes(b"plot\n" + b"p1\n" * 7_000_000)
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w") as book:
        book.writestr("xl/sharedStrings.xml", " ")
        book.filelist[0].file_size = 2_000_000_000
    head = chunk(b"IHDR" + struct.pack(">IIBBBBB", 13_000, 13_000, 8, 2, 0, 0, 0))
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT"))
    tifffile.imwrite(tmp_path / "IMG_0000_1.tif", shape=(20_000, 20_000), dtype=np.uint16)

    command = [sys.executable, "-c", CAPPED, json.dumps(list(CASES))]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    (tmp_path / "cells.csv").unlink()
    assert done.returncode == 0, done.stderr
    for words, line in zip(CASES.values(), done.stderr.splitlines(), strict=True):
        assert words in line
