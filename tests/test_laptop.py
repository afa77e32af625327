"""What a researcher runs on a laptop needs no module that only Unix has."""

import subprocess
import sys

from leafscan.simulators.scene import render, tray

WITHOUT_UNIX = """
import sys
sys.modules.update(dict.fromkeys(["fcntl", "termios", "pty", "tty", "resource", "pwd", "grp"]))
from leafscan.cli import main
for command in sys.argv[1:]:
    assert main(command.split()) == 0, command
main(["--help"])
"""


def test_scan_to_report(tmp_path):
    render(tray(0, 2, True)).write(tmp_path / "captures", 0)
    commands = [
        "scan captures --data first --jobs 1",
        "prepare card",
        "sync card --data first",
        "merge card",
        "readings add 40 --scan last --leaf 1",
        "export --out leaves.xlsx",
        "report",
    ]
    command = [sys.executable, "-c", WITHOUT_UNIX, *commands]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "leaves.xlsx").exists()
