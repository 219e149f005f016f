"""The journal, the listener that refreshes scatters from it, and streams that wait for changes."""

import threading

import numpy as np
import pytest

import lenscast
from lenscast import Camera
from oracle.heightfield import LAYERS, Field, field_of, hills
from support import assert_same_pixels, eventually, raises
from support.raw_client import RawClient, request

KINDS = {"runtime": {"radius": 500}, "partitioned": {"cell_size": 8}, "whole": {}}
BALLS = {"shape": "sphere", "density": 0.25, "label": "ball"}
# It sees from -5.8 to 5.8 in x, of ground at a height of 0.
ABOVE = Camera(32, 24, fov_x_deg=60, eye=(0, 0, 10), target=(0, 0, 0))
PLAIN = Field(np.zeros((257, 257)), (64, 64))


@pytest.fixture
def still(world):
    """A flat world whose listener ticks only when it is told to."""
    world.configure_refresh(paused=True)
    PLAIN.add_to(world)
    return world


def counters(world):
    stats = world.stats()
    return stats["refreshes"], stats["cells_refreshed"], *map(stats["refresh_calls"].get, KINDS)


def refreshes(world, seconds=0):
    world.tick(seconds)
    return world.stats()["refreshes"]


def holds(box, low, high):
    return np.all(np.less_equal(box[0], low)) and np.all(np.greater_equal(box[1], high))


def test_entries_say_what_changed_where_and_why(still):
    reader, idle = still.journal(), still.journal()
    assert reader.read() == ([], False)
    revisions = [
        still.sculpt("ground", (10, -5), 2, 3),
        still.paint("ground", (0, 0), 1, "rock"),
        still.spawn("crate", shape="box", position=(1, 2, 3)) and still.stats()["revision"],
        still.update({"crate": {"position": (5, 2, 3)}}),
        still.remove("crate"),
        still.configure(background=(0, 0, 0)),
        still.add_camera("front", ABOVE),
        still.set_annotation_color("ground", (1, 2, 3)) and still.stats()["revision"],
    ]
    with raises("not_found"):
        still.paint("ground", (0, 0), 1, "mud")
    entries, reset = reader.read()
    assert not reset
    assert [entry.revision for entry in entries] == revisions
    assert [entry.changed for entry in entries] == [{"height"}, {"paint"}, *[{"objects"}] * 6]
    assert [entry.terrain for entry in entries] == [1, 1, *[None] * 6]
    assert {entry.cause for entry in entries} == {"edit"}
    sculpt, paint, spawn, move, remove, setting = (entry.box for entry in entries[:6])
    assert holds(sculpt, (8, -7, 0), (12, -3, 3))
    assert holds(((7, -8, -1), (13, -2, 4)), *sculpt)
    assert holds(paint, (-1.25, -1.25, 0), (1.25, 1.25, 0))
    np.testing.assert_allclose(spawn, [(0.5, 1.5, 2.5), (1.5, 2.5, 3.5)])
    np.testing.assert_allclose(move, [(0.5, 1.5, 2.5), (5.5, 2.5, 3.5)])
    np.testing.assert_allclose(remove, [(4.5, 1.5, 2.5), (5.5, 2.5, 3.5)])
    assert setting is None
    assert reader.read() == ([], False)
    assert idle.read() == (entries, False)


def test_streaming_is_logged_and_moves_no_revision(world):
    PLAIN.add_to(world)
    world.add_terrain("other", np.zeros((2, 2)), (1, 1), position=(99, 0, 0))
    world.add_scatter("balls", "ground", **BALLS)
    assert world.stats()["edit_revision"] == world.terrain("ground").edit_revision == 0
    edited, reader = world.sculpt("ground", (0, 0), 1, 1), world.journal()
    with world.stroke("ground"):
        painted = world.paint("other", (99, 0), 1, "ground")
    last = world.configure(time=1)
    world.feed({"changed": ["height"]})
    assert world.capture(ABOVE).revision == last
    streamed = [entry for entry in reader.read().entries if entry.cause == "streaming"]
    assert {entry.changed for entry in streamed} == {
        frozenset({"objects"}),
        frozenset({"residency"}),
    }
    assert holds(streamed[-1].box, (-5, -4, 0), (5, 4, 0))
    stats = world.stats()
    assert (stats["revision"], stats["edit_revision"], stats["tiles_streamed"]) == (
        last,
        painted,
        4,
    )
    assert [world.terrain(name).edit_revision for name in ("ground", "other")] == [edited, painted]
    world.load({})
    assert world.stats()["edit_revision"] == 0


