"""One client's speed, beside the renderers that a user would pick instead."""

from __future__ import annotations

import json
import statistics
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import lenscast
from measures import burst_rate, median_latency_ms, memory_mb, orbit
from rounds import PEERS, WARM_UP_S, Options, Timer, open_peer, take_turns
from workloads import WORKLOADS, Workload, save_picture

GOALS = {"room": 2, "blocks": 2.5, "tabletop": 8, "tiles": 22}  # Times MuJoCo's best.
AIM = 3  # On every scene.
RATES = ("pipelined", "one by one", "floor", *PEERS)
COLUMNS = (*RATES, "x mujoco", "goal", "first s", "PSS MB", "RSS MB")
SIMPLIFIED = "simplify_px=1"  # Its labels are not exact.
VARIANTS = ("socket only", "two-sided", SIMPLIFIED)

Row = dict[str, Any]


def print_row(title: str, *cells: object) -> None:
    texts = (f"{c:.{3 if c < 100 else 4}g}" if isinstance(c, float) else str(c) for c in cells)
    print(f"{title:20}" + "".join(f" {text:>10}" for text in texts), flush=True)


def timer(world: lenscast.World, work: Workload, pipelined: bool = True, **keys: Any) -> Timer:
    cameras = orbit(work.width, work.height, work.orbit)
    capture = partial(world.capture_many, **keys) if pipelined else partial(map, world.capture)
    return partial(burst_rate, capture, cameras)


def save_first_frame(world: lenscast.World, work: Workload, picture: Path | None) -> None:
    if picture:
        frame = world.capture(next(orbit(work.width, work.height, work.orbit)))
        save_picture(picture, frame["rgb"], frame["depth"], frame["instance"])


def first_frame_s(work: Workload) -> float:
    """From `launch()` to the arrays, once the cache of models is warm."""
    scene, camera = work.scene, next(orbit(work.width, work.height, work.orbit))
    start = time.perf_counter()
    with lenscast.launch(scene=scene) as client:
        client.world("default").capture(camera)
        return time.perf_counter() - start


def own_timers(stack: ExitStack, name: str, options: Options, row: Row) -> dict[str, Timer]:
    """Warm, with the main one first. The server's memory goes into `row`."""
    work = WORKLOADS[name]
    client = stack.enter_context(lenscast.launch(scene=work.scene))
    world = client.world("default")
    timers = {"pipelined": timer(world, work)}
    timers["pipelined"](WARM_UP_S)
    row.update({f"{kind.upper()} MB": round(memory_mb(client, kind)) for kind in ("Pss", "Rss")})
    save_first_frame(world, work, options.picture(name, "lenscast"))
    remote = stack.enter_context(lenscast.connect(*client.address, shared_memory=False))
    timers["socket only"] = timer(remote.world("default"), work)
    timers["one by one"] = timer(world, work, pipelined=False)
    for key, session in (("floor", client), ("socket only floor", remote)):
        timers[key] = timer(session.world(), work)
        timers[key](0.1)
    if name == "tabletop":
        scene, other = work.scene, client.world()
        for entry in scene["objects"]:
            entry.pop("double_sided", None)
        other.load(scene)
        timers["two-sided"] = timer(other, work)
        timers["two-sided"](WARM_UP_S)
    if name == "scans":
        timers[SIMPLIFIED] = timer(world, work, simplify_px=1)
        timers[SIMPLIFIED](WARM_UP_S)
    return timers


def compare(name: str, options: Options) -> Row:
    row: Row = {"goal": GOALS.get(name)}
    with ExitStack() as stack:
        own = own_timers(stack, name, options, row) if options.wants("lenscast") else {}
        peers = {p: open_peer(stack, options, p, name) for p in PEERS if options.wants(p)}
        theirs = {key: rate for peer in peers.values() for key, rate in peer.timers.items()}
        # MuJoCo's turn comes straight after the one that it is compared with.
        rounds = take_turns({**dict(islice(own.items(), 1)), **theirs, **own}, options)
    row.update({key: statistics.median(rounds[key]) for key in own})
    row.update({key: peer.figure(rounds) for key, peer in peers.items()})
    row["notes"] = [f"{key}: {peer.note}" for key, peer in peers.items() if peer.note]
    if own:
        row["first s"] = statistics.median(first_frame_s(WORKLOADS[name]) for _ in range(3))
    if own and (mujoco := peers.get("mujoco")):
        row["x mujoco"] = mujoco.lead(rounds["pipelined"], rounds)
        row.update({f"{v} x mujoco": mujoco.lead(rounds[v], rounds) for v in VARIANTS if v in own})
    return {**row, "rounds": rounds}


def table(names: Sequence[str], options: Options) -> None:
    print(f"Frames a second of RGB, depth and mask; medians of {options.rounds} rounds")
    print("floor: an empty world, pipelined. first s: from launch() to a frame, with a warm cache")
    print(f"Beyond the goals, the aim is {AIM} times MuJoCo on every scene")
    print_row("workload", *COLUMNS)
    rows = {}
    for name in names:
        if missing := WORKLOADS[name].missing_model:
            print(f"{name:20} skipped: there is no {missing}")
            continue
        row = rows[name] = compare(name, options)
        print_row(name, *(row.get(column) or "-" for column in COLUMNS))
        for variant in filter(row.get, VARIANTS):
            cells = (row.get(f"{variant} {column}") or "" for column in (*RATES[1:], "x mujoco"))
            print_row(f"  {variant}", row[variant], *cells)
        for note in row["notes"]:
            print(f"  {note}")
        options.record("speed", rows)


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


def run(options: Options, workloads: Sequence[str] = ()) -> None:
    table(workloads or tuple(WORKLOADS), options)
    if workloads or not options.wants("lenscast"):
        return
    print()
    latency()
    if not WORKLOADS["tabletop"].missing_model:
        model_cache()
    large_world()
