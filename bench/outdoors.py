"""What an edit and a view cost on a square kilometre of plants, and on ten times that."""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import count, islice
from typing import NamedTuple

import lenscast
from costs import print_row
from effects import Keys
from measures import cpu_seconds, rate

# Both have the same spacing of heights and of plants, and around the middle the same hills.
SQUARES = {"1 km2": 2048, "10 km2": 6528}
STEP = 1000 / 2048
PLANTS: Keys = {"shape": "box", "size": (0.4, 0.4, 2), "position": (0, 0, 1), "density": 0.2}
CELL_SIZE, BRUSH_RADIUS, FAR = 16, 5, 100
SCULPTS, GENERATIONS, TURN = 200, 5, 44


class Cost(NamedTuple):
    wall_ms: float  # The median, at the client, until `settle` returns.
    generation_ms: float  # The mean processor time of the generating thread.
    cells: float


def cost(world: lenscast.World, change: Callable[[int], object], times: int) -> Cost:
    before, spans = world.stats(), []
    for index in range(times):
        start = time.perf_counter()
        change(index)
        world.settle()
        spans.append(time.perf_counter() - start)
    after = world.stats()
    seconds, cells = ((after[k] - before[k]) / times for k in ("generation_s", "cells_refreshed"))
    return Cost(1000 * statistics.median(spans), 1000 * seconds, cells)


def ring(index: int, radius: float) -> tuple[float, float]:
    return radius * math.cos(index), radius * math.sin(index)


def view(client: lenscast.Client, world: lenscast.World, seconds: float) -> dict[str, str]:
    """Of a camera that turns on the spot."""
    height = world.ground("ground", [(0, 0)]).height[0] + 1.7

    def cameras() -> Iterator[lenscast.Camera]:
        for index in count():
            target = (*ring(index, 10), height - 1)
            yield lenscast.Camera(640, 480, eye=(0, 0, height), target=target, far=FAR)

    with closing(world.capture_many(cameras())) as frames:
        per_second = rate(frames, seconds)
    start = cpu_seconds(client)
    drawn = sum(1 for _ in world.capture_many(islice(cameras(), TURN)))
    spent = cpu_seconds(client) - start
    labelled = world.capture_many(islice(cameras(), TURN), [], object_info="visible")
    return {
        "640x480 view, frames/s": f"{per_second:.1f}",
        "  CPU ms a frame": f"{1000 * spent / drawn:.1f}",
        "  objects seen": f"{statistics.mean(len(frame.objects) for frame in labelled):.0f}",
    }


def measure(client: lenscast.Client, squares: int, seconds: float) -> dict[str, str]:
    world = client.world()

    def build(_: int) -> None:
        world.add_terrain("ground", size=squares * STEP, noise={"samples": squares + 1})
        world.add_scatter("plants", "ground", cell_size=CELL_SIZE, **PLANTS)

    def sculpt(index: int) -> None:
        world.sculpt("ground", ring(index, 150 + index), BRUSH_RADIUS, 0.5)

    built = cost(world, build, 1)
    full = cost(world, lambda _: world.feed({"changed": ["height"]}), GENERATIONS)
    edit = cost(world, sculpt, SCULPTS)
    return {
        "instances": f"{len(world.instances('plants')):,}",
        "memory, MB": f"{world.stats()['memory_mb']:.0f}",
        "build, ms": f"{built.wall_ms:.0f}",
        "full generation, ms": f"{full.wall_ms:.2f}",
        "  its generation_s, ms": f"{full.generation_ms:.2f}",
        "  cells": f"{full.cells:,.0f}",
        "sculpt and refresh, ms": f"{edit.wall_ms:.3f}",
        "  their generation_s, ms": f"{edit.generation_ms:.3f}",
        "  cells redone": f"{edit.cells:.1f}",
        "  % of build": f"{100 * edit.wall_ms / built.wall_ms:.3f}",
        "  % of full, wall": f"{100 * edit.wall_ms / full.wall_ms:.2f}",
        "  % of full, generation_s": f"{100 * edit.generation_ms / full.generation_ms:.2f}",
        **view(client, world, seconds),
    }


def run(seconds: float) -> None:
    print("build: the terrain from noise and the scatter, until settled")
    print("full generation: every cell of the scatter again on the same ground, until settled")
    print(f"sculpt and refresh: a brush of radius {BRUSH_RADIUS} m, until settled; two requests")
    print(f"view: RGB, depth and mask from 1.7 m above the ground, with far={FAR}")
    columns = []
    for squares in SQUARES.values():
        with lenscast.launch() as client:
            columns.append(measure(client, squares, seconds))
    print_row("", *SQUARES)
    for title in columns[0]:
        print_row(title, *(column[title] for column in columns))
