"""A long run of mixed clients, some of them killed, that fails on a leak or on a wrong frame."""

from __future__ import annotations

import math
import multiprocessing
import os
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import accumulate
from pathlib import Path

import numpy as np

import lenscast
from costs import print_row
from measures import DATA, process_mb
from visits import KINDS, LAB_SCENE, PLAYERS, UNREALCV_SCENE, Visit

CAPTURES_A_ROUND = 150
KILL_EVERY = 7  # It shares no factor with the number of kinds, so every kind is killed.
WARM_UP_ROUNDS = 2100  # malloc's own caches take this long to fill, and are a tenth of all at rest.
# Small enough to stay full. A larger cache holds the last minute's work, which varies with speed.
MODEL_CACHE_MB, TERRAIN_MB = 1, 4
MOST_GROWTH = 0.05
REST_S = 63  # A worker sweeps every 30 s, and frees what went unused between two sweeps.
COUNTS = ("sessions", "worlds", "streams", "surfaces", "queue")

Levels = dict[str, float]


def complete(visit: Visit, captures: int) -> int:
    with closing(KINDS[visit.number % len(KINDS)](visit)) as frames:
        return next(total for total in accumulate(frames) if total >= captures)


def die_during(visit: Visit) -> None:
    """Its process asks without pause, and is killed as it connects, loads or captures."""
    if not (child := os.fork()):
        try:
            complete(visit, sys.maxsize)
        except BaseException:
            traceback.print_exc()
        os._exit(1)
    time.sleep(10 ** visit.random.uniform(-2.7, -1))
    os.kill(child, signal.SIGKILL)
    if not os.WIFSIGNALED(os.waitpid(child, 0)[1]):
        raise RuntimeError("it failed before it could be killed")


def play(
    make_visit: Callable[[int, int], Visit], player: int, numbers: range, captures: int
) -> int:
    total = 0
    for number in numbers[player::PLAYERS]:
        try:
            if number % KILL_EVERY:
                total += complete(make_visit(number, player), captures)
            else:
                die_during(make_visit(number, player))
        except Exception as error:
            kind = KINDS[number % len(KINDS)].__name__
            raise RuntimeError(f"round {number}, {kind}: {error!r}") from error
    return total


def levels(client: lenscast.Client) -> Levels:
    """Without the lane for short captures, whose worker comes and goes."""
    stats = client.stats()
    workers = [worker for worker in stats["workers"] if worker["pid"] and not worker["lane"]]
    pids = [worker["pid"] for worker in workers]

    def entries(folder: str, *pids: int) -> int:
        return sum(len(os.listdir(f"/proc/{pid}/{folder}")) for pid in pids)

    assert client.pid
    return {
        "memory, MB": process_mb([client.pid, *pids], *DATA),
        "server's descriptors": entries("fd", client.pid),
        "workers' descriptors": entries("fd", *pids),
        "threads": entries("task", client.pid, *pids),
        "GL objects": sum(worker["gl_objects"] for worker in workers),
        "workers' restarts": sum(worker["restarts"] for worker in stats["workers"]),
        **{name: stats[name] for name in COUNTS},
    }


def crowd(client: lenscast.Client, folder: Path, numbers: range, captures: int) -> list[Levels]:
    """Plays those rounds, and returns the levels of each second meanwhile."""
    start, samples = time.monotonic(), [levels(client)]
    port = client.stats()["unrealcv_port"]
    make_visit = partial(Visit, address=client.address, unrealcv_port=port, folder=folder)
    with multiprocessing.get_context("spawn").Pool(PLAYERS) as pool:
        players = [
            pool.apply_async(play, (make_visit, p, numbers, captures)) for p in range(PLAYERS)
        ]
        while len(totals := [each.get() for each in players if each.ready()]) < PLAYERS:
            time.sleep(1)
            samples.append(levels(client))
            if len(samples) % 60 == 0:
                drawn, memory = client.stats()["captures"], samples[-1]["memory, MB"]
                print(f"  {drawn:,} captures since the start, {memory:.0f} MB", flush=True)
    killed = sum(number % KILL_EVERY == 0 for number in numbers)
    print(
        f"  {len(numbers):,} rounds, {killed} of them killed, and {sum(totals):,} frames, "
        f"all right, in {time.monotonic() - start:.0f} s",
        flush=True,
    )
    return samples


def reset(client: lenscast.Client) -> None:
    for name in set(client.worlds()) - {"default", "lab"}:
        client.world(name).delete()
    client.world("default").load(UNREALCV_SCENE)
    client.world("lab").load(LAB_SCENE)


def at_rest(client: lenscast.Client) -> Levels:
    time.sleep(1)  # For the last requests of the killed.
    reset(client)
    time.sleep(REST_S)
    return levels(client)


def report(before: Levels, after: Levels) -> list[str]:
    """Prints the levels, and returns the names of those that grew."""
    leaks = []
    for name, level in before.items():
        sized = "MB" in name
        grew = after[name] > (level * (1 + MOST_GROWTH) if sized else level)
        change = f"{after[name] / level - 1:+.1%}" if sized else f"{after[name] - level:+.0f}"
        print_row(name, f"{level:.0f}", f"{after[name]:.0f}", change, "LEAK" if grew else "")
        leaks += [name] * grew
    return leaks


def run(rounds: int) -> None:
    numbers = range(WARM_UP_ROUNDS + 1, WARM_UP_ROUNDS + 1 + rounds)
    captures = math.ceil(CAPTURES_A_ROUND * rounds / sum(n % KILL_EVERY > 0 for n in numbers))
    with (
        tempfile.TemporaryDirectory() as name,
        lenscast.launch(
            log_level="error",
            unrealcv_port=0,
            model_cache_mb=MODEL_CACHE_MB,
            terrain_mb=TERRAIN_MB,
            cache_dir=f"{name}/cache",
        ) as client,
    ):
        reset(client)
        print("Warming up", flush=True)
        crowd(client, Path(name), range(WARM_UP_ROUNDS), CAPTURES_A_ROUND)
        before = at_rest(client)
        print("Soaking", flush=True)
        samples = crowd(client, Path(name), numbers, captures)
        after = at_rest(client)
    # The first fifth is left out, since the workers take up again what they freed at rest.
    fifths = np.array_split([sample["memory, MB"] for sample in samples], 5)
    if len(samples) >= 5:
        before["memory under load, MB"] = float(np.median(fifths[1]))
        after["memory under load, MB"] = float(np.median(fifths[4]))
    print(f"\nAt rest, after the warm-up and at the end. Memory may grow by {MOST_GROWTH:.0%}")
    print_row("", "before", "after", "change")
    if leaks := report(before, after):
        sys.exit(f"leaked: {'; '.join(leaks)}")
