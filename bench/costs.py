"""A table of what each case costs, alone or beside another build of the server."""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import lenscast
from measures import cpu_seconds
from rounds import Options, Timer, take_turns

SetUp = Callable[[lenscast.Client], Timer]


def print_row(name: str, *cells: str) -> None:
    print(f"{name:28}" + "".join(f"{cell:>12}" for cell in cells), flush=True)


def launch_from(folder: Path | None) -> lenscast.Client:
    with patch.dict(os.environ, {"LENSCAST_BIN_DIR": str(folder)} if folder else {}):
        return lenscast.launch()


def cpu_ms(client: lenscast.Client, timer: Timer, rates: list[float], seconds: float) -> float:
    """For a frame. The frames a second are added to `rates`."""
    before, start = cpu_seconds(client), time.perf_counter()
    rates.append(timer(seconds))
    frames = rates[-1] * (time.perf_counter() - start)
    return 1000 * (cpu_seconds(client) - before) / frames


def measure(set_up: SetUp, options: Options) -> tuple[float, dict[str, list[float]]]:
    """This build's frames a second, and each build's CPU time in each round."""
    builds = {"own": None, **({"baseline": options.baseline} if options.baseline else {})}
    rates: dict[str, list[float]] = {build: [] for build in builds}
    timers: dict[str, Timer] = {}
    with ExitStack() as stack:
        for build, folder in builds.items():
            client = stack.enter_context(launch_from(folder))
            timer = set_up(client)
            for _ in range(2):  # The first may be spent on one frame.
                timer(options.seconds / 2)
            timers[build] = partial(cpu_ms, client, timer, rates[build])
        rounds = take_turns(timers, options)
    return statistics.median(rates["own"]), rounds


def print_costs(cases: Mapping[str, SetUp], goals: Mapping[str, float], options: Options) -> None:
    """The first case is the plain one. `goals` are speed-ups over version 0.1."""
    print(f"CPU ms: of the server and its workers, for a frame. Medians of {options.rounds} rounds")
    compared = ("baseline ms", "x faster", "goal vs 0.1") if options.baseline else ()
    print_row("", "frames/s", "CPU ms", "ms added", *compared)
    plain_ms = None
    for title, set_up in cases.items():
        if plain_ms is not None and not options.has_row(title):
            continue
        rate, rounds = measure(set_up, options)
        ms = statistics.median(rounds["own"])
        plain_ms = plain_ms or ms
        cells = [f"{rate:.1f}", f"{ms:.2f}", f"{ms - plain_ms:+.2f}"]
        if other := rounds.get("baseline"):
            gain = statistics.median(a / b for a, b in zip(other, rounds["own"]))
            cells += [f"{statistics.median(other):.2f}", f"{gain:.2f}", str(goals.get(title, "-"))]
        print_row(title, *cells)
