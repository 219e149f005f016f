"""What each effect costs, and good pictures beside MuJoCo's."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import lenscast
from costs import print_costs, print_row
from measures import burst_rate, orbit
from rounds import WARM_UP_S, Options, Timer, open_peer, take_turns
from workloads import WORKLOADS, Workload

Keys = dict[str, Any]

SUN = {"type": "sun", "direction": (-0.3, 0.4, -0.85)}
AMBIENT = {"type": "ambient"}
LAMP = {"position": (0.3, -0.3, 0.9), "intensity": 2}
# Bright at the top and dim below. What it shows has no bearing on its cost.
ENVIRONMENT = {
    "type": "environment",
    "image": np.linspace(0.8, 0.1, 512, dtype=np.float32)[:, None, None] * np.ones((1024, 3), "f4"),
}
SHADOWS = {"shadows": True}


class Case(NamedTuple):
    quality: str | Keys | None = None
    lights: tuple[Keys, ...] = (SUN, AMBIENT)
    material: Keys | None = None
    moving: bool = False


CASES = {
    "plain": Case(),
    "shadows": Case(SHADOWS),
    "shadows, an object moving": Case(SHADOWS, moving=True),
    "fxaa": Case({"antialias": "fxaa"}),
    "msaa": Case({"antialias": "msaa"}),
    "exposure, tone_mapping": Case({"exposure": 0.5, "tone_mapping": "neutral"}),
    "fog": Case({"fog": True}),
    "bloom": Case({"bloom": True}),
    "ambient_occlusion": Case({"ambient_occlusion": True}),
    "indirect_light": Case({"indirect_light": True}),
    "motion_blur": Case({"motion_blur": {"camera_velocity": (1, 0, 0)}}),
    "glossy materials": Case(material={"roughness": 0.4}),
    "a point light": Case(lights=(SUN, AMBIENT, {"type": "point", **LAMP})),
    "a spot light": Case(lights=(SUN, AMBIENT, {"type": "spot", **LAMP})),
    "sky": Case(lights=(SUN, {"type": "sky"})),
    "environment": Case(lights=(SUN, ENVIRONMENT)),
    **{f"preset {name}": Case(name) for name in ("fast", "high", "best")},
}
GOALS = {"preset fast": 3, "preset high": 5}
CONTENDERS = {
    f"{kind}{', an object moving' if moving else ''}": Case(
        {**SHADOWS, "antialias": kind}, (SUN, ENVIRONMENT), moving=moving
    )
    for moving in (False, True)
    for kind in ("fxaa", "msaa")
}


def timer(work: Workload, case: Case, client: lenscast.Client) -> Timer:
    scene = {**work.scene, "lights": case.lights}
    for entry in scene["objects"]:
        entry.update(case.material or {})
    mover = scene["objects"][-1]
    world = client.world()
    world.load(scene)

    def cameras() -> Iterator[lenscast.Camera]:
        for frame, camera in enumerate(orbit(work.width, work.height)):
            if case.moving:
                position = np.add(mover["position"], (0.001 * (frame % 20), 0, 0))
                world.update({mover["name"]: {"position": position}})
            yield camera

    return partial(burst_rate, partial(world.capture_many, quality=case.quality), cameras())


def contest(workload: str, options: Options) -> None:
    print("\nWith shadows and environment light; MuJoCo with shadows and 4x multisampling")
    print_row("", "frames/s", "x mujoco")
    with ExitStack() as stack:
        client = stack.enter_context(lenscast.launch())
        own = {name: timer(WORKLOADS[workload], case, client) for name, case in CONTENDERS.items()}
        for warm_up in own.values():
            warm_up(WARM_UP_S)
        peer = None
        if options.peers_python:
            peer = open_peer(stack, options, "mujoco-effects", workload)
        rounds = take_turns({**(peer.timers if peer else {}), **own}, options)
    figure = peer.figure(rounds) if peer else "-"
    print_row("mujoco", figure if isinstance(figure, str) else f"{figure:.1f}")
    for name in own:
        lead = peer and peer.lead(rounds[name], rounds)
        print_row(name, f"{statistics.median(rounds[name]):.1f}", f"{lead:.2f}" if lead else "-")


def run(options: Options) -> None:
    workload = "blocks" if WORKLOADS["tabletop"].missing_model else "tabletop"
    print(f"RGB, depth and mask of {workload}, with one thing added at a time")
    cases = {name: partial(timer, WORKLOADS[workload], case) for name, case in CASES.items()}
    print_costs(cases, GOALS, options)
    if not options.only:
        contest(workload, options)
