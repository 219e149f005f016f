"""What the host spends on a frame of the OpenGL ES path, under a driver that draws nothing."""

from __future__ import annotations

import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import lenscast
from costs import print_row, ratio
from lenscast import dataset
from measures import cpu_seconds, orbit
from rounds import Options, take_turns
from workloads import ASSETS, WORKLOADS

PLAIN = ["rgb", "depth", "instance"]
VIEWS = 64
IMAGES = 200
Burst = Callable[[], int]  # Returns how many frames it drew.

# Every function's arguments fit these, in registers or on the stack.
_ARGUMENTS = [f"long a{i}" for i in range(11)] + [f"double d{i}" for i in range(4)]
_COUNTER = """
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
static long *calls;
#define COUNTED(name) long name(%s) {                                                  \\
    static __typeof__(name) *real;                                                     \\
    real = real ? real : dlsym(RTLD_NEXT, #name);                                      \\
    calls = calls ? calls : mmap(0, 8, 3, MAP_SHARED, open(getenv("CALLS"), O_RDWR), 0); \\
    __atomic_fetch_add(calls, 1, __ATOMIC_RELAXED);                                    \\
    return real(%s); }
"""
_FETCHED = """
#include <string.h>
static long (*draw)(long, long, long, long, long, long, long);
static long counted_draw(long a, long b, long c, long d, long e, long f, long g) {
    __atomic_fetch_add(calls, 1, __ATOMIC_RELAXED);
    return draw(a, b, c, d, e, f, g); }
void *eglGetProcAddress(const char *name) {
    void *real = ((void *(*)(const char *))dlsym(RTLD_NEXT, "eglGetProcAddress"))(name);
    return strncmp(name, "glDraw", 6) ? real : (draw = real, counted_draw); }
"""


def _worlds(client: lenscast.Client, scene: Any) -> Burst:
    worlds = [client.world() for _ in range(VIEWS)]
    for world, camera in zip(worlds, orbit(128, 128)):
        world.load({**scene, "cameras": {"own": camera.to_dict()}})
    name, poses = scene["objects"][1]["name"], np.tile(np.eye(4), (VIEWS, 1, 1, 1))

    def burst() -> int:
        poses[:, 0, 0, 3] = time.time() % 0.1
        return len(client.step(worlds, [name], poses, cameras="own", passes=PLAIN).revisions)

    return burst


