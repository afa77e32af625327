"""Kill the daemon 200 times at random moments, and check that nothing is lost or doubled."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from daemon_support import kill_repeatedly

kills = int(sys.argv[1]) if len(sys.argv) > 1 else 200
with tempfile.TemporaryDirectory() as folder:
    print(f"{kills} kills:", kill_repeatedly(Path(folder), kills, latest_s=0.6))
