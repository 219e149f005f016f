"""How time and memory grow at ten times the objects, triangles, pixels and sessions."""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice

import numpy as np

import lenscast
from costs import print_row
from measures import allow_many_files, burst_rate, data_mb, orbit
from rounds import Options
from workloads import WORKLOADS, Scene

# Ten times the job may cost this many times as much: the machine's speed wanders by 30%.
MOST_GROWTH = 13
LEAST_MB = 1.0  # Less than this is lost in the allocator's slack.

Costs = dict[str, float]
Job = Callable[[lenscast.Client, int, float], Costs]


def ms(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def draw(client: lenscast.Client, scene: Scene, size: tuple[int, int], seconds: float) -> Costs:
    world, cameras = client.world(), orbit(*size)
    costs = {"load, ms": ms(lambda: world.load(scene))}
    costs["first frame, ms"] = ms(lambda: world.capture(next(cameras)))
    for _ in world.capture_many(islice(cameras, client.workers)):
        pass
    costs["frame, ms"] = 1000 / burst_rate(partial(map, world.capture), cameras, seconds)

    def moves() -> Iterator[lenscast.Camera]:
        for step, camera in enumerate(cameras):
            world.update(
                {scene["objects"][0]["name"]: {"position": (0, 0, -0.02 - step % 2 / 1000)}}
            )
            yield camera

    costs["edit and frame, ms"] = 1000 / burst_rate(partial(map, world.capture), moves(), seconds)
    return {**costs, "memory, MB": data_mb(client)}


def boxes(count: int) -> Scene:
    """They fill the same square metre, however many they are."""
    side = math.ceil(math.sqrt(count))
    places = ([cell / side - 0.5 for cell in divmod(index, side)] for index in range(count))
    return {
        "objects": [
            {"name": f"box{index}", "shape": "box", "size": [0.6 / side] * 3, "position": [x, y, 0]}
            for index, (x, y) in enumerate(places)
        ]
    }


def objects(client: lenscast.Client, count: int, seconds: float) -> Costs:
    return draw(client, boxes(count), (640, 480), seconds)


def triangles(client: lenscast.Client, count: int, seconds: float) -> Costs:
    """One rippled square metre."""
    side = round(math.sqrt(count / 2)) + 1
    x, y = np.meshgrid(*[np.linspace(-0.5, 0.5, side)] * 2)
    vertices = np.stack([x, y, 0.03 * np.sin(20 * x) * np.cos(20 * y)], -1).reshape(-1, 3)
    corners = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    faces = (corners + np.array([0, 1, side + 1, 0, side + 1, side])).reshape(-1, 3)
    scene = {"objects": [{"name": "sheet", "mesh": {"vertices": vertices, "faces": faces}}]}
    return draw(client, scene, (640, 480), seconds)


def pixels(client: lenscast.Client, count: int, seconds: float) -> Costs:
    unit = round(math.sqrt(count / 12))
    costs = draw(client, WORKLOADS["blocks"].scene, (4 * unit, 3 * unit), seconds)
    return {name: costs[name] for name in ("first frame, ms", "frame, ms", "memory, MB")}


def sessions(client: lenscast.Client, count: int, seconds: float) -> Costs:
    """Each has a private world of 20 boxes, and captures it at 64x48."""
    scene, cameras, worlds = boxes(20), orbit(64, 48), []
    with ExitStack() as stack:

        def join() -> None:
            for _ in range(count):
                worlds.append(stack.enter_context(lenscast.connect(*client.address)).world())
                worlds[-1].load(scene)

        def capture_all(camera: lenscast.Camera) -> None:
            for world in worlds:
                world.capture(camera)

        def leave() -> None:
            stack.close()
            while client.stats()["sessions"] > 1:
                time.sleep(0.001)

        costs = {"connect and load, ms": ms(join)}
        capture_all(next(cameras))
        costs["a frame each, ms"] = 1000 / burst_rate(partial(map, capture_all), cameras, seconds)
        costs["memory, MB"] = data_mb(client)
        return {**costs, "leave, ms": ms(leave)}


AXES: dict[str, tuple[Job, int]] = {
    "objects": (objects, 1000),
    "triangles": (triangles, 20_000),
    "pixels": (pixels, 320 * 240),
    "sessions": (sessions, 10),
}


def measure(job: Job, size: int, seconds: float) -> Costs:
    """In a new server, whose memory is counted from when each worker has drawn one box."""
    with lenscast.launch(cache_dir="none") as client:
        world = client.world()
        world.load(boxes(1))
        for _ in world.capture_many(islice(orbit(16, 12), 8 * client.workers)):
            pass
        idle_mb = data_mb(client)
        costs = job(client, size, seconds)
    return {**costs, "memory, MB": max(costs["memory, MB"] - idle_mb, LEAST_MB)}


def run(options: Options) -> None:
    allow_many_files()
    print(f"Medians of {options.rounds} rounds; memory is that above an idle server's")
    results = {}
    for axis, (job, least) in AXES.items():
        sizes = [least, 10 * least, 100 * least]
        rounds = [
            [measure(job, size, options.seconds) for size in sizes] for _ in range(options.rounds)
        ]
        costs = {
            name: [statistics.median(each[name] for each in point) for point in zip(*rounds)]
            for name in rounds[0][0]
        }
        print()
        print_row(axis, *(f"{size:,}" for size in sizes), "growth", "growth")
        for name, values in costs.items():
            steps = [after / before for before, after in zip(values, values[1:])]
            flag = ["  faster than the job"] if max(steps) > MOST_GROWTH else []
            print_row(
                f"  {name}", *(f"{v:,.1f}" for v in values), *(f"{s:.1f}x" for s in steps), *flag
            )
        results[axis] = {"sizes": sizes, "costs": costs}
        options.record("growth", results)
