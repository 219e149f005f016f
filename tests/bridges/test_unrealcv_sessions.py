"""The UnrealCV port as an operator sees it: flags, access and limits."""

import json
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import lenscast
from support import DEMO, command, eventually, exit_status, frozen_workers
from support.unrealcv_wire import Wire, decode, frames


def unrealcv_sessions(owner):
    return [client for client in owner.stats()["clients"] if client["name"] == "unrealcv"]


@pytest.mark.threads
def test_each_client_is_a_session_under_the_limits(launch):
    owner = launch(unrealcv_port=0, max_connections=4, session_reply_mb=1, queue_length=4)
    with Wire(owner) as first, Wire(owner) as second, Wire(owner) as third:
        with Wire(owner) as refused:
            assert b"--max-connections" in refused.greeting and refused.read() is None
        assert "--unrealcv-dir" in first.ask("vget /camera/0/lit a.png")
        first.do("vset /camera/0/size 256 128")

        # Far more than the sockets hold, both ways, and nothing is read until all is written.
        words = [f"vget /unrealcv/echo {n:04000}" for n in range(4000)]
        first.send(frames(["vget /camera/0/seg bmp"] * 20 + words))
        with ThreadPoolExecutor() as pool:
            shapes = pool.map(lambda wire: wire.picture("seg").shape, (second, third))
            assert list(shapes) == [(128, 256, 3)] * 2
        held = eventually(lambda: (s := unrealcv_sessions(owner)[0])["captures"] == 20 and s)
        assert held["reply_mb"] < 1.5 and held["memory_mb"] > 1 and held["render_s"] > 0
        assert [session["captures"] for session in unrealcv_sessions(owner)] == [20, 1, 1]
        assert [int(reply) for reply in first.replies(4020)[20:]] == list(range(4000))

        replies = second.batch("vbatch 20", *["vget /camera/0/seg bmp"] * 20)
        assert decode(replies[1]).shape == (128, 256, 3) and b"--session-reply-mb" in replies[-1]
    eventually(lambda: not unrealcv_sessions(owner) and owner.stats()["reply_mb"] == 0)


@pytest.mark.parametrize("signals", [1, 2])
@pytest.mark.threads
def test_stopping(launch, signals):
    """One signal lets accepted commands finish, and a second gives up on them."""
    owner = launch(unrealcv_port=0)
    with Wire(owner) as wire, Wire(owner) as idle:
        with frozen_workers(owner):
            wire.send(frames(["vset /camera/0/size 1024 1024", "vget /camera/0/depth npy"]))
            assert wire.read() == b"0:ok"
            os.kill(owner.pid, signal.SIGTERM)
            assert idle.read() is None
            if signals == 2:
                os.kill(owner.pid, signal.SIGINT)
                wire.file.read()
        if signals == 1:
            assert decode(wire.read()[2:]).shape == (1024, 1024)
        assert wire.read() is None
    assert exit_status(owner) == 0


def listening_addresses(port):
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    local = [row[1].split(":") for row in rows if row[3] == "0A"]
    return [socket.inet_ntoa(bytes.fromhex(a)[::-1]) for a, p in local if int(p, 16) == port]


@pytest.mark.once
def test_the_port_does_not_follow_host(launch, tmp_path):
    (tmp_path / "token").write_text("a long enough secret for a token")
    owner = launch(host="0.0.0.0", token_file=tmp_path / "token", unrealcv_port=0)
    port = owner.stats()["unrealcv_port"]
    assert listening_addresses(port) == ["127.0.0.1"]
    for flags, cause in (
        ({"unrealcv_port": port}, "choose another with --unrealcv-port"),
        ({"unrealcv_dir": tmp_path}, "needs --unrealcv-port"),
        ({"unrealcv_port": 0, "unrealcv_dir": tmp_path / "token"}, "Not a directory"),
    ):
        with pytest.raises(lenscast.Error, match=cause):
            lenscast.launch(**flags)


@pytest.mark.once
def test_serve_with_a_scene_a_host_and_a_folder(tmp_path):
    (tmp_path / "00000041.png").write_text("from an earlier run")
    flags = ["--unrealcv-port", 0, "--unrealcv-host", "127.0.0.2", "--unrealcv-dir", tmp_path]
    words = command("serve", "--scene", DEMO, "--port", 0, "--workers", 1, "--ready-fd", 1, *flags)
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        try:
            ready = json.loads(process.stdout.readline())
            assert listening_addresses(ready["unrealcv_port"]) == ["127.0.0.2"]
            with lenscast.connect(port=ready["port"]) as owner, Wire(owner, "127.0.0.2") as wire:
                names = [entry["name"] for entry in json.loads(DEMO.read_text())["objects"]]
                assert wire.ask("vget /objects").split() == names
                assert wire.ask("vget /camera/0/seg").endswith("/00000042.png")
        finally:
            process.terminate()
    assert process.returncode == 0
