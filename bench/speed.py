"""One client's speed, beside the renderers that a user would pick instead."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lenscast
from measures import median_latency_ms, memory_mb, orbit, pipelined_rate, rate
from workloads import WORKLOADS

PEERS = ("mujoco", "pybullet", "pyrender")
GOALS = {"tabletop": 2, "tiles": 5, "blocks": 1}  # Times MuJoCo's best.
COLUMNS = ("workload", "pipelined", "one by one", *PEERS, "x mujoco", "goal", "PSS MB", "RSS MB")


def print_row(*cells: object) -> None:
    texts = [f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"{texts[0]:20}" + "".join(f"{text:>11}" for text in texts[1:]), flush=True)


def peer_rate(python: Path, peer: str, workload: str, seconds: float) -> float | str:
    """The peer's best, of one process and of one for each core."""
    script = Path(__file__).with_name("peers.py")
    command = [str(python), str(script), workload, peer, f"--seconds={seconds}"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(done.stderr, file=sys.stderr)
        return "failed"
    return float(max(json.loads(done.stdout.splitlines()[-1]).values()))


def own_figures(name: str, seconds: float, two_sided: bool = False) -> tuple[float, ...]:
    work = WORKLOADS[name]
    scene = work.scene
    for entry in scene["objects"] if two_sided else ():
        entry.pop("double_sided", None)
    with lenscast.launch() as client:
        world = client.world()
        world.load(scene)
        pipelined = pipelined_rate(world, work.width, work.height, seconds)
        one_by_one = rate(map(world.capture, orbit(work.width, work.height)), seconds)
        return pipelined, one_by_one, memory_mb(client), memory_mb(client, "Rss")


def compare(name: str, seconds: float, peers_python: Path | None) -> None:
    if missing := WORKLOADS[name].missing_model:
        print(f"{name:20}skipped: there is no {missing}")
        return
    own = own_figures(name, seconds)
    peers = [peer_rate(peers_python, p, name, seconds) if peers_python else "-" for p in PEERS]

    def ratio(figures: tuple[float, ...]) -> str:
        return "-" if isinstance(peers[0], str) else f"{figures[0] / peers[0]:.2f}"

    print_row(name, *own[:2], *peers, ratio(own), GOALS[name], *own[2:])
    if name == "tabletop":
        own = own_figures(name, seconds, two_sided=True)
        print_row("tabletop, two-sided", *own[:2], *[""] * len(PEERS), ratio(own), "", *own[2:])


def blocks_rate(workers: int, cores: set[int], seconds: float) -> float:
    """With the client, the server and its workers all kept to `cores`."""
    work, everywhere = WORKLOADS["blocks"], os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        with lenscast.launch(workers=workers, scene=work.scene) as client:
            return pipelined_rate(client.world("default"), work.width, work.height, seconds)
    finally:
        os.sched_setaffinity(0, everywhere)


def scaling(seconds: float) -> None:
    cores = os.sched_getaffinity(0)
    set_ups = ((2, cores), (1, cores), (1, {min(cores)}))
    rounds = [[blocks_rate(*set_up, seconds / 2) for set_up in set_ups] for _ in range(3)]
    two, one, confined = map(statistics.median, zip(*rounds))
    print(f"blocks with 2 workers: {two:.1f} frames a second")
    print(f"  with 1: {one:.1f}, so {two / one:.2f}x (goal 1.7x)")
    print(f"  with 1, and everything on one core: {confined:.1f}, so {two / confined:.2f}x")


def latency() -> None:
    with lenscast.launch() as client:
        world = client.world()
        world.spawn("box", shape="box", size=(0.2, 0.2, 0.2))
        print(f"a 16x12 capture: median {median_latency_ms(world):.2f} ms (goal 5 ms)")


def large_world() -> None:
    objects = [
        {"name": f"box{i}", "shape": "box", "size": [0.5] * 3, "position": [i % 400, i // 400, 0]}
        for i in range(100_000)
    ]
    camera = lenscast.Camera(eye=(200, -100, 250), target=(200, 110, 0), fov_x_deg=80)
    with tempfile.TemporaryDirectory() as folder, lenscast.launch() as client:
        scene = Path(folder, "scene.json")
        scene.write_text(json.dumps({"objects": objects}))
        world = client.world()
        marks = [time.perf_counter()]
        world.load(scene)
        for _ in range(2):
            marks.append(time.perf_counter())
            world.capture(camera)
        marks.append(time.perf_counter())
        load, first, second = (end - start for start, end in zip(marks, marks[1:]))
        print(
            f"100,000 objects: {load:.2f} s to load the file, {first:.2f} s for the first capture, "
            f"{second:.2f} s for the next, {memory_mb(client):.0f} MB"
        )


def model_cache() -> None:
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            with lenscast.launch(cache_dir=folder) as client:
                start = time.perf_counter()
                client.world().load(WORKLOADS["tabletop"].scene)
                times.append(time.perf_counter() - start)
    first, again = times
    print(
        f"loading tabletop: {first:.2f} s, then {again:.2f} s in a new server, {first / again:.1f}x"
    )


def run(seconds: float, peers_python: Path | None) -> None:
    print("Frames a second of RGB, depth and mask, as NumPy arrays")
    print_row(*COLUMNS)
    for name in WORKLOADS:
        compare(name, seconds, peers_python)
    print()
    scaling(seconds)
    latency()
    if not WORKLOADS["tabletop"].missing_model:
        model_cache()
    large_world()
