"""What lasts through a lost connection, and what must not seem to."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lenscast
from support import (
    CAMERA,
    SQUARE,
    SQUARE_AND_WALL,
    TINY,
    eventually,
    frozen_workers,
    raises,
    rectangle,
    write_card,
)
from support.proxy import Proxy
from support.raw_client import RawClient

pytestmark = pytest.mark.once


@pytest.fixture
def proxy(server):
    with Proxy(server.address) as relay:
        yield relay


@pytest.fixture
def remote(proxy):
    with lenscast.connect(*proxy.address, name="far away", timeout=120) as session:
        yield session


@pytest.fixture
def lab(remote, server, request):
    yield remote.world(request.node.name)
    server.world(request.node.name).delete()


def test_a_shared_world_works_again_and_its_model_is_uploaded_again(proxy, remote, lab, tmp_path):
    card = write_card(tmp_path / "card.obj")
    remote.world().spawn("card", model=card)  # The server forgets it with this session.
    lab.spawn("mirror", shape="plane", position=(0, 0, -5), surface={"mode": "mirror"})
    mirror, session = lab.surface("mirror"), remote.session
    lab.capture(TINY)
    proxy.cut()
    with raises("connection_lost"):
        lab.objects()

    assert remote.reconnect() is True
    lab.spawn("card", model=card, position=(0, 0, 2))
    assert np.array_equal(lab.capture(CAMERA, "instance").mask("card"), rectangle())
    assert mirror.settings()["mode"] == "mirror"
    names = {entry["session"]: entry["name"] for entry in remote.stats()["clients"]}
    assert remote.session != session and names[remote.session] == "far away"


def test_what_the_session_owned_is_stale(proxy, remote, lab):
    private, state = remote.world(), lab.hold()
    stream, events = lab.stream(TINY, "depth", fps=1), remote.events("cap_changed")
    proxy.cut()
    remote.reconnect()
    for name, use in {
        "private world": private.objects,
        "this private": lambda: private.capture(TINY),
        "world ended": lambda: remote.step([lab, private], time=1),
        "the state in at": lambda: lab.capture(TINY, at=state),
        "this stream": stream.get,
        "stream ended": lambda: stream.update(TINY),
        "this subscription": events.get,
    }.items():
        with raises("stale_handle", name):
            use()
    stream.close(), events.close(), state.release()
    with lab.stream(TINY, "depth") as frames:
        assert frames.get()["depth"].shape == (12, 16)


def test_a_capture_that_was_under_way_is_lost_and_not_awaited_anew(proxy, remote, lab):
    def cameras():
        proxy.flowing.clear()
        yield TINY
        proxy.cut()
        proxy.flowing.set()
        remote.reconnect()
        yield TINY

    with raises("connection_lost"):
        list(lab.capture_many(cameras(), "depth"))
    assert len(list(lab.capture_many([TINY] * 3, "depth"))) == 3


def test_a_world_that_was_made_anew_is_not_the_old_handles(proxy, remote, lab, server):
    proxy.cut()
    server.world(lab.name).delete()
    server.world(lab.name).spawn("other", shape="box")
    remote.reconnect()
    with raises("not_found", "deleted"):
        lab.objects()


def test_a_restarted_server_reuses_numbers_but_no_handle_reaches_them(launch):
    first = launch()
    with lenscast.connect(*first.address) as client:
        lab, private = client.world("lab"), client.world()
        first.close()
        with raises("connection_failed"):
            client.reconnect()
        second = launch(port=first.address[1])
        twins = [second.world("lab"), second.world("other")]
        assert [twin._number for twin in twins] == [lab._number, private._number]

        assert client.reconnect() is False
        for use in (lambda: lab.spawn("box", shape="box"), lambda: client.step([lab], time=1)):
            with raises("stale_handle", "restarted"):
                use()
        with raises("stale_handle"):
            private.spawn("box", shape="box")
        client.world("lab").spawn("square", **SQUARE)
        assert [list(twin.objects()) for twin in twins] == [["square"], []]


def test_a_stopping_server_counts_as_lost_and_is_not_reconnected_to(launch):
    first = launch()
    with lenscast.connect(*first.address) as client, RawClient(first.address) as other:
        world = other.open_world(SQUARE_AND_WALL)
        with frozen_workers(first):  # Its capture keeps the server draining.
            other.send_captures([1], world, TINY)
            other.call("world.stats", world=world)
            os.kill(first.pid, signal.SIGTERM)
            eventually(lambda: "error" in other.ask("world.open"))
            with pytest.raises(lenscast.ConnectionLostError) as caught:
                client.world("lab")
            assert caught.value.code == "shutting_down"
            with pytest.raises(ConnectionError):
                client.reconnect()


def test_a_sound_connection_is_kept(remote):
    private, session = remote.world(), remote.session
    assert remote.reconnect() and remote.session == session and private.objects() == {}


def test_a_silent_connection_is_replaced(proxy):
    with lenscast.connect(*proxy.address, timeout=0.05) as client:
        session = client.session
        proxy.flowing.clear()
        proxy.on_accept = proxy.flowing.set
        assert client.reconnect(wait_s=60) and client.session != session


def test_threads_that_all_reconnect_wait_for_the_server_and_share_one_session(
    proxy, remote, lab, server
):
    def recover(_):
        remote.reconnect(wait_s=60)
        lab.objects()
        return remote.session

    proxy.target = None
    proxy.cut()
    with raises("connection_lost"):
        remote.reconnect()
    threading.Timer(0.1, setattr, (proxy, "target", server.address)).start()
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(recover, range(4)))) == 1
    eventually(lambda: [c["name"] for c in server.stats()["clients"]].count("far away") == 1)


def test_a_closed_client_stays_closed(proxy, remote):
    proxy.cut()
    with raises("connection_lost"):
        remote.ping()
    with raises("invalid_argument", "wait_s"):
        remote.reconnect(wait_s=float("nan"))
    remote.close()
    with raises("closed"):
        remote.reconnect()
