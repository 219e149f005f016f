"""Lenscast and its peers, timed in turns so that a change in the machine's speed hits all alike."""

from __future__ import annotations

import json
import os
import re
import select
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

PEERS = ("mujoco", "pybullet", "pyrender")
WARM_UP_S = 1.5  # Enough viewpoints to meet every material, for which a peer compiles a shader.
PEER_LIMIT_S = 120  # To load, or for one frame.
PEER_LIMIT_MB = 4096  # For each process. All of a peer's may also have only half of the machine's.
SLOW_FRAME_S = 10  # A peer that needs this long is timed over its first frame alone.
_PAGE_MB = os.sysconf("SC_PAGE_SIZE") / 2**20

Timer = Callable[[float], float]  # Works for that many seconds, and gives a rate.


@dataclass(frozen=True)
class Options:
    seconds: float
    rounds: int
    peers_python: Path | None = None
    renderers: tuple[str, ...] = ("lenscast", *PEERS)
    pictures: Path | None = None
    save: Path | None = None
    baseline: Path | None = None  # The folder of another build's server.
    only: str = ""  # A regular expression.

    def wants(self, renderer: str) -> bool:
        return renderer in self.renderers and (renderer == "lenscast" or bool(self.peers_python))

    def has_row(self, title: str) -> bool:
        return bool(re.search(self.only, title))

    def picture(self, workload: str, renderer: str) -> Path | None:
        return self.pictures and self.pictures / f"{workload}-{renderer}.png"

    def record(self, suite: str, results: object) -> None:
        if self.save:
            self.save.write_text(json.dumps({"format": 1, suite: results}, indent=1) + "\n")


class PeerStoppedError(Exception):
    """Its text is short enough for a table."""


class Team:
    """Processes of one peer that draw at the same time."""

    def __init__(self, stack: ExitStack, command: list[str], size: int, threads: bool) -> None:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        env = {**os.environ, "TMPDIR": folder, **({} if threads else {"LP_NUM_THREADS": "0"})}
        self._log = Path(folder, "log")
        with self._log.open("ab") as log:
            pipe = subprocess.PIPE
            self._members = [
                subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=log, env=env)
                for _ in range(size)
            ]
        stack.callback(self.stop)
        self._answers("to load")

    def stop(self) -> None:
        for member in self._members:
            member.kill()
            member.wait()

    def rate(self, seconds: float) -> float:
        for member in self._members:
            assert member.stdin
            member.stdin.write(f"{seconds}\n".encode())
        return sum(self._answers("a frame", seconds))

    def _answers(self, task: str, seconds: float = 0) -> list[float]:
        deadline, answers = time.monotonic() + seconds + PEER_LIMIT_S, []
        half_mb = os.sysconf("SC_PHYS_PAGES") * _PAGE_MB / 2
        most_mb = min(PEER_LIMIT_MB, half_mb / len(self._members))
        try:
            for member in self._members:
                assert member.stdout
                while not select.select([member.stdout], [], [], 0.2)[0]:
                    if time.monotonic() > deadline:
                        raise PeerStoppedError(f"over {PEER_LIMIT_S} s {task}")
                    if self._largest_mb() > most_mb:
                        raise PeerStoppedError(f"over {most_mb / 1024:.2g} GB")
                if not (line := member.stdout.readline()):
                    print(self._log.read_text(errors="replace")[-2000:], file=sys.stderr)
                    raise PeerStoppedError("failed")
                answers.append(float(line))
        except PeerStoppedError:
            self.stop()
            raise
        return answers

    def _largest_mb(self) -> float:
        sizes = (Path(f"/proc/{member.pid}/statm").read_text() for member in self._members)
        return max(int(size.split()[1]) for size in sizes) * _PAGE_MB


@dataclass
class Peer:
    """Its set-ups, loaded and warm; or else its only figure."""

    timers: dict[str, Timer]
    only: float | str = 0.0
    note: str = ""

    def rates(self, rounds: Mapping[str, list[float]]) -> list[float]:
        """In each round, of whichever set-up is faster."""
        return max((rounds[name] for name in self.timers), key=statistics.median)

    def figure(self, rounds: Mapping[str, list[float]]) -> float | str:
        return statistics.median(self.rates(rounds)) if self.timers else self.only

    def lead(self, own: list[float], rounds: Mapping[str, list[float]]) -> float | None:
        """How many times as fast `own` is: the median of the ratios within each round."""
        if self.timers:
            return statistics.median(a / b for a, b in zip(own, self.rates(rounds)))
        return None if isinstance(self.only, str) else statistics.median(own) / self.only


def open_peer(
    stack: ExitStack, options: Options, peer: str, workload: str, alone: bool = False
) -> Peer:
    """As one process with llvmpipe's threads, and as one without for each core, unless `alone`."""
    command = [str(options.peers_python), str(Path(__file__).with_name("peers.py")), workload, peer]
    picture = options.picture(workload, peer)
    timers: dict[str, Timer] = {}
    first_rates, notes = [], []
    for size, threads in ((1, True), (1 if alone else len(os.sched_getaffinity(0)), False)):
        try:
            extra = [f"--picture={picture}"] if picture and threads else []
            team = Team(stack, command + extra, size, threads)
            first_rates.append(team.rate(0))
            if first_rates[0] < 1 / SLOW_FRAME_S:
                team.stop()
            else:
                team.rate(WARM_UP_S)
                timers[f"{peer}, threaded" if threads else f"{peer} x{size}"] = team.rate
        except PeerStoppedError as reason:
            if threads:
                return Peer({}, str(reason))
            notes.append(f"its set-up of {size} unthreaded was stopped: {reason}")
    if not timers:
        notes.append("timed once, over one frame in each process")
    return Peer(timers, max(first_rates), "; ".join(notes))


def take_turns(timers: Mapping[str, Timer], options: Options) -> dict[str, list[float]]:
    """Each timer's rate in each round."""
    rounds = [[timer(options.seconds) for timer in timers.values()] for _ in range(options.rounds)]
    return {name: list(rates) for name, rates in zip(timers, zip(*rounds))}


def peer_rate(python: Path, peer: str, workload: str, seconds: float) -> float | str:
    """The peer's best, measured once."""
    options = Options(seconds, 1, python)
    with ExitStack() as stack:
        opened = open_peer(stack, options, peer, workload)
        return opened.figure(take_turns(opened.timers, options))
