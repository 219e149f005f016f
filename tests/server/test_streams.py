"""Frames pushed at a rate."""

import itertools

import numpy as np
import pytest

from lenscast import Camera
from support import (
    ALL_PASSES,
    CAMERA,
    DEMO,
    SQUARE,
    SQUARE_AND_WALL,
    TINY,
    WALL,
    assert_same_pixels,
    eventually,
    pinhole,
    raises,
    rectangle,
    session_stats,
)
from support.raw_client import RawClient

pytestmark = pytest.mark.threads


def own_streams(client):
    return session_stats(client, client.session)["streams"]


@pytest.mark.parametrize("options", [{}, {"compression": "zstd"}, {"encoding": "png"}], ids=str)
def test_a_fixed_stream_gives_the_frames_that_a_capture_would(world, options):
    world.load(DEMO)
    camera = Camera(96, 64, eye=(0, -1.2, 0.6), target=(0, 0, 0.1))
    exact = world.capture(camera, ALL_PASSES, **options)
    with world.stream(camera, ALL_PASSES, fps=3, **options) as stream:  # TSan's worker is slow.
        frames = list(itertools.islice(stream, 3))
    assert frames[0].sequence < frames[1].sequence < frames[2].sequence
    for frame in frames:
        assert (frame.tier, frame.camera, frame.ids) == (None, exact.camera, exact.ids)
        assert_same_pixels(exact, frame)
    assert list(stream) == []


def test_a_slow_reader_gets_the_newest_frame_and_a_count_of_the_rest(world):
    with world.stream(TINY, fps=50) as stream:
        first = next(stream)
        for step in range(3):
            world.spawn(f"wall{step}", **{**WALL, "position": (0, 0, 4 - step)})
            received = stream._inbox.newest[0]
            eventually(lambda: stream._inbox.newest[0] >= received + 4)  # noqa: B023
        newest = next(stream)
    assert newest.mask("wall2").all()
    assert newest.ids == {"wall0": 1, "wall1": 2, "wall2": 3}
    assert newest.dropped - first.dropped >= 11


def test_the_server_builds_no_backlog_for_a_client_that_does_not_acknowledge(server, world):
    with RawClient(server.address) as raw:
        keys = {"world": raw.open_world(), "camera": TINY.to_dict(), "fps": 50, "window": 2}
        stream = raw.call("stream.open", **keys)["stream"]
        assert [raw.read()["result"]["sequence"] for _ in range(2)] == [0, 1]
        with world.stream(TINY, fps=50) as clock:
            list(itertools.islice(clock, 12))
        assert raw.call("ping") == {}  # No third frame came before this reply.
        assert raw.call("stream.ack", stream=stream) == {}
        assert raw.read()["result"]["dropped"] >= 5


def test_update_moves_the_camera_and_a_named_one_is_followed(world):
    def sees_square_at(stream, left):
        expected = rectangle(left, left + 99)
        return any(np.array_equal(f.mask("square"), expected) for f in itertools.islice(stream, 20))

    world.spawn("square", **SQUARE)
    with world.stream(CAMERA, "instance", fps=5) as stream:
        assert sees_square_at(stream, 270)
        stream.update(pinhole(position=(0.1, 0, 0)))
        assert sees_square_at(stream, 245)
        world.add_camera("hand", CAMERA)
        stream.update("hand")
        world.add_camera("hand", pinhole(position=(-0.1, 0, 0)))
        assert sees_square_at(stream, 295)
        with raises("invalid_argument", "size"):
            stream.update(TINY)


def test_captures_and_several_streams_share_a_connection(world):
    world.load(SQUARE_AND_WALL)
    with world.stream(TINY, fps=30) as small, world.stream(Camera(20, 10), fps=30) as wide:
        for _, one, other in zip(range(5), small, wide):
            assert (one["rgb"].shape, other["rgb"].shape) == ((12, 16, 3), (10, 20, 3))
            assert np.array_equal(world.capture(CAMERA).mask("square"), rectangle())


def test_a_stream_ends_with_its_world_or_its_camera(client):
    for remove in (lambda world: world.delete(), lambda world: world.remove_camera("eye")):
        world = client.world()
        world.add_camera("eye", TINY)
        with world.stream("eye") as stream, raises("not_found"):
            next(stream)
            remove(world)
            list(stream)
        assert own_streams(client) == 0


def test_a_forgotten_stream_closes_itself(client, world):
    for _ in world.stream(TINY):
        assert own_streams(client) == 1
        break
    eventually(lambda: own_streams(client) == 0)


def test_waiting_for_a_frame_can_time_out(world):
    with world.stream(TINY, fps=0.01) as stream:
        assert stream.get().sequence == 0
        with raises("timeout", "no frame"):
            stream.get(timeout=0.05)


def test_a_fixed_stream_that_cannot_keep_its_rate_is_refused(client, world):
    with raises("budget_exceeded"):
        world.stream(Camera(4096, 4096), fps=1000)
    assert own_streams(client) == 0


@pytest.mark.parametrize("wrong", [{"fps": 0}, {"priority": 2}, {"window": 99}, {"covrage": 1}])
def test_a_wrong_option_is_refused(world, wrong):
    with raises("invalid_argument", next(iter(wrong))):
        world.stream(TINY, **wrong)
