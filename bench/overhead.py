"""What the client and the server add to a worker's time, at each size and by each transport."""

from __future__ import annotations

import statistics
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import lenscast
from costs import print_row
from rounds import Options, Timer
from speed import timer
from workloads import WORKLOADS

SIZES = ((84, 84), (128, 128), (640, 480), (1920, 1080))


def times(client: lenscast.Client) -> tuple[float, ...]:
    """The wall clock, then the CPU time of this process and of the server's loop."""
    server_ns = int(Path(f"/proc/{client.pid}/schedstat").read_text().split()[0])
    return time.perf_counter(), time.process_time(), server_ns / 1e9


def frame_ms(client: lenscast.Client, rate: Timer, seconds: float) -> list[float]:
    before, frames_a_second = times(client), rate(seconds)
    spent = [end - start for start, end in zip(before, times(client))]
    return [1000 * part / (frames_a_second * spent[0]) for part in spent]


def run(options: Options) -> None:
    print("Milliseconds for a frame of blocks: on the clock, and of CPU time outside the workers")
    print_row("", "clock", "client", "server")
    work = WORKLOADS["blocks"]
    with (
        lenscast.launch(scene=work.scene) as owner,
        lenscast.connect(*owner.address, shared_memory=False) as remote,
    ):
        for (width, height), client, many in product(SIZES, (owner, remote), (True, False)):
            way = "shared" if client.shared_memory else "socket"
            title = f"{width}x{height} {way} {'many' if many else 'one'}"
            if options.has_row(title):
                sized = replace(work, width=width, height=height)
                rate = timer(client.world("default"), sized, many)
                rate(options.seconds)
                rounds = [frame_ms(owner, rate, options.seconds) for _ in range(options.rounds)]
                print_row(title, *(f"{statistics.median(part):.3f}" for part in zip(*rounds)))
