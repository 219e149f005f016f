"""Pixels through shared memory: the same bytes as through the socket, and as safe."""

import asyncio
import mmap
import os
import random
import socket
import threading
from contextlib import contextmanager, suppress

import numpy as np
import pytest

import lenscast
from lenscast._transport.shared_buffers import SharedBuffers
from support import (
    ALL_PASSES,
    SQUARE,
    SQUARE_AND_WALL,
    assert_same_pixels,
    eventually,
    frozen_workers,
    session_stats,
    worker_pids,
)
from support.raw_client import RawClient, frame, read_frame

# It sees the square in columns 54-73 and rows 38-57.
SMALL = lenscast.Camera(128, 96, K=[[100, 0, 63.5], [0, 100, 47.5], [0, 0, 1]])
DEPTH_BYTES = 128 * 96 * 4


def depth_with_wall_at(z):
    depth = np.full((96, 128), z, np.float32)
    depth[38:58, 54:74] = 2
    return depth


def assert_wall_at(depth, z):
    assert np.allclose(np.reshape(depth, (96, 128)), depth_with_wall_at(z))


@pytest.fixture
def borrowed(monkeypatch):
    """The shapes of the arrays that have come through shared memory."""
    shapes, take = [], SharedBuffers.take
    monkeypatch.setattr(
        SharedBuffers, "take", lambda *a: (shapes.extend(p["shape"] for p in a[1]), take(*a))[1]
    )
    return shapes


class Sharer(RawClient):
    """A raw client with the square and the wall, and its memory mapped as the protocol says."""

    def __init__(self, address, accept=True):
        super().__init__(address)
        self.world = self.open_world(SQUARE_AND_WALL)
        self.offer = self.call("memory.share")
        self.memory_file = open("/proc/{pid}/fd/{fd}".format(**self.offer), "r+b")  # noqa: SIM115
        self.memory = mmap.mmap(self.memory_file.fileno(), 0)
        self.set_unread(int(accept))

    def set_unread(self, loan):
        self.memory[:8] = loan.to_bytes(8, "little")

    def capture(self, wall):
        """The loan, or None, and a view of the depth."""
        self.call("world.update", world=self.world, objects={"wall": {"position": (0, 0, wall)}})
        reply = self.ask("capture", world=self.world, cameras=[SMALL.to_dict()], passes=["depth"])
        if loan := reply["result"].get("loan"):
            offset = reply["result"]["frames"][0]["passes"]["depth"]["offset"]
            return loan, np.ndarray((96, 128), "<f4", self.memory, offset)
        return None, np.frombuffer(reply["attachments"][0], "<f4")

    def resident_bytes(self):
        return os.fstat(self.memory_file.fileno()).st_blocks * 512

    def __exit__(self, *exception):
        self.close()
        self.memory_file.close()


def every_kind_of_capture(client):
    worlds = [client.world(), client.world()]
    for world in worlds:
        world.load(SQUARE_AND_WALL)
    odd = lenscast.Camera(101, 67, eye=(1, 0, 0), target=(0, 0, 3))
    world, passes = worlds[0], (*ALL_PASSES, "normal", "semantic")
    with world.stream(SMALL, passes, fps=2) as stream:
        frames = [stream.get(), *world.capture([SMALL, odd], passes)]
    frames += world.capture_many([odd, SMALL], passes)
    frames.append(world.step(time=1, cameras=SMALL, passes=passes))
    return [*frames, client.step(worlds, cameras=[odd, odd], passes=passes)]


def test_both_transports_give_the_same_bytes(server, client, borrowed):
    with lenscast.connect(*server.address, shared_memory=False) as plain:
        assert (client.shared_memory, plain.shared_memory) == (True, False)
        expected = every_kind_of_capture(plain)
    assert borrowed == []
    frames = every_kind_of_capture(client)
    assert len(borrowed) >= sum(map(len, frames))
    assert_wall_at(frames[0]["depth"], 4)
    assert frames[0].mask("square").sum() == 400
    for got, wanted in zip(frames, expected):
        assert_same_pixels(wanted, got)
        for name, array in got.items():
            assert (array.dtype, array.shape) == (wanted[name].dtype, wanted[name].shape)
            assert array.flags.writeable and array.flags.c_contiguous


