"""What a second core gives: to a series of captures, and to one large capture on its own."""

from __future__ import annotations

import os
import statistics
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import lenscast
from costs import print_row
from rounds import WARM_UP_S, Options, Timer, take_turns
from speed import timer
from workloads import WORKLOADS, Workload

SERIES_GOAL, LONE_GOAL = 1.7, 1.6


@contextmanager
def confined(cores: Sequence[int]) -> Iterator[None]:
    everywhere = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, everywhere)


def rate_on(cores: Sequence[int], rate: Timer, seconds: float) -> float:
    with confined(cores):
        return rate(seconds)


def compare(title: str, work: Workload, pipelined: bool, options: Options) -> None:
    timers: dict[str, Timer] = {}
    with ExitStack() as stack:
        for name, count in (("one", 1), ("two", 2)):
            cores = sorted(os.sched_getaffinity(0))[:count]
            with confined(cores):
                world = stack.enter_context(lenscast.launch(scene=work.scene)).world("default")
            timers[name] = partial(rate_on, cores, timer(world, work, pipelined))
            timers[name](WARM_UP_S)
        one, two = take_turns(timers, options).values()
    gain = statistics.median(b / a for a, b in zip(one, two))
    times = (f"{1000 / statistics.median(rates):.2f}" for rates in (one, two))
    print_row(title, *times, f"{gain:.2f}", str(SERIES_GOAL if pipelined else LONE_GOAL))


def run(options: Options) -> None:
    if len(os.sched_getaffinity(0)) < 2:
        print("skipped: there is only one core")
        return
    print("Milliseconds a frame, with the client, the server and its workers kept to those cores")
    print_row("", "one core", "two cores", "x faster", "goal")
    compare("blocks, pipelined", WORKLOADS["blocks"], True, options)
    for name in ("blocks", "tabletop", "room"):
        if not WORKLOADS[name].missing_model:
            work = replace(WORKLOADS[name], width=1920, height=1080)
            compare(f"{name}, a lone 1080p", work, False, options)
