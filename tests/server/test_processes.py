"""Starting, stopping and losing the server and its workers."""

import itertools
import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lenscast
from lenscast._programs import find_server
from support import (
    CAMERA,
    LARGE,
    SQUARE_AND_WALL,
    TINY,
    eventually,
    exit_status,
    frozen_workers,
    is_running,
    raises,
    rectangle,
    worker_pids,
)
from support.raw_client import RawClient


def python(code, **options):
    return subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, **options
    )


def test_the_default_start_needs_no_display_and_is_quiet(launch, monkeypatch, capfd):
    monkeypatch.delenv("DISPLAY", raising=False)
    client = launch(workers=None, scene=SQUARE_AND_WALL)
    assert client.address[0] == "127.0.0.1" and client.device["name"]
    assert client.version == lenscast.__version__
    assert np.array_equal(client.world("default").capture(CAMERA).mask("square"), rectangle())
    family = [client.pid, *worker_pids(client)]
    client.close()
    assert not any(map(is_running, family))
    assert capfd.readouterr() == ("", "")
    with raises("closed"):
        client.ping()


def test_a_server_can_start_with_its_standard_descriptors_closed():
    ready, end = os.pipe()
    words = [find_server(), "--port", "0", "--workers", "1", "--ready-fd", str(end)]
    closing = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]
    with subprocess.Popen(closing + words, pass_fds=[end]) as process:
        os.close(end)
        try:
            with open(ready) as said, lenscast.connect(port=json.load(said)["port"]) as client:
                client.world().capture(TINY)
        finally:
            process.terminate()
    assert process.returncode == 0


def test_a_log_level_shows_the_log(launch, capfd):
    port = str(launch(log_level="info").address[1])
    shown = []
    eventually(lambda: shown.append(capfd.readouterr().err) or port in "".join(shown))


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"wrokers": 2}, "wrokers"),
        ({"workers": 0}, "workers"),
        ({"preset": "fast"}, "mid-range"),
        ({"log_level": "loud"}, "debug"),
        ({"device": "cuda:99"}, "cuda:99"),
    ],
)
def test_a_failed_start_raises_the_servers_line(flags, said):
    with raises("launch_failed", said) as caught:
        lenscast.launch(**flags)
    assert "\n" not in str(caught.value)


def test_a_port_in_use_is_named(server):
    with raises("launch_failed", str(server.address[1])):
        lenscast.launch(port=server.address[1])


@pytest.mark.threads
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_drains_accepted_work_and_stops_cleanly(launch, number):
    client = launch()
    with RawClient(client.address) as raw:
        world = raw.open_world(SQUARE_AND_WALL)
        with frozen_workers(client) as workers:
            raw.send_captures(range(1, 4), world, LARGE)
            eventually(lambda: client.stats()["queue"])
            raw.call("world.stats", world=world)
            os.kill(client.pid, number)
            eventually(lambda: "error" in raw.ask("world.open"))
            assert raw.refusal("capture", world=world, cameras=[{}]) == "shutting_down"
        assert raw.outcomes(3) == {1: "ok", 2: "ok", 3: "ok"}
        assert raw.read()["error"]["code"] == "shutting_down"
        assert raw.read() is None
    assert exit_status(client) == 0
    assert not any(map(is_running, workers))


@pytest.mark.parametrize("flags", [{"drain_s": 0.2}, {"drain_s": 3000}], ids=["limit", "twice"])
def test_draining_ends_at_its_limit_or_a_second_signal(flags):
    with lenscast.launch(workers=1, **flags) as client, RawClient(client.address) as raw:
        world = raw.open_world()
        with frozen_workers(client) as workers:
            raw.send_captures([1], world, LARGE)
            raw.call("world.stats", world=world)
            os.kill(client.pid, signal.SIGTERM)
            if flags["drain_s"] > 1:
                eventually(lambda: "error" in raw.ask("world.open"))
                os.kill(client.pid, signal.SIGTERM)
            eventually(lambda: not any(map(is_running, [client.pid, *workers])))


@pytest.mark.threads
def test_a_killed_worker_loses_no_request(launch):
    client = launch(workers=2, scene=SQUARE_AND_WALL)
    frames = client.world("default").capture_many(itertools.repeat(CAMERA, 60))
    killed = []
    for index, frame in enumerate(frames):
        assert np.array_equal(frame.mask("square"), rectangle())
        if index in (5, 35):
            killed.append(next(pid for pid in worker_pids(client) if pid not in killed))
            os.kill(killed[-1], signal.SIGKILL)
    assert index == 59
    eventually(lambda: sum(worker["restarts"] for worker in client.stats()["workers"]) == 2)
    eventually(lambda: len(set(worker_pids(client)) - set(killed)) >= 2)


@pytest.mark.threads
def test_a_worker_that_hangs_is_replaced(launch):
    client = launch(render_s=3, scene=SQUARE_AND_WALL)
    with frozen_workers(client) as (hung,):
        frame = client.world("default").capture(CAMERA, "instance")
        assert not is_running(hung)
    assert np.array_equal(frame.mask("square"), rectangle())


@pytest.mark.once
def test_a_lost_server_is_an_error_for_everything_that_waits():
    with lenscast.launch(workers=1) as client, ThreadPoolExecutor(3) as pool:
        world, events = client.world(), client.events("cap_changed")
        stream = world.stream(TINY, fps=0.01)
        stream.get()
        with frozen_workers(client) as workers:
            waiting = [
                pool.submit(world.capture, LARGE),
                pool.submit(stream.get),
                pool.submit(events.get),
            ]
            eventually(lambda: client.stats()["reply_mb"] > 1)
            os.kill(client.pid, signal.SIGKILL)
            assert [future.exception().code for future in waiting] == ["connection_lost"] * 3
        with raises("connection_lost"):
            client.ping()
        eventually(lambda: not any(map(is_running, workers)))


@pytest.mark.once
def test_the_server_dies_with_its_parent_even_if_a_forked_child_lives_on():
    code = """if True:
        import lenscast, os, sys
        client = lenscast.launch(workers=1)
        if os.fork():
            print(client.pid, client.stats()["workers"][0]["pid"], flush=True)
        sys.stdin.read()
    """
    with python(code, stdin=subprocess.PIPE) as parent:
        family = [int(word) for word in parent.stdout.readline().split()]
        assert [is_running(pid) for pid in family] == [True, True]
        parent.kill()
        eventually(lambda: not any(map(is_running, family)))


@pytest.mark.once
def test_the_server_outlives_the_thread_that_launched_it(launch):
    clients = []
    thread = threading.Thread(target=lambda: clients.append(launch()))
    thread.start()
    thread.join()
    assert clients[0].world().capture(TINY)["rgb"].shape == (12, 16, 3)


@pytest.mark.once
def test_a_forked_child_gets_an_error_and_leaves_its_parent_unharmed():
    code = """if True:
        import lenscast, os, sys
        with lenscast.launch(workers=1) as client:
            if os.fork() == 0:
                try:
                    client.ping()
                except lenscast.Error as error:
                    print(error.code, lenscast.connect(*client.address).worlds())
                sys.exit()
            os.wait()
            print(client.world().spawn("box", shape="box").id)
    """
    assert python(code).communicate(timeout=120)[0] == "forked []\n1\n"