def _series(size: tuple[int, int], passes: list[str], client: Any, scene: Any) -> Burst:
    world, cameras = client.world(), list(islice(orbit(*size), VIEWS * 8 * 128 // size[0]))
    world.load(scene)
    return lambda: sum(1 for _ in world.capture_many(cameras, passes))


def _stack(client: lenscast.Client, scene: Any) -> Burst:
    world, cameras = client.world(), list(islice(orbit(128, 128), VIEWS))
    world.load(scene)
    keys: Any = {"cameras": cameras[0], "camera_poses": [[one.pose for one in cameras]]}
    keys["camera_poses"] = np.array(keys["camera_poses"])
    try:
        client.step([world], **keys)
    except lenscast.InvalidArgumentError:  # 0.1.0 takes only cameras.
        keys = {"cameras": cameras}
    return lambda: int(client.step([world], passes=PLAIN, **keys)["rgb"].shape[1])


def _crowd(client: lenscast.Client, _scene: Any) -> Burst:
    world, work = client.world(), WORKLOADS["scans"]
    world.load(work.scene)
    cameras = list(islice(orbit(640, 480, work.orbit), 4))
    return lambda: len(world.capture(cameras, PLAIN))


def _dataset(client: lenscast.Client, _scene: Any) -> Burst:
    seeds = count()

    def burst() -> int:
        keys: Any = {"models": ASSETS / "ycb", "servers": [client._opener()], "progress": False}
        # The set is finished before it is refused for having no labels.
        with tempfile.TemporaryDirectory() as out, suppress(lenscast.InvalidArgumentError):
            dataset.generate(out=out, count=IMAGES, seed=next(seeds), **keys)
        return IMAGES

    return burst


CASES: dict[str, Callable[[lenscast.Client, Any], Burst]] = {
    "128x128, 64 cameras stacked": _stack,
    "128x128, 64 worlds stacked": _worlds,
    "128x128, capture_many": partial(_series, (128, 128), PLAIN),
    "640x480": partial(_series, (640, 480), PLAIN),
    "640x480, 10,000 scans": _crowd,
    "640x480 with normals": partial(_series, (640, 480), [*PLAIN, "normal"]),
    "640x480, a dataset of the scans": _dataset,
}


@contextmanager
def _server(programs: Path | None, **variables: str) -> Iterator[lenscast.Client]:
    variables.update({"LENSCAST_BIN_DIR": str(programs)} if programs else {})
    with patch.dict(os.environ, GALLIUM_NOOP="1", **variables):
        try:
            client = lenscast.launch(device="cpu-as-gpu", workers=1)
        except lenscast.LaunchError:  # In 0.1.0, Mesa was the device `cpu`.
            client = lenscast.launch(device="cpu", workers=1)
    with client:
        yield client


def _build_counter(folder: Path) -> dict[str, str]:
    """A library that counts the calls of OpenGL ES into a file."""
    header = subprocess.check_output(["cc", "-E", "-include", "GLES3/gl32.h", "-xc", os.devnull])
    names = sorted(set(re.findall(r"\b(gl[A-Z]\w+) \(", header.decode())))
    values = (argument.split()[1] for argument in _ARGUMENTS)
    source = _COUNTER % (", ".join(_ARGUMENTS), ", ".join(values))
    source += "".join(f"COUNTED({name})\n" for name in names) + _FETCHED
    library, calls = folder / "counter.so", folder / "calls"
    flags = ["-D_GNU_SOURCE", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", str(library), "-ldl"]
    subprocess.run(["cc", *flags], input=source, text=True, check=True)
    calls.write_bytes(bytes(8))
    return {"LD_PRELOAD": str(library), "CALLS": str(calls)}


def _calls(case: str, scene: Any, programs: Path | None, counter: dict[str, str]) -> float:
    with _server(programs, **counter) as client:
        burst = CASES[case](client, scene)
        burst()
        before = int(np.fromfile(counter["CALLS"], np.int64)[0])
        frames = burst()
        return (int(np.fromfile(counter["CALLS"], np.int64)[0]) - before) / frames


def _cpu_us(client: lenscast.Client, burst: Burst, rates: list[float], seconds: float) -> float:
    before, start, frames = cpu_seconds(client), time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        frames += burst()
    rates.append(frames / (time.perf_counter() - start))
    return 1e6 * (cpu_seconds(client) - before) / frames


def run(options: Options) -> None:
    workload = "tabletop" if (ASSETS / "ycb").is_dir() else "blocks"
    scene = WORKLOADS[workload].scene
    print(f"{workload}, with one worker: the server's CPU time and the driver's calls for a frame")
    compared = ("baseline us", "x faster", "its calls") if options.baseline else ()
    print_row("", "frames/s", "CPU us", "calls", *compared)
    with tempfile.TemporaryDirectory() as folder:
        counter = _build_counter(Path(folder))
        for case in filter(options.has_row, CASES):
            if "scans" in case and workload != "tabletop":
                continue
            builds: dict[str, Path | None] = {"own": None}
            variables = {}
            if "dataset" in case:  # This driver's own thread crashes when a buffer is reused.
                variables["GALLIUM_THREAD"] = "0"
            elif options.baseline:  # 0.1.0 cannot draw the default recipe.
                builds["baseline"] = options.baseline
            rates: dict[str, list[float]] = {name: [] for name in builds}
            with ExitStack() as stack:
                timers = {}
                for name, programs in builds.items():
                    client = stack.enter_context(_server(programs, **variables))
                    burst = CASES[case](client, scene)
                    burst()
                    timers[name] = partial(_cpu_us, client, burst, rates[name])
                rounds = take_turns(timers, options)
            calls = [
                f"{_calls(case, scene, one, counter | variables):.0f}" for one in builds.values()
            ]
            cells = [f"{statistics.median(one['own']):.0f}" for one in (rates, rounds)] + calls[:1]
            if other := rounds.get("baseline"):
                cells += [f"{statistics.median(other):.0f}", ratio(other, rounds["own"]), calls[1]]
            print_row(case, *cells)
