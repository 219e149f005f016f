"""The limits of docs/limits.md: those that an operator sets, then the fixed ones."""

import re
import resource
import shutil
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

import lenscast
from lenscast._programs import find_server
from support import (
    CAMERA,
    LARGE,
    ROOT,
    SQUARE_AND_WALL,
    TINY,
    bulky_mesh,
    eventually,
    exit_status,
    raises,
    write_card,
)
from support.limit_cases import CASES, Probe, named
from support.raw_client import RawClient, request


@pytest.mark.threads
def test_the_connection_after_the_last_is_refused_until_one_leaves(launch):
    def connects():
        with suppress(lenscast.LimitExceededError), lenscast.connect(*client.address):
            return True

    client = launch(max_connections=2)
    with lenscast.connect(*client.address), raises("limit_exceeded", "connections"):
        lenscast.connect(*client.address)
    eventually(connects)


@pytest.mark.threads
def test_a_client_that_does_not_finish_its_hello_is_dropped(launch):
    client = launch(handshake_s=1)
    with RawClient(client.address, hello=False) as raw:
        raw.send(request(1, "hello", protocol=1)[:20])
        reply = raw.read()
        assert reply is None or (reply["fatal"] and raw.read() is None)
    assert client.stats()["sessions"] == 1


@pytest.mark.threads
def test_hundreds_of_idle_sessions(client):
    with ExitStack() as sessions:
        for _ in range(300):
            last = sessions.enter_context(lenscast.connect(*client.address))
        assert client.stats()["sessions"] > 300
        assert last.world().capture(TINY).camera == TINY
    eventually(lambda: client.stats()["sessions"] < 10)


def fill(world):
    with raises("limit_exceeded", "MB"):
        for seed in range(20):
            world.spawn(f"soup{seed}", mesh=bulky_mesh(seed))
    assert 0 < seed == len(world.objects())


def test_a_session_that_is_full_leaves_room_for_others(launch):
    client = launch(session_memory_mb=16)
    world = client.world()
    fill(world)
    with lenscast.connect(*client.address) as other:
        assert other.world().spawn("soup", mesh=bulky_mesh(99)).id == 1
    world.load({})
    assert world.spawn("soup", mesh=bulky_mesh(98)).id == 1


def test_a_full_server_evicts_unused_models_and_then_refuses(launch):
    client = launch(memory_mb=16)
    world = client.world()
    for seed in range(50, 60):
        world.load({"objects": [{"name": "soup", "mesh": bulky_mesh(seed)}]})
        assert client.stats()["memory_mb"] <= 16
    world.load({})
    fill(world)
    assert world.capture(TINY).camera == TINY


@pytest.mark.threads
def test_objects_count_against_memory_too(launch):
    world = launch(session_memory_mb=2).world()
    world.load(SQUARE_AND_WALL)
    with raises("limit_exceeded"):
        world.load({"objects": [{"name": str(i), "shape": "box"} for i in range(30_000)]})
    assert list(world.objects()) == ["square", "wall"]


@pytest.mark.threads
def test_one_capture_has_a_size_limit(launch):
    world = launch(capture_mb=8).world()
    for cameras in (LARGE, [CAMERA] * 3):
        with raises("limit_exceeded", "MB"):
            world.capture(cameras)
    assert world.capture(CAMERA).camera == CAMERA


@pytest.mark.threads
def test_captures_larger_than_the_room_for_replies_go_one_at_a_time(launch):
    world = launch(workers=2, session_reply_mb=1).world()
    assert [frame.camera for frame in world.capture_many([CAMERA] * 8)] == [CAMERA] * 8


@pytest.mark.parametrize(
    ("script", "code"), [("exec sleep 100", "limit_exceeded"), ("kill -SEGV $$", "bad_model")]
)
@pytest.mark.threads
def test_an_import_that_hangs_or_crashes_fails_alone(launch, tmp_path, monkeypatch, script, code):
    programs = Path(find_server()).resolve().parent
    for name in ("lenscast-server", "lenscast-worker"):
        shutil.copy(programs / name, tmp_path)
    (tmp_path / "lenscast-import").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "lenscast-import").chmod(0o755)
    monkeypatch.setenv("LENSCAST_BIN_DIR", str(tmp_path))
    world = launch(import_s=1).world()
    with raises(code, "card.obj"):
        world.spawn("card", model=write_card(tmp_path / "card.obj"))
    assert world.spawn("box", shape="box").id == 1


