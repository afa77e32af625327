import os
import re
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

FOLDER = Path(str(files("leafscan_systemd") / "install.sh")).parent
UNITS = ("leafscan.service", "leafscan-sync@.service")
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")


def analyze(*words):
    done = subprocess.run(["systemd-analyze", *words], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@needs_systemd
@pytest.mark.parametrize("unit", UNITS)
def test_units_are_clean_and_confined(tmp_path, unit):
    # verify also checks that the program exists, which it does only once installed.
    text = (FOLDER / unit).read_text().replace("/opt/leafscan/bin/leafscan", sys.executable)
    path = tmp_path / unit.replace("@", "@sda1")
    path.write_text(text)
    assert analyze("verify", path) == (0, "")
    rating = re.search(
        r"exposure level .*: (\d+\.\d)", analyze("security", "--offline=true", path)[1]
    )
    assert float(rating[1]) <= 3


@pytest.mark.parametrize("numpy_1", [True, False])
def test_the_installer_runs_twice_and_keeps_the_systems_numpy(tmp_path, numpy_1):
    """Whatever would change this computer is replaced by a script that notes its arguments."""
    root, tools = tmp_path / "root", tmp_path / "tools"
    pip = root / "opt/leafscan/bin/pip"
    names = ["apt-get", "apt-cache", "systemctl", "udevadm", "chown"]
    names += ["groupadd", "useradd", "usermod", "getent"]
    scripts = {tools / name: "" for name in names} | {pip: "", tools / "id": "echo 0"}
    scripts[tools / "python3"] = f"exit {int(not numpy_1)}"
    for path, body in scripts.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'#!/bin/sh\necho "{path.name} $*" >> "{tmp_path}/calls"\n{body}\n')
        path.chmod(0o755)
    environment = os.environ | {"PATH": f"{tools}:{os.environ['PATH']}", "DESTDIR": str(root)}
    command = ["sh", FOLDER / "install.sh", "leafscan.whl"]
    subprocess.run(command, env=environment, check=True)
    (root / "etc/leafscan/leafscan.toml").write_text("crop = 'mine'")
    subprocess.run(command, env=environment, check=True)

    assert (root / "etc/leafscan/leafscan.toml").read_text() == "crop = 'mine'"
    assert {path.name for path in (root / "etc/systemd/system").iterdir()} == set(UNITS)
    assert ("numpy<2" in (root / "opt/leafscan/constraints.txt").read_text()) == numpy_1
    calls = (tmp_path / "calls").read_text()
    assert "constraints.txt leafscan.whl" in calls and "systemctl enable leafscan" in calls
