"""Lenscast's benchmarks. docs/performance.md and docs/benchmarks.md explain the figures."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import cores
import effects
import environments
import generate
import growth
import host
import interfaces
import lenscast
import loading
import mirrors
import network
import outdoors
import overhead
import photo
import robots
import ros
import sharing
import soak
import speed
import transfer
import truth
import views
from rounds import PEERS, Options
from workloads import WORKLOADS

RENDERERS = ("lenscast", *PEERS)
SUITES: dict[str, Callable[[Options, argparse.Namespace], None]] = {
    "speed": lambda o, words: speed.run(o, words.workloads),
    "views": lambda o, _: views.run(o),
    "cores": lambda o, _: cores.run(o),
    "overhead": lambda o, _: overhead.run(o),
    "host": lambda o, _: host.run(o),
    "effects": lambda o, _: effects.run(o),
    "truth": lambda o, _: truth.run(o),
    "photo": lambda o, _: photo.run(o),
    "mirrors": lambda o, _: mirrors.run(o.seconds),
    "outdoors": lambda o, _: outdoors.run(o.seconds),
    "generate": lambda o, words: generate.run(o, words.count or 1000),
    "transfer": lambda o, words: transfer.run(o.only, words.rounds or 3),
    "robots": lambda o, _: robots.run(o),
    "ros": lambda o, _: ros.run(o.seconds),
    "mujoco": lambda o, _: environments.run(o),
    "network": lambda o, _: network.run(o.seconds),
    "growth": lambda o, _: growth.run(o),
    "interfaces": lambda o, _: interfaces.run(o),
    "loading": lambda o, _: loading.run(o),
    "soak": lambda _, words: soak.run(words.count or 2000),
    "sharing": lambda o, _: sharing.run(o.seconds),
}
SECONDS = {
    **dict.fromkeys(("speed", "robots", "cores"), 1.5),
    **dict.fromkeys(("views", "effects", "truth", "interfaces"), 1),
    **dict.fromkeys(("growth", "overhead", "host"), 0.5),
    "mujoco": 0.3,
    "sharing": 10,
    "ros": 10,
}
# The suites that an option is for.
READERS = {
    "workloads": ("speed",),
    "renderers": ("speed",),
    "rounds": (
        *(suite for suite in SECONDS if suite not in ("sharing", "ros")),
        "loading",
        "photo",
        "transfer",
    ),
    "only": (
        *("views", "overhead", "host", "effects", "truth", "mujoco"),
        *("loading", "photo", "transfer", "interfaces"),
    ),
    "baseline": ("host", "effects", "truth", "generate"),
    "pictures": ("speed", "robots", "views", "mujoco", "photo"),
    "save": ("speed", "growth"),
    "count": ("generate", "soak"),
}


def some_of(known: Collection[str], text: str) -> tuple[str, ...]:
    if unknown := [name for name in text.split(",") if name not in known]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(known)}")
    return tuple(text.split(","))


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def pattern(text: str) -> str:
    try:
        return re.compile(text).pattern
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def built_server(checkout: str) -> Path:
    folder = Path(checkout, "build/release/server").resolve()
    if not (folder / "lenscast-server").is_file():
        raise argparse.ArgumentTypeError(f"there is no server in {folder}; do ./run setup there")
    return folder


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("suite", nargs="?", choices=SUITES, default="speed")
    parser.add_argument(
        "--seconds",
        type=float,
        help="for each figure; 3, or 10 for sharing. With rounds, for each; 0.3 to 1.5",
    )
    parser.add_argument("--no-peers", action="store_true", help="measure Lenscast alone")
    parser.add_argument("--peers-python", type=Path, help=argparse.SUPPRESS)

    def add(name: str, kind: Callable[[str], object], value: str, meaning: str) -> None:
        meaning = f"{', '.join(READERS[name])}: {meaning}"
        parser.add_argument(f"--{name}", type=kind, metavar=value, help=meaning)

    add("workloads", partial(some_of, WORKLOADS), "A,B", f"only these of {', '.join(WORKLOADS)}")
    add("renderers", partial(some_of, RENDERERS), "A,B", f"only these of {', '.join(RENDERERS)}")
    add("rounds", positive, "N", "turns that each contender gets; 5. For transfer, seeds; 3")
    add("only", pattern, "REGEX", "only the rows whose titles match")
    add("baseline", built_server, "DIR", "compare with this built checkout")
    add("pictures", Path, "DIR", "save each renderer's first frame there")
    add("save", Path, "FILE", "write the figures, for ./run bench plot FILE...")
    add("count", positive, "N", "images in the larger set, 1000; rounds, 2000")
    words = parser.parse_args()
    if words.seconds and words.suite in ("loading", "photo", "transfer"):
        parser.error(f"the length of {words.suite} is set by --rounds")
    if words.seconds and words.suite == "soak":
        parser.error("the length of soak is set by --count")
    for name, suites in READERS.items():
        if getattr(words, name) is not None and words.suite not in suites:
            parser.error(f"--{name} is for {', '.join(suites)}, not {words.suite}")
    return words


def main() -> None:
    words = parse()
    options = Options(
        words.seconds or SECONDS.get(words.suite, 3),
        words.rounds or 5,
        None if words.no_peers else words.peers_python,
        words.renderers or RENDERERS,
        words.pictures,
        words.save,
        words.baseline,
        words.only or "",
    )
    for folder in (options.pictures, options.save and options.save.parent):
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
    with lenscast.launch() as client:
        count = len(os.sched_getaffinity(0))
        print(f"{count} cores, {client.workers} workers on {client.device['name']}\n", flush=True)
    SUITES[words.suite](options, words)


if __name__ == "__main__":
    main()