@pytest.mark.once
def test_the_asyncio_client_shares_too(server, borrowed):
    async def capture():
        async with lenscast.aio.connect(*server.address) as client:
            world = await client.world()
            await world.load(SQUARE_AND_WALL)
            return await world.capture(SMALL, "depth")

    assert_wall_at(asyncio.run(capture())["depth"], 4)
    assert borrowed == [[96, 128]]


def test_arrays_outlast_reuse_a_fork_and_the_server(launch, borrowed):
    client = launch(session_reply_mb=1)  # Room for ten frames.
    world = client.world()
    world.load(SQUARE_AND_WALL)

    def cameras():
        for step in range(40):
            world.update({"wall": {"position": (0, 0, 3 + step / 10)}})
            yield SMALL

    first = world.capture(SMALL, "depth")["depth"]
    if (child := os.fork()) == 0:
        first[:] = 0
        with open("/proc/self/maps") as maps:
            os._exit("memfd:lenscast-" in maps.read())
    assert os.waitpid(child, 0)[1] == 0
    depths = [frame["depth"] for frame in world.capture_many(cameras(), "depth")]
    client.close()
    assert len(borrowed) == 41
    assert_wall_at(first, 4)
    for step, depth in enumerate(depths):
        assert_wall_at(depth, 3 + step / 10)


def large_depth(world, wall):
    """The wall alone, in 768 KiB."""
    world.update({"wall": {"position": (0, 0, wall)}, "square": {"visible": False}})
    return world.capture(lenscast.Camera(512, 384), "depth")["depth"]


def mappings():
    with open("/proc/self/maps") as maps:
        return maps.read().count("memfd:lenscast-")


@pytest.mark.parametrize(("megabytes", "most_kept"), [(10, 3), (256, 15)])
def test_large_arrays_are_not_copied_and_last_as_long_as_any_view(launch, megabytes, most_kept):
    client, pick = launch(session_reply_mb=megabytes), random.Random(0)
    world = client.world()
    world.load(SQUARE_AND_WALL)
    held = {wall / 8: large_depth(world, wall / 8) for wall in range(20, 40)}
    assert sum(not depth.flags.owndata for depth in held.values()) == most_kept
    for step in range(60):
        del held[pick.choice(list(held))]
        wall = 5 + step / 8
        held[wall] = pick.choice([np.asarray, np.ravel, memoryview])(large_depth(world, wall)[9:])
        if step % 3 == 0:
            held[-wall] = held.pop(wall)
            np.asarray(held[-wall])[...] = -wall
    assert all(np.allclose(depth, wall) for wall, depth in held.items())
    held.clear()
    assert not large_depth(world, 3).flags.owndata


def test_a_kept_array_is_each_side_s_own_after_a_fork(world):
    world.load(SQUARE_AND_WALL)
    dropped, changed, kept = (large_depth(world, wall) for wall in (3, 4, 5))
    assert not kept.flags.owndata
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.read(reader, 1)
            same = np.allclose(dropped, 3) and np.allclose(changed, 4) and np.allclose(kept, 5)
            kept[:] = 0
            del kept
            os._exit(not same or mappings() > 0)
        finally:
            os._exit(2)
    del dropped
    changed[:] = 0
    large_depth(world, 6)
    os.write(writer, b".")
    assert os.waitpid(child, 0)[1] == 0
    os.close(reader), os.close(writer)
    later = [large_depth(world, 7) for _ in range(3)]
    assert np.allclose(kept, 5) and np.allclose(later, 7) and not later[0].flags.owndata


def test_a_kept_array_outlasts_the_server_and_holds_no_descriptor(launch):
    client = launch()
    world = client.world()
    world.load(SQUARE_AND_WALL)
    depth = large_depth(world, 3)
    client.close()
    assert np.allclose(depth, 3) and not depth.flags.owndata
    assert not any("memfd:lenscast-" in os.path.realpath(fd) for fd in os.scandir("/proc/self/fd"))
    before = mappings()
    del depth
    assert mappings() == before - 1


def test_nothing_more_is_kept_once_half_of_all_shared_memory_is_lent(launch):
    owner = launch(reply_mb=8)
    with lenscast.connect(*owner.address) as other:
        worlds = [owner.world(), other.world()]
        for world in worlds:
            world.load(SQUARE_AND_WALL)
        depths = [large_depth(world, 3) for world in worlds * 2]
    assert [depth.flags.owndata for depth in depths] == [False, False, True, True]


