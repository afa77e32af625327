from msgspec.structs import replace

from daemon_support import running
from leafscan.simulators.rig import Rig
from leafscan.simulators.sources import Trays


def test_sync_reads_a_cameras_card_and_writes_nothing_to_it(cli, tmp_path):
    card, data = tmp_path / "card", tmp_path / "data"
    with Rig(Trays(1, 1), serial=True) as rig:
        rig.camera.source.scene(False)
        with running(data, rig, camera=replace(rig.settings()["camera"], address="")) as bench:
            bench.control.set_plot("007")
            bench.scan()
            rig.camera.write_card(card)
            before = sorted(card.rglob("*"))
            assert cli("sync", card, "--data", data)[0] == 0
            assert [logged.place.plot for logged in bench.log.scans()] == ["007"]
            assert (bench.log.count_waiting(), bench.log.state("sync")["ok"]) == (0, True)
            assert sorted(card.rglob("*")) == before