def test_a_load_or_falling_behind_is_a_reset(still):
    def after(count):
        revisions = [still.configure(time=step) for step in range(count)]
        entries, reset = reader.read()
        assert [entry.revision for entry in entries] == revisions[-len(entries) :]
        return len(entries), reset

    reader = still.journal()
    assert [after(1024), after(1025), after(1)] == [(1024, False), (1024, True), (1, False)]
    still.configure_refresh(journal_capacity=3)
    assert [after(3), after(4), after(2)] == [(3, False), (3, True), (2, False)]
    revision = still.load({})
    entries, reset = reader.read()
    assert reset
    assert [(entry.revision, entry.cause, entry.box) for entry in entries] == [
        (revision, "load", None)
    ]
    assert after(1) == (1, False)


def test_a_stroke_joins_edits_until_it_ends_or_is_idle(still):
    def edit(wait=0):
        still.tick(wait)
        still.sculpt("ground", (0, 0), 1, 0.1)

    reader = still.journal()
    edit(), edit()
    with still.stroke("ground"):
        edit(), edit(9), edit(9), edit(11), edit()
    with still.stroke("ground"):
        edit(), still.paint("ground", (0, 0), 1, "rock")
    edit()
    strokes = [entry.stroke for entry in reader.read().entries]
    assert (np.diff(strokes) > 0).tolist() == [1, 1, 0, 0, 1, 1, 1, 0, 1]


def test_which_entries_reach_which_scatters(still):
    still.add_terrain("other", np.zeros((2, 2)), (64, 64))
    still.add_scatter("elsewhere", "other", **BALLS, on_paint=True, cell_size=8)
    still.add_scatter("out", "ground", **BALLS, refresh=False, on_paint=True)
    still.add_scatter("plain", "ground", **BALLS)
    still.add_scatter("deaf", "ground", **BALLS, layers=["soil"], on_paint=False)
    still.add_scatter("layered", "ground", **BALLS, layers=["soil"], radius=9)
    still.add_scatter("asked", "ground", **BALLS, on_paint=True, radius=9)

    def calls(**entry):
        before = counters(still)
        still.feed(entry)
        assert counters(still) == before
        still.tick()
        return np.subtract(counters(still), before)[2:].tolist()

    assert calls(changed=["height", "paint"], cause="streaming") == [0, 0, 0]
    assert calls(changed=["residency"]) == calls(changed=["objects"]) == [0, 0, 0]
    assert calls(changed=["paint"], terrain=1) == [2, 0, 0]
    assert calls(changed=["height"], terrain=1) == [2, 0, 2]
    assert calls(changed=["height", "residency"], terrain=2) == [0, 1, 0]
    assert calls(changed=["height"]) == calls(changed=["objects"], cause="load") == [2, 1, 2]
    reader = still.journal()
    still.paint("ground", (0, 0), 1, "rock")
    still.settle()
    entry = reader.read().entries[0]
    assert calls(**entry.to_dict()) == [2, 0, 0]
    still.feed(entry)
    assert refreshes(still) == 23


def test_changes_merge_and_only_the_cells_under_the_grown_box_are_redone(still):
    def cells(*centres, **keys):
        still.add_scatter("balls", "ground", **BALLS, **keys)
        before = counters(still)
        for centre in centres:
            still.sculpt("ground", centre, 1, 1)
        revision = still.stats()["revision"]
        still.settle()
        assert still.stats()["revision"] == revision
        still.remove("balls")
        return np.subtract(counters(still), before)[:2].tolist()

    assert cells((4, 4), cell_size=8) == [1, 1]
    assert cells((8, 4), cell_size=8) == [1, 2]
    assert cells((4, 4), (20, 12), cell_size=8) == [1, 6]
    assert cells((4, 4), cell_size=8, margin=3) == [1, 9]
    assert cells((4, 4), cell_size=8, region=(8, 0, 24, 8)) == [0, 0]
    assert cells((4, 4), cell_size=8, region=(8, 0, 24, 8), margin=3) == [1, 1]
    still.configure_refresh(journal_capacity=1)
    assert cells((4, 4), (4, 4), cell_size=8) == [1, 64]


