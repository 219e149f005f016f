"""A session that runs into a limit carries on, and so does the server."""

import pytest

from lenscast import Camera
from support import CAMERA, TINY, bulky_mesh, eventually, frozen_workers, raises
from support.raw_client import RawClient, request

pytestmark = pytest.mark.threads


@pytest.mark.parametrize("limit", ["session_reply_mb", "reply_mb"])
def test_streams_do_not_keep_a_large_capture_from_starting(launch, limit):
    client = launch(**{limit: 2})
    world = client.world()
    streams = [world.stream(Camera(320, 240), fps=0.01) for _ in range(4)]
    for stream in streams:
        stream.get()
    assert world.capture(CAMERA).camera == CAMERA
    eventually(lambda: client.stats()["reply_mb"] < 0.1)


def test_edits_that_cannot_fail_do_not_run_the_server_out_of_memory(launch):
    client = launch(memory_mb=16)
    boxes = [{"name": str(i), "shape": "box", "visible": False} for i in range(8000)]
    with RawClient(client.address) as raw:
        world = raw.open_world({"objects": boxes})
        with frozen_workers(client):
            for number in range(40):
                raw.send_captures([number], world, TINY)
                raw.send(request(None, "annotation.deannotate", world=world))
            raw.send(request(40, "budget.configure", cap="low"))
            eventually(lambda: client.budget()["cap"] == "low")
            assert client.stats()["memory_mb"] < 32
        assert set(raw.outcomes(41).values()) == {"ok", "limit_exceeded"}


def test_a_request_too_large_for_the_memory_left_fails_alone(launch):
    world = launch(session_memory_mb=2).world()
    world.spawn("box", shape="box")
    with raises("limit_exceeded", "--session-memory-mb"):
        world.spawn("soup", mesh=bulky_mesh(1, 100_000))
    with raises("limit_exceeded", "--session-memory-mb"):
        world.load({"objects": [{"name": f"{i:200}", "shape": "box"} for i in range(20_000)]})
    assert list(world.objects()) == ["box"]


def test_a_deadline_holds_behind_a_full_queue(launch):
    client = launch(queue_length=1)
    with RawClient(client.address) as raw:
        world = raw.open_world()
        with frozen_workers(client):
            raw.send_captures([1], world, TINY)
            raw.send_captures([2], world, TINY, deadline_s=0.05)
            assert raw.outcomes(1) == {2: "deadline_exceeded"}
        assert raw.outcomes(1) == {1: "ok"}
