"""What each feature costs through each interface, at three sizes that are ten times apart."""

from __future__ import annotations

import asyncio
import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import lenscast
from costs import print_row
from lenscast import aio
from rounds import Options

Cases = Iterator[tuple[str, Callable[[], object]]]
DERIVED = ["rgb", "depth", "instance", "semantic", "normal", "distance", "object_coords"]


def _scene(objects: int, width: int) -> Any:
    side = math.ceil(math.sqrt(objects))
    things = [
        {
            "name": f"thing{index}",
            "label": f"class{index % 10}",
            "shape": ("box", "sphere", "cylinder")[index % 3],
            "size": [0.8 / side] * 3,
            "position": [(index % side + 0.5) / side - 0.5, (index // side + 0.5) / side - 0.5, 0],
            "color": [index % 7 / 7, index % 5 / 5, 0.5],
        }
        for index in range(objects)
    ]
    camera = {"width": width, "height": width * 3 // 4, "eye": [0, -0.7, 1], "target": [0, 0, 0]}
    return {"objects": things, "cameras": {"main": camera}}


def _command(*words: object) -> None:
    command = [sys.executable, "-m", "lenscast", *map(str, words)]
    subprocess.run(command, check=True, capture_output=True)


async def _capture_in_loop(address: tuple[str, int], scene: Any) -> None:
    async with aio.connect(*address) as client:
        world = await client.world()
        await world.load(scene)
        await world.capture("main")


def _frames(client: lenscast.Client, scene: Any, folder: Path) -> Cases:
    world, file = client.world(), folder / "scene.json"
    world.load(scene)
    file.write_text(json.dumps(scene))
    frame = world.capture("main", object_info="visible")
    yield "capture", lambda: world.capture("main")
    yield "seven passes", lambda: world.capture("main", DERIVED)
    yield "png, decoded", lambda: dict(world.capture("main", encoding="png"))
    yield "zstd", lambda: dict(world.capture("main", compression="zstd"))
    yield "visible truth", lambda: world.capture("main", object_info="visible").objects
    yield "amodal truth", lambda: world.capture("main", object_info="amodal").objects
    keys: Any = {"object_info": "visible", "object_masks": "polygon"}
    yield "polygons", lambda: world.capture("main", **keys).objects
    yield "frame.save", lambda: frame.save(folder / "frame")
    yield "frame.point_cloud", frame.point_cloud
    yield "frame.preview", frame.preview
    yield "frame.sheet", frame.sheet
    yield "asyncio: load, capture", lambda: asyncio.run(_capture_in_loop(client.address, scene))
    words = ("capture", file, "--out", folder / "out", "--object-info", "visible", "--point-cloud")
    yield "lenscast capture", lambda: _command(*words)
    world.delete()


def _by_pixels(client: lenscast.Client, pixels: int, folder: Path) -> Cases:
    return _frames(client, _scene(100, 4 * round(math.sqrt(pixels / 12))), folder)


def _by_objects(client: lenscast.Client, objects: int, folder: Path) -> Cases:
    world, scene, saved = client.world(), _scene(objects, 640), folder / "world.lenscast"
    names = [thing["name"] for thing in scene["objects"]]

    def spawn_and_remove() -> None:
        for name in names:
            world.spawn(name, shape="box")
        world.remove(*names)

    yield "spawn each, remove", spawn_and_remove
    yield "load", lambda: world.load(scene)
    yield "update", lambda: world.update({name: {"rpy_deg": (0, 0, 1)} for name in names})
    yield "objects", world.objects
    yield "save", lambda: world.save(saved)
    yield "load what was saved", lambda: world.load(saved)
    world.delete()
    yield from _frames(client, scene, folder)


def _by_images(_client: lenscast.Client, images: int, folder: Path) -> Cases:
    sets = (folder / f"set{number}" for number in count())
    words = ("--count", images, "--size", "160x120", "--format", "coco,bop,yolo")
    yield "lenscast generate", lambda: _command("generate", "--out", next(sets), *words)
    yield (
        "the same, with none to make",
        lambda: _command("generate", "--out", folder / "set0", *words),
    )
    yield "lenscast check", lambda: _command("check", folder / "set0")
    yield "lenscast merge", lambda: _command("merge", folder / "set0", "--out", next(sets))


AXES = {
    "objects": (_by_objects, (100, 1000, 10_000)),
    "pixels": (_by_pixels, (76_800, 768_000, 7_680_000)),
    "images": (_by_images, (20, 200, 2000)),
}


def _least_ms(work: Callable[[], object], options: Options) -> float:
    times: list[float] = []
    while len(times) < options.rounds and sum(times) < options.seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def run(options: Options) -> None:
    for axis in filter(options.has_row, AXES):
        cases, sizes = AXES[axis]
        rows: dict[str, list[float]] = {}
        for size in sizes:
            with lenscast.launch() as client, tempfile.TemporaryDirectory() as folder:
                for title, work in cases(client, size, Path(folder)):
                    rows.setdefault(title, []).append(_least_ms(work, options))
        print_row(f"\nms, by {axis}", *(f"{size:,}" for size in sizes), "last step")
        for title, times in rows.items():
            print_row(title, *(f"{ms:.1f}" for ms in times), f"x{times[-1] / times[-2]:.1f}")