def test_a_client_that_keeps_its_loans_gets_the_socket_and_harms_nobody(launch):
    owner = launch(session_reply_mb=1)
    with Sharer(owner.address) as miser, Sharer(owner.address) as other:
        got = [miser.capture(3 + step / 10) for step in range(13)]
        assert [loan for loan, _ in got] == [*range(1, 11), None, None, None]
        assert other.capture(5)[0] == 1
        miser.set_unread(3)
        assert [miser.capture(6)[0] for _ in range(3)] == [11, 12, None]

        # Not even the end of the session takes away what is yet to be read.
        miser.close()
        eventually(lambda: session_stats(owner, miser.session) is None)
        for step in range(2, 13):
            assert_wall_at(got[step][1], 3 + step / 10)


def test_all_sessions_together_borrow_at_most_half_of_the_reply_memory(launch):
    owner = launch(reply_mb=1)
    with Sharer(owner.address) as miser, Sharer(owner.address) as other:
        assert [miser.capture(4)[0] for _ in range(11)][-2:] == [10, None]
        loan, depth = other.capture(5)
        assert loan is None
        assert_wall_at(depth, 5)
        miser.close()
        eventually(lambda: other.capture(5)[0])


def test_a_session_has_memory_of_its_own_which_it_cannot_resize(server, world):
    world.spawn("square", **SQUARE)
    with Sharer(server.address) as earlier:
        earlier.set_unread(earlier.capture(5)[0] + 1)
        assert earlier.resident_bytes() > DEPTH_BYTES
        earlier.close()
        eventually(lambda: earlier.resident_bytes() < DEPTH_BYTES)
    with Sharer(server.address) as raw:  # Most likely with the same descriptor.
        world.capture(SMALL)
        assert not any(raw.memory[8 : 4 * DEPTH_BYTES])
        assert raw.refusal("memory.share") == "invalid_argument"
        for size in (0, 2 * len(raw.memory)):
            with pytest.raises(PermissionError):
                raw.memory_file.truncate(size)
        for word in (2**64 - 1, 1, 7, 2**63):
            raw.memory[: 4 * DEPTH_BYTES] = b"\xff" * (4 * DEPTH_BYTES)
            raw.set_unread(word)
            assert_wall_at(raw.capture(6)[1], 6)


def test_an_offer_that_is_not_taken_up_changes_nothing(server):
    with Sharer(server.address, accept=False) as raw:
        loan, depth = raw.capture(5)
    assert loan is None
    assert_wall_at(depth, 5)


def test_a_new_worker_finishes_a_shared_capture(launch, borrowed):
    client = launch()
    world = client.world()
    world.load(SQUARE_AND_WALL)

    def cameras():
        with frozen_workers(client):
            yield SMALL
            client.ping()
            os.kill(worker_pids(client)[0], 9)

    (only,) = world.capture_many(cameras(), "depth")
    assert_wall_at(only["depth"], 4)
    assert len(borrowed) == 1


@contextmanager
def tunnel(address, change):
    """Relays one client's requests in turn, and changes the offer as another machine would seem."""

    def relay():
        with listener.accept()[0] as near, near.makefile("rb") as file, suppress(OSError):
            with RawClient(address, hello=False) as far:
                while asked := read_frame(file):
                    attachments = asked.pop("attachments")
                    far.send(frame(asked, *attachments))
                    reply = far.read()
                    if asked["method"] == "memory.share":
                        reply["result"].update(change)
                    attachments = reply.pop("attachments")
                    near.sendall(frame(reply, *attachments))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=relay, daemon=True)
        thread.start()
        yield listener.getsockname()
        thread.join()


@pytest.mark.once
@pytest.mark.parametrize("fault", ["no such process", "another server", "a user's file"])
def test_a_server_that_only_seems_near_is_read_through_the_socket(server, tmp_path, fault):
    (tmp_path / "notes").write_bytes(bytes(64))
    with open(tmp_path / "notes", "r+b") as notes:
        change = {
            "no such process": {"pid": 2**30},
            "another server": {"key": "0" * 32},
            "a user's file": {"pid": os.getpid(), "fd": notes.fileno()},
        }[fault]
        with tunnel(server.address, change) as address, lenscast.connect(*address) as client:
            assert not client.shared_memory
            world = client.world()
            world.load(SQUARE_AND_WALL)
            assert_wall_at(world.capture(SMALL, "depth")["depth"], 4)
        assert notes.read() == bytes(64)