def test_the_throttle_and_the_stroke_go_by_the_listeners_clock(still):
    still.add_scatter("slow", "ground", **BALLS, throttle_s=2)
    start = still.stats()["refresh_clock"]
    still.sculpt("ground", (0, 0), 1, 1)
    assert [refreshes(still, 1.5), refreshes(still, 0.6), refreshes(still, 1)] == [0, 1, 1]
    still.sculpt("ground", (0, 0), 1, 1)
    assert [refreshes(still, 0.9), refreshes(still, 0.2), refreshes(still, 5)] == [1, 2, 2]
    assert still.stats()["refresh_clock"] == pytest.approx(start + 9.2)
    still.remove("slow")
    still.add_scatter("patient", "ground", **BALLS, after_stroke=True)
    with still.stroke("ground"):
        still.sculpt("ground", (0, 0), 1, 1)
        assert refreshes(still, 5) == 2
    assert refreshes(still) == 3
    with still.stroke("ground"):
        still.sculpt("ground", (0, 0), 1, 1)
        assert [refreshes(still, 9), refreshes(still, 2)] == [3, 4]


def test_what_starts_all_that_is_owed(still):
    still.add_scatter("balls", "ground", **BALLS, throttle_s=100)
    calls = (
        still.settle,
        still.hold,
        lambda: still.capture(ABOVE),
        lambda: still.instances("balls"),
    )
    for count, call in enumerate(calls):
        still.sculpt("ground", (0, 0), 3, 1)
        with still.stream(ABOVE, "depth", fps=1) as stream:
            stream.get()
        assert refreshes(still) == count
        call(), call()
        assert refreshes(still) == count + 1
    assert still.stats()["generation_s"] > 0


@pytest.mark.threads
def test_holding_waits_so_that_generations_cannot_pile_up(still):
    still.add_scatter("balls", "ground", shape="sphere", density=20)
    still.settle()
    for _ in range(3):
        before = still.stats()["generation_s"]
        still.sculpt("ground", (0, 0), 3, 1)
        with still.hold():
            assert still.stats()["generation_s"] > before


@pytest.mark.threads
def test_the_listener_ticks_by_itself(still):
    still.add_scatter("balls", "ground", **BALLS, throttle_s=0.05)
    still.sculpt("ground", (0, 0), 3, 1)
    start = still.stats()["refresh_clock"]
    still.configure_refresh(paused=False)
    eventually(lambda: still.stats()["refreshes"] == 1)
    still.sculpt("ground", (0, 0), 3, 1)
    eventually(lambda: still.stats()["refreshes"] == 2)
    assert still.stats()["refresh_clock"] >= start + 0.099


def random_rule(random, kind):
    options = {
        "slope_deg": (0, random.uniform(10, 40)),
        "height": (-1, 1.5),
        "layers": ["soil", "rock"],
        "margin": random.uniform(0, 3),
        "throttle_s": random.uniform(0, 3),
        "after_stroke": True,
        "region": (-20.3, -9, 11, 40),
        "spacing": 0.2,
    }
    rule = {key: value for key, value in options.items() if random.random() < 0.5}
    rule.update(KINDS[kind], shape="box", size=(0.2, 0.2, 1), density=random.uniform(0.5, 6))
    if kind == "partitioned":
        rule["cell_size"] = random.uniform(0.2, 6)
    return {**rule, "seed": random.integers(99)}


