"""The asyncio client."""

import asyncio
import functools
import gc
import inspect
import threading

import numpy as np
import pytest

import lenscast
from lenscast import aio
from support import (
    CAMERA,
    LARGE,
    SQUARE,
    SQUARE_AND_WALL,
    TINY,
    WALL,
    bulky_mesh,
    frozen_workers,
    is_running,
    raises,
    rectangle,
    session_stats,
    write_halves,
)
from support.proxy import Proxy

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("error")]


def in_a_loop(test):
    """Also fails if anything went wrong in a callback."""

    async def watched(keys):
        faults = []
        asyncio.get_running_loop().set_exception_handler(lambda _, fault: faults.append(fault))
        await test(**keys)
        assert faults == []

    return functools.wraps(test)(lambda **keys: asyncio.run(watched(keys)))


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


@pytest.mark.parametrize("name", sorted(set(aio.__all__) - {"connect", "launch"}))
def test_every_blocking_method_has_its_twin(name):
    blocking, twin = getattr(lenscast, name), getattr(aio, name)
    methods = {key for key in dir(blocking) if not key.startswith("_")}
    assert methods <= set(dir(twin))
    plain = {key for key in methods if inspect.isfunction(getattr(twin, key))}
    plain -= {key for key in plain if inspect.iscoroutinefunction(getattr(twin, key))}
    assert plain <= {"capture_many", "events", "stream", "stroke"}


@in_a_loop
async def test_a_world_is_filled_captured_saved_and_loaded(server, tmp_path):
    async with aio.connect(*server.address) as client:
        world, copy = await asyncio.gather(client.world(), client.world())
        halves = write_halves(tmp_path)
        (tmp_path / "blue.png").unlink()
        with pytest.warns(lenscast.ModelWarning, match="blue.png"):
            await world.spawn("card", model=halves, position=(0, 0, 2))
        with raises("name_taken"):
            await world.spawn("card", shape="box")
        with await world.hold() as state:
            await world.save(tmp_path / "saved.lenscast")
            await world.remove("card")
            then, now = [await world.capture(CAMERA, "depth", at=at) for at in (state, None)]
        await copy.load(tmp_path / "saved.lenscast")
        (loaded,) = await copy.capture([CAMERA], "instance")
    assert np.allclose(then["depth"], 2 * rectangle()) and not now["depth"].any()
    assert np.array_equal(loaded.mask("card"), rectangle())
    with raises("closed"):
        await world.objects()


@in_a_loop
async def test_tasks_get_their_own_replies_in_the_order_that_they_began(server):
    async with aio.connect(*server.address) as client:
        world = await client.world()
        await world.spawn("wall", **WALL)
        threads, calls = threading.active_count(), []
        for z in range(1, 101):
            calls += [world.update({"wall": {"position": (0, 0, z / 8)}}), world.capture(TINY)]
        frames = (await asyncio.gather(*calls))[1::2]
        assert threading.active_count() <= threads
    assert np.allclose([frame["depth"][6, 8] for frame in frames], np.arange(1, 101) / 8)


@in_a_loop
async def test_steps_of_one_world_and_of_many(server):
    poses = np.tile(np.eye(4), (2, 1, 1, 1))
    poses[:, 0, 2, 3] = 3, 5
    async with aio.connect(*server.address) as client:
        worlds = [await client.world() for _ in poses]
        for world in worlds:
            await world.spawn("wall", **WALL)
        frame = await worlds[0].step(["wall"], poses[1], time=2, cameras=TINY, passes="depth")
        batch = await client.step(worlds, ["wall"], poses, cameras=[TINY], passes="depth")
    assert frame.time == 2 and frame["depth"][6, 8] == pytest.approx(5)
    assert batch["depth"][:, 0, 6, 8] == pytest.approx([3, 5])


@in_a_loop
async def test_capture_many_takes_a_generator_that_edits_the_world(server):
    async def cameras():
        for z in range(1, 13):
            await world.update({"wall": {"position": (0, 0, z)}})
            yield TINY

    async with aio.connect(*server.address) as client:
        world = await client.world()
        await world.spawn("wall", **WALL)
        depths = [frame["depth"][6, 8] async for frame in world.capture_many(cameras(), "depth")]
        rigs = [len(frames) async for frames in world.capture_many([[TINY, TINY]], "depth")]
    assert depths == pytest.approx(range(1, 13)) and rigs == [2]


@in_a_loop
async def test_cancelling_and_timing_out_cancel_on_the_server(server):
    async def take_all():
        return [frame async for frame in world.capture_many([LARGE] * 9, "depth")]

    async def gather_all():
        await asyncio.gather(*(world.capture(LARGE, "depth") for _ in range(5)))

    def queued():
        return session_stats(server, client.session)["queue"]

    async with aio.connect(*server.address) as client:
        world = await client.world()
        with frozen_workers(server):
            for work in (gather_all(), take_all()):
                task = asyncio.ensure_future(work)
                await until(queued)
                task.cancel()
                with pytest.raises(asyncio.CancelledError):
                    await task
                await until(lambda: not queued())
            with raises("timeout"):
                await world.capture(LARGE, "depth", timeout=0.05)
            await until(lambda: not queued())
        assert (await world.capture(TINY, "depth"))["depth"].shape == (12, 16)


