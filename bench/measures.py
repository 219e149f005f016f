"""Rates, latency, memory and CPU time of a running Lenscast."""

from __future__ import annotations

import itertools
import os
import resource
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

import lenscast
from workloads import FOV_X_DEG, TABLE_ORBIT, Orbit

WARM_UP_S = 1.0
# PSS without mapped files, whose share varies with the machine's other processes.
DATA = ("Pss_Anon", "Pss_Shmem")

T = TypeVar("T")


def orbit(width: int, height: int, path: Orbit = TABLE_ORBIT) -> Iterator[lenscast.Camera]:
    for eye in map(path.eye, itertools.count()):
        yield lenscast.Camera(width, height, fov_x_deg=FOV_X_DEG, eye=eye, target=path.target)


def burst_rate(
    work: Callable[[Iterator[T]], Iterable[object]], jobs: Iterator[T], seconds: float
) -> float:
    """Jobs a second, from an idle server until it is idle again, so that rounds never overlap."""
    start = time.perf_counter()

    def in_time() -> Iterator[T]:
        yield next(jobs)
        while time.perf_counter() - start < seconds:
            yield next(jobs)

    return sum(1 for _ in work(in_time())) / (time.perf_counter() - start)


def rate(frames: Iterator[lenscast.Frame], seconds: float) -> float:
    """Frames a second, after every worker has prepared the models."""
    for _ in itertools.islice(frames, 2 * len(os.sched_getaffinity(0)) + 4):
        pass
    start = time.perf_counter()
    while time.perf_counter() - start < min(WARM_UP_S, seconds):
        next(frames)
    start, count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        next(frames)
        count += 1
    return count / elapsed


def pipelined_rate(world: lenscast.World, width: int, height: int, seconds: float) -> float:
    with closing(world.capture_many(orbit(width, height))) as frames:
        return rate(frames, seconds)


def median_latency_ms(world: lenscast.World, count: int = 500) -> float:
    """Of a 16x12 capture, which is nearly all fixed cost."""
    times = []
    for camera in itertools.islice(orbit(16, 12), count):
        start = time.perf_counter()
        world.capture(camera)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def server_pids(client: lenscast.Client) -> list[int]:
    assert client.pid
    return [client.pid, *(worker["pid"] for worker in client.stats()["workers"])]


def _read_processes(pids: Iterable[int], name: str) -> Iterator[str]:
    for pid in pids:
        with suppress(OSError):  # It is not running.
            yield Path(f"/proc/{pid}/{name}").read_text()


def process_mb(pids: Iterable[int], *kinds: str) -> float:
    lines = "".join(_read_processes(pids, "smaps_rollup")).splitlines()
    return sum(int(line.split()[1]) for line in lines if line.split(":")[0] in kinds) / 1024


def memory_mb(client: lenscast.Client, kind: str = "Pss") -> float:
    """Of the server and its workers. `Pss` counts a shared page once, `Rss` in each process."""
    return process_mb(server_pids(client), kind)


def data_mb(client: lenscast.Client) -> float:
    return process_mb(server_pids(client), *DATA)


def allow_many_files() -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))


def cpu_seconds(client: lenscast.Client) -> float:
    """Of the server and its workers, with all their threads."""
    return sum(map(process_seconds, server_pids(client)))


def process_seconds(pid: int) -> float:
    with suppress(OSError):  # It is not running.
        return time.clock_gettime(~pid << 3 | 2)  # Linux's clock_getcpuclockid.
    return 0