@pytest.mark.threads
@pytest.mark.parametrize("capacity", [1024, 2])
@pytest.mark.parametrize("seed", range(4))
def test_any_edits_leave_scatters_as_generating_afresh_would(world, client, seed, capacity):
    random = np.random.default_rng(seed)
    kinds = [*KINDS, "partitioned", "partitioned"]
    rules = {f"{kind}{index}": random_rule(random, kind) for index, kind in enumerate(kinds)}
    world.configure_refresh(paused=seed % 2 == 0, journal_capacity=capacity)
    hills([(140, 131), (20, 17)][seed // 2], seed=seed).add_to(world)
    for name, rule in rules.items():
        world.add_scatter(name, "ground", **rule)
    reader, camera = world.journal(), Camera(48, 36, eye=(0, -9, 6), target=(0, -3, 0), far=12)

    def edit():
        disc = ("ground", random.uniform(-21, 21, 2), random.uniform(0.2, 5))
        mode = random.choice(["raise", "lower", "smooth", "flatten", "paint", "paint"])
        if mode == "paint":
            world.paint(*disc, random.choice(LAYERS)["name"])
        else:
            world.sculpt(*disc, random.random(), mode, random.choice([0, 1]))

    def stroke():
        with world.stroke("ground"):
            edit(), world.tick(1), edit()

    steps = [edit, edit, edit, stroke, world.settle, lambda: world.tick(random.random())]
    held = []
    for index in range(60):
        random.choice(steps)()
        if index == 30:
            held = [world.hold(), world.capture(camera)]
    assert reader.read().reset == (capacity == 2)
    field_of(world).add_to(afresh := client.world())
    for name, rule in rules.items():
        afresh.add_scatter(name, "ground", **rule)
        near = (0, 0, 0) if "radius" in rule else None
        ours, theirs = (each.instances(name, near) for each in (world, afresh))
        assert len(ours) > 20
        assert np.array_equal(ours.ids, theirs.ids), name
        assert np.array_equal(ours.positions, theirs.positions), name
    assert_same_pixels(world.capture(camera), afresh.capture(camera))
    assert_same_pixels(world.capture(camera, at=held[0]), held[1])


@pytest.mark.threads
def test_a_capture_pins_its_revision_while_another_client_edits(server, client):
    world = client.world("pinned")
    world.add_terrain("ground", np.zeros((65, 65)), (64, 64))
    for kind, keys in KINDS.items():
        world.add_scatter(kind, "ground", shape="box", density=0.05, label="x", **keys)
    world.add_scatter("slow", "ground", shape="box", density=10, visible=False)
    first, stop = world.stats()["revision"], threading.Event()

    def keep_raising():
        with lenscast.connect(*server.address) as other:
            shared = other.world("pinned")
            while not stop.wait(0.001):
                shared.sculpt("ground", (0, 0), 99, 2**-12, hardness=1)

    (editor := threading.Thread(target=keep_raising)).start()
    try:
        eventually(lambda: world.stats()["revision"] > first)
        frames = [world.capture(ABOVE, object_info="amodal") for _ in range(12)]
    finally:
        stop.set()
        editor.join()
        world.delete()
    assert frames[-1].revision > frames[0].revision
    for frame in frames:
        depth = pytest.approx(10 - (frame.revision - first) * 2**-12, abs=1e-5)
        assert frame["depth"][frame.mask("ground")] == depth
        assert {name.partition("[")[0] for name in frame.objects} == {"ground", *KINDS}
        for name, truth in frame.objects.items():
            assert name == "ground" or truth.pose_in_camera[2, 3] == depth


@pytest.mark.threads
def test_a_world_or_its_client_may_go_while_a_generation_runs(launch):
    owner = launch()
    ground = {"name": "ground", "terrain": {"size": 200, "noise": {"samples": 130}}}
    weeds = {"name": "weeds", "shape": "box", "scatter": {"terrain": "ground", "density": 5}}
    camera = {**ABOVE.to_dict(), "far": 1}
    endings = [
        ("world.delete", {}),
        ("world.load", {"scene": {}}),
        ("world.remove", {"names": ["ground"]}),
        ("cancel", None),
        None,
    ]
    for ending in endings:
        with RawClient(owner.address) as raw:
            world = raw.open_world({"objects": [ground, weeds]})
            steps = [
                ("terrain.sculpt", {"name": "ground", "center": [0, 0], "radius": 9, "amount": 1}),
                ("capture", {"cameras": [camera], "passes": ["depth"]}),
                ("stream.open", {"camera": camera, "passes": ["depth"], "fps": 1}),
            ]
            raw.send(b"".join(request(n, m, world=world, **p) for n, (m, p) in enumerate(steps)))
            if ending is None:
                raw.send(request(9, "scatter.instances", world=world, name="weeds"))
                continue
            method, params = ending
            raw.send(
                request(3, method, **({"id": 1} if params is None else {"world": world, **params}))
            )
            replies = {}
            while len(replies) < 4:
                if "id" in (reply := raw.read()):
                    replies[reply["id"]] = reply.get("error", {}).get("code")
            assert replies[0] is replies[3] is None
            assert replies[1] in (None, "cancelled")
    eventually(lambda: (owner.stats()["sessions"], owner.stats()["worlds"]) == (1, 0))
    eventually(lambda: owner.stats()["memory_mb"] < 0.5)


def is_silent(stream):
    try:
        stream.get(0.15)
    except lenscast.RequestTimeoutError:
        return True
    return False


def test_a_stream_on_change_sends_only_what_it_can_see(still):
    still.spawn("crate", shape="box", position=(25, 0, 0))
    with still.stream(ABOVE, "depth", fps=20, on_change=True) as stream:
        assert stream.get().sequence == 0
        still.sculpt("ground", (20, 20), 3, 1)
        still.update({"crate": {"position": (25, 3, 0)}})
        still.capture(Camera(8, 6, eye=(0, 0, 90), target=(0, 0, 0)))
        assert is_silent(stream)
        changes = [
            lambda: still.sculpt("ground", (5, 0), 3, 1),
            lambda: still.update({"crate": {"position": (0, 0, 1)}}),
            lambda: still.update({"crate": {"position": (25, 0, 1)}}),
            lambda: still.update({"crate": {"size": (60, 1, 1)}}),
            lambda: still.remove("crate"),
            lambda: still.configure(background=(1, 0, 0)),
            lambda: still.remove("ground"),
            lambda: still.load({}),
        ]
        for count, change in enumerate(changes, 1):
            revision = change()
            frame = stream.get(60)
            assert (frame.revision, frame.sequence) == (revision, count)
        stream.update(Camera(32, 24, position=(1, 2, 3)))
        assert stream.get(60).camera.pose[:3, 3].tolist() == [1, 2, 3]
        assert is_silent(stream)


def test_a_stream_on_change_shows_the_refresh_and_shadows_from_afar(still):
    still.add_scatter("balls", "ground", **BALLS, cell_size=8, throttle_s=5)
    with still.stream(ABOVE, "depth", fps=20, on_change=True, object_info="visible") as stream:
        assert any(name.startswith("balls[") for name in stream.get().objects)
        revision = still.sculpt("ground", (0, 0), 4, 2)
        sunk = stream.get(60)
        still.tick(6)
        risen = stream.get(60)
        assert sunk.revision == risen.revision == revision
        assert (sunk["depth"] != risen["depth"]).any()
        assert_same_pixels(risen, still.capture(ABOVE, "depth"))
    with still.stream(ABOVE, "rgb", fps=10, on_change=True, quality="fast") as stream:
        stream.get()
        assert is_silent(stream)
        revision = still.sculpt("ground", (20, 20), 3, 9)
        assert stream.get(60).revision == revision


@pytest.mark.once
def test_a_quiet_stream_outlasts_the_clients_timeout(server, client):
    world = client.world("quiet")
    with lenscast.connect(*server.address) as hasty:
        with hasty.world("quiet").stream(ABOVE, "depth", fps=20, on_change=True) as stream:
            next(stream)
            hasty._connection.timeout = 0.01
            (later := threading.Timer(0.2, world.configure, kwargs={"time": 1})).start()
            assert next(stream).time == 1
        later.join()
    world.delete()


def test_bad_input_is_refused(still):
    for match, call in [
        ("journal_capacity", lambda: still.configure_refresh(journal_capacity=0)),
        ("journal_capacity", lambda: still.configure_refresh(journal_capacity=65537)),
        ("seconds", lambda: still.tick(-1)),
        ("changed", lambda: still.feed({})),
        ("changed", lambda: still.feed({"changed": ["weather"]})),
        ("cause", lambda: still.feed({"changed": ["height"], "cause": "rain"})),
        ("box", lambda: still.feed({"changed": ["height"], "box": [(0, 0, 0)]})),
        ("entry|object", lambda: still.feed(3)),
        ("cursor", lambda: still._call("journal.read", cursor=10**6)),
        ("on_change", lambda: still.stream(ABOVE, on_change="yes")),
    ]:
        with raises("invalid_argument", match):
            call()


@pytest.mark.parametrize("seed", range(3))
def test_a_scatter_that_ignores_painting_does_not_depend_on_the_ticks(client, seed):
    kinds = {"whole": {"region": (-9, -9, 9, 9)}, "cells": {"cell_size": 3}, "near": {"radius": 90}}

    def grown(settles, capacity):
        world, random = client.world(), np.random.default_rng(seed)
        world.configure_refresh(paused=True, journal_capacity=capacity)
        layers = [{"name": "soil"}, {"name": "rock"}]
        world.add_terrain("ground", np.zeros((200, 200)), (64, 64), layers=layers)
        for name, keys in kinds.items():
            world.add_scatter(name, "ground", **BALLS, layers=["soil"], on_paint=False, **keys)
        for settle in settles:
            centre = random.uniform(-30, 30, 2)
            if random.random() < 0.4:
                world.paint("ground", centre / 2, 9, random.choice(["rock", "rock", "soil"]))
            else:
                world.sculpt("ground", centre, 3, 1)
            world.configure(time=1), world.configure(time=2)
            if settle:
                world.settle()
        near = {"near": (0, 0, 0)}
        return [world.instances(name, near=near.get(name)).positions.tolist() for name in kinds]

    expected = grown([True] * 16, 1024)
    assert grown([False] * 16, 1024) == expected
    assert grown([False, False, False, True] * 4, 1) == expected