@in_a_loop
async def test_the_loop_runs_while_the_network_takes_nothing(server):
    with Proxy(server.address) as proxy:
        async with aio.connect(*proxy.address) as client:
            world = await client.world()
            await world.add_terrain("land", np.full((2, 2), 3.0), (4, 4))
            proxy.flowing.clear()
            asking = asyncio.ensure_future(world.ground("land", np.zeros((1 << 20, 2))))
            await until(lambda: client._blocking._connection._outbox)
            spawning = asyncio.ensure_future(world.spawn("heap", mesh=bulky_mesh(1, 10)))
            await asyncio.sleep(0.02)
            assert not asking.done() and not spawning.done()
            proxy.flowing.set()
            assert np.all((await asking).height == 3) and (await spawning).id == 2


@in_a_loop
async def test_streams_and_events_are_asynchronous_iterators(server):
    async with aio.connect(*server.address) as client, client.events("registered") as events:
        world = await client.world()
        await world.load(SQUARE_AND_WALL)
        async with world.stream(TINY, "depth", fps=100) as frames:
            async for frame in frames:
                if frame["depth"][0, 0] == pytest.approx(3):
                    break
                await world.update({"wall": {"position": (0, 0, 3)}})
        assert [frame async for frame in frames] == []

        adaptive = await world.stream(TINY, "depth", fps=1, adaptive=True)
        while (await events.get())["stream"] != adaptive.id:
            pass
        del adaptive  # A forgotten stream is closed.
        gc.collect()
        await until(lambda: session_stats(server, client.session)["streams"] == 0)

        with raises("timeout"):
            await events.get(0.01)
        waiting = asyncio.ensure_future(events.get())
        await asyncio.sleep(0)
    with raises("closed"):
        await waiting


@in_a_loop
async def test_surfaces_strokes_and_the_journal(server):
    async with aio.connect(*server.address) as client:
        world = await client.world()
        await world.spawn("glass", **SQUARE, surface={"mode": "mirror"})
        glass = await world.nearest_surface((0, 0, 0))
        assert {glass} == set((await world.surfaces()).values()) and glass.name == "glass"
        assert (await glass.settings())["mode"] == "mirror"
        await world.add_terrain("land", np.zeros((9, 9)), (8, 8))
        journal = await world.journal()
        async with world.stroke("land"):
            await world.sculpt("land", (0, 0), 2, 1)
        assert (await journal.read()).entries[0].stroke is not None


@in_a_loop
async def test_a_lost_connection_wakes_every_task_and_can_be_made_again(server):
    with Proxy(server.address) as proxy:
        async with aio.connect(*proxy.address) as client:
            lab, private = await client.world("asynchronous"), await client.world()
            await lab.spawn("square", **SQUARE)
            proxy.flowing.clear()
            waiting = asyncio.gather(lab.objects(), client.ping(), return_exceptions=True)
            await asyncio.sleep(0)
            proxy.cut()
            assert [error.code for error in await waiting] == ["connection_lost"] * 2
            proxy.flowing.set()
            assert await asyncio.gather(client.reconnect(), client.reconnect()) == [True, True]
            assert np.array_equal((await lab.capture(CAMERA)).mask("square"), rectangle())
            with raises("stale_handle"):
                await private.objects()
            await lab.delete()
    with raises("connection_failed"):
        await aio.connect(*proxy.address)


def test_a_launched_client_belongs_to_its_loop_and_can_be_closed_from_another():
    async def start():
        client = await aio.launch(workers=1, scene=SQUARE_AND_WALL)
        assert list(await (await client.world("default")).objects()) == ["square", "wall"]
        return client

    client = asyncio.run(start())
    with raises("invalid_argument", "another event loop"):
        asyncio.run(client.ping())
    asyncio.run(client.close())
    assert not is_running(client.pid)


@in_a_loop
async def test_a_cancelled_connect_leaves_no_session(server):
    def names():
        return [entry["name"] for entry in server.stats()["clients"]]

    with Proxy(server.address) as proxy:
        proxy.flowing.clear()
        opening = asyncio.create_task(aio.connect(*proxy.address, name="unwanted"))
        await until(lambda: proxy._sockets)
        opening.cancel()
        await asyncio.wait([opening])
        proxy.flowing.set()
        while "unwanted" not in names():  # The loop is held, so that the session can be seen.
            server.ping()
        await until(lambda: "unwanted" not in names())
