"""What a mirror, its labels and a planar reflector cost, beside a plain capture."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from typing import NamedTuple

import lenscast
from costs import print_row
from effects import Keys
from measures import rate
from truth import PLAIN
from workloads import FOV_X_DEG, TARGET, WORKLOADS, Workload

ROUNDS = 3
SEEN = (*PLAIN, "seen_instance", "seen_depth", "bounces")
# It stands behind the objects, and shows them all.
MIRROR: Keys = {
    "shape": "plane",
    "size": (0.89, 0.36),
    "position": (0, 0.38, 0.18),
    "rpy_deg": (90, 0, 0),
    "surface": {"mode": "mirror"},
}
POLISHED: Keys = {"roughness": 0.05, "metalness": 0.5}


class Case(NamedTuple):
    mirror: Keys | None = None
    passes: tuple[str, ...] = PLAIN
    table: Keys | None = None
    reflectors: tuple[Keys, ...] = ()


CASES = {
    "plain": Case(),
    "a mirror": Case(MIRROR),
    "a mirror, + the seen passes": Case(MIRROR, SEEN),
    "a mirror, with steam": Case({**MIRROR, "surface": {"steam": 0.5}}),
    "a mirror out of view": Case({**MIRROR, "position": (5, 0.38, 0.18)}),
    "a polished table": Case(table=POLISHED),
    "+ a planar reflector": Case(table=POLISHED, reflectors=({"position": (0, 0, 0)},)),
}


def sway(work: Workload) -> Iterator[lenscast.Camera]:
    """A new viewpoint for every frame, always in front of the mirror."""
    for frame in count():
        eye = (0.1 * math.sin(frame * 2.4), -0.75, 0.5 + 0.03 * math.sin(frame * 0.7))
        yield lenscast.Camera(work.width, work.height, fov_x_deg=FOV_X_DEG, eye=eye, target=TARGET)


def set_up(world: lenscast.World, work: Workload, case: Case) -> None:
    world.load({**work.scene, "reflectors": case.reflectors})
    world.update({work.objects[0]["name"]: case.table or {}})
    if case.mirror:
        world.spawn("mirror", **case.mirror)


def measure(world: lenscast.World, work: Workload, case: Case, seconds: float) -> float:
    set_up(world, work, case)
    with closing(world.capture_many(sway(work), case.passes)) as frames:
        return rate(frames, seconds)


def run(seconds: float) -> None:
    name = "blocks" if WORKLOADS["tabletop"].missing_model else "tabletop"
    work = WORKLOADS[name]
    with lenscast.launch() as client:
        world = client.world()
        set_up(world, work, CASES["a mirror"])
        frame = world.capture(next(sway(work)), object_info="visible")
        print(
            f"RGB, depth and mask of {name}. The mirror covers "
            f"{frame.surfaces['mirror'].coverage:.0%} of the view, and shows "
            f"{len(frame.objects['mirror'].reflections or ())} of {len(work.objects)} objects"
        )
        print_row("", "frames/s", "ms a frame", "x plain")
        # In turns, so that a change in the machine's speed is not taken for a cost.
        rounds = [
            [measure(world, work, case, seconds / ROUNDS) for case in CASES.values()]
            for _ in range(ROUNDS)
        ]
    rates = [statistics.median(own) for own in zip(*rounds)]
    for title, own in zip(CASES, rates):
        print_row(title, f"{own:.1f}", f"{1000 / own:.1f}", f"{rates[0] / own:.2f}")
