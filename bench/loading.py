"""A cold `spawn` of a small and a large file in each format, beside `trimesh.load`."""

from __future__ import annotations

import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from itertools import count, product
from pathlib import Path

import lenscast
from costs import print_row
from mesh_files import WRITERS, torus
from rounds import Options, take_turns

TRIANGLES = (5_000, 500_000)
TRIMESH = """
import sys, time, trimesh
for line in sys.stdin:
    start = time.perf_counter()
    mesh = trimesh.load(line.strip())
    print(time.perf_counter() - start, flush=True)
    del mesh
"""
_names = count()


def renamed(path: Path) -> Path:
    """The client remembers a file's side files by its name and content."""
    link = path.with_name(f"{next(_names)}{path.suffix}")
    link.hardlink_to(path)
    return link


def spawn_s(path: Path, warm_up: Path, _: float) -> float:
    """On a new server with an empty cache, which has loaded one other file."""
    with tempfile.TemporaryDirectory() as cache, lenscast.launch(cache_dir=cache) as client:
        world, model = client.world(), renamed(path)
        world.spawn("first", model=warm_up)
        start = time.perf_counter()
        world.spawn("timed", model=model)
        return time.perf_counter() - start


def trimesh_s(peer: subprocess.Popen[str], path: Path, _: float) -> float:
    assert peer.stdin
    assert peer.stdout
    print(path, file=peer.stdin, flush=True)
    return float(peer.stdout.readline())


def run(options: Options) -> None:
    print(f"Milliseconds to load a file. Medians of {options.rounds} rounds")
    print_row("Format, triangles", "MB", "Lenscast", "trimesh", "x faster")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        peer = None
        if options.peers_python:
            command, pipe = [str(options.peers_python), "-c", TRIMESH], subprocess.PIPE
            peer = stack.enter_context(
                subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
            )
        for triangles, (name, (suffix, write)) in product(TRIANGLES, WRITERS.items()):
            if not options.has_row(title := f"{name}, {triangles}"):
                continue
            warm_up, path = (folder / f"{stem} {title}{suffix}" for stem in ("first", "timed"))
            warm_up.write_bytes(write(torus(200)))
            size = path.write_bytes(write(torus(triangles)))
            timers = {"own": partial(spawn_s, path, warm_up)}
            if peer:
                trimesh_s(peer, warm_up, 0)
                timers["peer"] = partial(trimesh_s, peer, path)
            rounds = take_turns(timers, options)
            cells = [f"{1000 * statistics.median(times):.1f}" for times in rounds.values()]
            if peer:
                lead = statistics.median(a / b for a, b in zip(rounds["peer"], rounds["own"]))
                cells.append(f"{lead:.2f}")
            print_row(title, f"{size / 1e6:.1f}", *cells)
