import pytest
from distributed import LocalCluster

from benchmarks.common import write_plant
from faultlore_edge.export import Export
from faultlore_edge.keys import own_public_key
from faultlore_trainer.demo.rig import simulate, write_recording
from faultlore_trainer.training import train


@pytest.fixture
def plants(tmp_path):
    """Two sound plants, one that cannot be read and one that is too short to fit."""

    def plant(name, steps):
        recording = write_recording(tmp_path / f"{name}.csv", simulate(steps, seed=steps))
        return write_plant(tmp_path / name, name=name, healthy=[recording])

    unreadable = write_plant(tmp_path / "lost", name="lost", healthy=["gone.csv"])
    return [unreadable, plant("short", 3), plant("north", 300), plant("south", 301)]


def check_fleet(done, plants, out):
    assert done.returncode == 1
    assert "gone.csv" in done.stderr
    assert f"error: {plants[1]}: " in done.stderr
    assert "2 of 4 plants failed" in done.stderr
    assert sorted(path.name for path in out.iterdir()) == ["north", "south"]
    north = Export.open(out / "north")
    assert north.manifest.keys == (own_public_key(),)
    assert north.id == train(plants[2], out.with_name("alone")).id


def test_one_plants_failure_does_not_stop_the_rest(plants, tmp_path, faultlore):
    done = faultlore("train", *plants, "--out", tmp_path / "out", check=False)
    check_fleet(done, plants, tmp_path / "out")


def test_a_cluster_fits_and_never_gets_a_key(plants, tmp_path, faultlore):
    their_config = tmp_path / "their-config"
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path),
        env={"XDG_CONFIG_HOME": str(their_config)},
    ) as cluster:
        options = ["--out", tmp_path / "out", "--cluster", cluster.scheduler_address]
        done = faultlore("train", *plants, *options, check=False)
        assert cluster.scheduler.n_tasks == 3
    check_fleet(done, plants, tmp_path / "out")
    assert not (their_config / "faultlore").exists()


def test_two_plants_cannot_share_a_folder(plants, tmp_path, faultlore):
    twin = write_plant(tmp_path / "twin", name="North", healthy=[tmp_path / "north.csv"])
    done = faultlore("train", plants[2], twin, "--out", tmp_path / "out", check=False)
    assert done.stderr.count("another plant is called") == 2
    assert not (tmp_path / "out").exists()