PAGE = (ROOT / "docs" / "limits.md").read_text("utf-8")
ROWS = {
    name: (int(most.replace(",", "")), code)
    for most, code, name in re.findall(r"\| ([\d,]+) \| `(\w+)`.* \| `([A-Z\d_]+)` \|", PAGE)
}
# Refusals that give their limit in other terms.
SPELLINGS = {"LIMIT_TIME": r"1e\+12", "MOST_ELEMENTS": "two million"}
SPELLINGS["LIMIT_MODEL_TRIANGLES"] = str(3 * ROWS["LIMIT_MODEL_TRIANGLES"][0])


@pytest.mark.once
def test_the_page_has_every_fixed_limit_as_the_source_has_it():
    header = (ROOT / "proto" / "limits.h").read_text()
    source = header + "".join(path.read_text() for path in (ROOT / "server").rglob("*.[ch]"))
    assert set(re.findall(r"LIMIT_\w+", header)) <= set(ROWS) == set(CASES)
    defined = re.findall(r"\b([A-Z][A-Z\d_]{8,}) (?:= )?(\d\w*)(?: << (\d+))?", source)
    stated = [(name, int(float(n)) << int(by or 0)) for name, n, by in defined if name in ROWS]
    assert sorted(stated) == sorted((name, most) for name, (most, _) in ROWS.items())


@pytest.mark.once
def test_the_page_has_every_flag_that_is_a_limit():
    usage = subprocess.check_output([find_server(), "--help"], text=True)
    flags = re.findall(r"(--[\w-]+) (?:MB|S|N) .*\((\d+)\)$", usage, re.M)
    rows = dict(re.findall(r"^\| (`--.*?) \| (.*?) \|", PAGE, re.M))
    assert len(flags) > 10
    for flag, default in flags:
        assert flag == "--port" or any(f"`{flag}`" in k and default in v for k, v in rows.items())


def cap(owner):
    """Hold the server's heap, and its importer's, to much less than the limits allow."""
    resource.prlimit(owner.pid, resource.RLIMIT_DATA, (400 << 20, 400 << 20))
    return owner


@pytest.fixture(scope="module")
def capped(environment):
    flags = {"memory_mb": 2048, "cache_dir": "none", "unrealcv_port": 0}
    with lenscast.launch(workers=1, timeout=120, **flags) as owner:
        owner.world("default")
        yield cap(owner)
    assert exit_status(owner) == 0


@pytest.mark.once
@pytest.mark.parametrize("name", CASES)
def test_passing_a_fixed_limit_is_refused_in_its_name(capped, name):
    most, code = ROWS[name]
    with Probe(capped) as probe:
        error = CASES[name](probe, most + 1)["error"]
        assert error["code"] == code
        assert re.search(rf"\b{SPELLINGS.get(name, most)}\b", error["message"]), error
        assert probe.spawn("after", shape="box")["result"]


@pytest.mark.once
def test_json_that_would_swell_beyond_the_memory_is_refused_unread(launch):
    objects = b",".join(b'"%d":{}' % number for number in range(600_000))
    with Probe(cap(launch(memory_mb=128))) as probe:
        for values in (b"{%b}" % objects, b"[%b0]" % (b"0," * 6_000_000)):
            params = b'{"world":%d,"objects":%b}' % (probe.world, values)
            reply = probe.header(b'{"id":7,"method":"world.update","params":%b}' % params)
            assert (reply["id"], reply["error"]["code"]) == (7, "limit_exceeded")
            assert "--memory-mb" in reply["error"]["message"]
        assert probe.load(objects=named(40_000, {"shape": "box"}))["result"]["objects"] == 40_000
        probe.load()
        assert probe.call("stats")["memory_mb"] < 1
