"""A real Dask scheduler and two worker processes, all on loopback."""

import os
import signal

import distributed
import psutil
import pytest

from lenscast import dataset
from support import eventually, is_running, raises
from support.sets import PARTS, at_item, hashes, write_boxes

pytest_plugins = ["support.sets"]
pytestmark = pytest.mark.once


def servers_of(pid):
    return [child.pid for child in psutil.Process(pid).children() if "server" in child.name()]


def device_of(server):
    words = psutil.Process(server).cmdline()
    return words[words.index("--device") + 1]


def test_a_cluster_makes_the_same_set_though_it_loses_a_worker_and_a_server(
    make, tmp_path, monkeypatch
):
    options = {"count": 64, "format": "coco,bop"}
    expected = hashes(make(tmp_path / "local", **options))
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    loopback["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        with distributed.Client(cluster, set_as_default=False) as client:
            doomed, spared = client.run(os.getpid).values()
        started, devices = [], []

        def strike():
            started.extend(eventually(lambda p=pid: servers_of(p))[0] for pid in (doomed, spared))
            devices.extend(device_of(server) for server in started)
            os.kill(doomed, signal.SIGKILL)
            os.kill(started[1], signal.SIGKILL)

        at_item(monkeypatch, 1, strike)
        remote = {"servers": (), "dask": cluster.scheduler_address}
        assert hashes(make(tmp_path / "cluster", **remote, **options)) == expected
        assert sorted(devices) == ["auto:0", "auto:1"]  # So they would take a GPU each.
        assert not servers_of(spared)
        eventually(lambda: not is_running(started[0]))

        with monkeypatch.context() as writer:  # It has the client alone.
            writer.setenv("LENSCAST_BIN_DIR", str(tmp_path))
            assert hashes(make(tmp_path / "thin", **remote, **options)) == expected

        write_boxes(model := tmp_path / "part.obj", PARTS["ledge.obj"])
        loaded = dataset.Recipe.load(models=model)
        assert loaded.assets()
        write_boxes(model, PARTS["frame.obj"])
        with raises("invalid_argument", "on a Dask worker: its copy of models/part.obj differs"):
            dataset.generate(loaded, out=tmp_path / "bad", count=1, **remote)
