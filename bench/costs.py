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
Timed = tuple[Timer, list[float]]  # Of CPU ms, with the frames a second of each call.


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


def cpu_timer(stack: ExitStack, set_up: SetUp, folder: Path | None, options: Options) -> Timed:
    client = stack.enter_context(launch_from(folder))
    timer, rates = set_up(client), list[float]()
    for _ in range(2):  # The first may be spent on one frame.
        timer(options.seconds / 2)
    return partial(cpu_ms, client, timer, rates), rates


def ratio(first: list[float], second: list[float]) -> str:
    return f"{statistics.median(a / b for a, b in zip(first, second)):.2f}"


def print_costs(cases: Mapping[str, SetUp], goals: Mapping[str, float], options: Options) -> None:
    """The first case is the plain one. `goals` are speed-ups over version 0.1."""
    print(f"CPU ms: of the server and its workers, for a frame. Medians of {options.rounds} rounds")
    compared = ("baseline ms", "x faster", "goal vs 0.1") if options.baseline else ()
    print_row("", "frames/s", "CPU ms", "x plain", *compared)
    with ExitStack() as whole:
        # It takes turns with every row, since the machine's speed wanders.
        plain, _ = cpu_timer(whole, next(iter(cases.values())), None, options)
        for title in filter(options.has_row, cases):
            with ExitStack() as stack:
                own, rates = cpu_timer(stack, cases[title], None, options)
                timers = {"plain": plain, "own": own}
                if options.baseline:
                    timers["baseline"], _ = cpu_timer(
                        stack, cases[title], options.baseline, options
                    )
                rounds = take_turns(timers, options)
            cells = [f"{statistics.median(rates):.1f}", f"{statistics.median(rounds['own']):.2f}"]
            cells.append(ratio(rounds["own"], rounds["plain"]))
            if other := rounds.get("baseline"):
                cells += [f"{statistics.median(other):.2f}", ratio(other, rounds["own"])]
                cells.append(str(goals.get(title, "-")))
            print_row(title, *cells)
