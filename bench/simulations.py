"""One real environment, drawn by MuJoCo's classic renderer and by Lenscast.

It runs in a Python that has the environment's library, and prints a line of JSON for each size.
"""

from __future__ import annotations

import argparse
import copy
import importlib
import json
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import mujoco
import numpy as np
from numpy.typing import NDArray
from PIL import Image

import lenscast
from environments import SIZES
from lenscast.bridges import MujocoRenderer
from measures import process_seconds, server_pids

STATES, STEPS_BETWEEN = 6, 5
DIFFERENCE_GAIN = 8


class Environment(NamedTuple):
    act: Callable[[], object]  # At random.
    render: Callable[[], object]


def dm_control(name: str, camera: str) -> Environment:
    if "-" in name:
        env = importlib.import_module("dm_control.suite").load(*name.split("-"), {"random": 0})
    else:
        env = importlib.import_module("dm_control.manipulation").load(name, seed=0)
    env.reset()
    spec, random = env.action_spec(), np.random.default_rng(0)
    return Environment(
        lambda: env.step(random.uniform(spec.minimum, spec.maximum, spec.shape)),
        lambda: env.physics.render(camera_id=camera or 0),
    )


def gymnasium(name: str, camera: str, **keys: object) -> Environment:
    keys.update({"camera_name": camera} if camera else {})
    env = importlib.import_module("gymnasium").make(name, render_mode="rgb_array", **keys)
    env.reset(seed=0)
    env.action_space.seed(0)
    return Environment(lambda: env.step(env.action_space.sample()), env.render)


def robosuite(name: str, camera: str) -> Environment:
    camera = camera or "agentview"
    env = importlib.import_module("robosuite").make(name, "Panda", use_camera_obs=False, seed=0)
    env.reset()
    random = np.random.default_rng(0)
    return Environment(
        lambda: env.step(random.uniform(*env.action_spec)),
        lambda: env.sim.render(84, 84, camera_name=camera),
    )


LIBRARIES: dict[str, Callable[[str, str], Environment]] = {
    "dm_control": dm_control,
    "gymnasium": gymnasium,
    "robotics": lambda name, camera: gymnasium(f"gymnasium_robotics:{name}", camera),
    "metaworld": lambda name, camera: gymnasium(
        "metaworld:Meta-World/MT1", camera or "corner", env_name=name, seed=0
    ),
    "robosuite": robosuite,
}


@dataclass
class Episode:
    """Some states of an environment, and what its library tells MuJoCo when it draws them."""

    model: Any
    states: list[Any]
    option: Any
    camera: Any
    flags: NDArray[np.uint8]

    def open(self, kind: Callable[..., Any], width: int, height: int) -> Any:
        limits = self.model.vis.global_
        limits.offwidth, limits.offheight = width, height
        renderer = kind(self.model, height, width)
        renderer.scene.flags[:] = self.flags
        return renderer

    def draw(self, renderer: Any, state: Any) -> Any:
        renderer.update_scene(state, self.camera, self.option)
        return renderer.render()

    def pictures(self, renderer: Any) -> tuple[NDArray[np.int16], NDArray[np.int32]]:
        renderer.enable_segmentation_rendering()
        masks = [self.draw(renderer, state) for state in self.states]
        renderer.disable_segmentation_rendering()
        colors = [self.draw(renderer, state) for state in self.states]
        return np.array(colors, np.int16), np.array(masks)

    def cpu_ms(self, renderer: Any, clock: Callable[[], float], seconds: float) -> float:
        """For a frame, over whole turns through the states."""
        start, frames = clock(), 0
        while not frames or clock() - start < seconds:
            for state in self.states:
                self.draw(renderer, state)
            frames += len(self.states)
        return 1000 * (clock() - start) / frames


def record(env: Environment) -> Episode:
    with patch.object(mujoco, "mjv_updateScene", wraps=mujoco.mjv_updateScene) as spy:
        env.render()
    model, data, option, _, camera, _, scene = spy.call_args.args
    states = []
    for _ in range(STATES):
        for _ in range(STEPS_BETWEEN):
            env.act()
        states.append(copy.copy(data))
    return Episode(model, states, option, camera, scene.flags.copy())


def compare(
    episode: Episode, client: lenscast.Client, size: tuple[int, int], words: argparse.Namespace
) -> dict[str, float]:
    def ours(model: Any, height: int, width: int) -> Any:
        return MujocoRenderer(model, height, width, client=client)

    def all_processes() -> float:
        return time.process_time() + sum(map(process_seconds, pids))

    with episode.open(mujoco.Renderer, *size) as theirs, episode.open(ours, *size) as own:
        (wanted, wanted_masks), (colors, masks) = episode.pictures(theirs), episode.pictures(own)
        pids = server_pids(client)
        rounds = [
            (
                episode.cpu_ms(theirs, time.process_time, words.seconds),
                episode.cpu_ms(own, all_processes, words.seconds),
            )
            for _ in range(words.rounds)
        ]
    difference, equal = np.abs(colors - wanted), (masks == wanted_masks).all(axis=-1)
    if words.pictures:
        worst = difference.mean(axis=(1, 2, 3)).argmax()
        unequal = np.dstack([255 * ~equal[worst]] * 3)
        top = np.hstack([wanted[worst], colors[worst]])
        bottom = np.hstack([np.minimum(DIFFERENCE_GAIN * difference[worst], 255), unequal])
        name = "{}-{}x{}.png".format(words.environment.replace("/", "-"), *size)
        Image.fromarray(np.vstack([top, bottom]).astype(np.uint8)).save(words.pictures / name)
    figures = {"difference": float(difference.mean()), "equal": float(equal.mean())}
    if rounds:
        figures["mujoco_ms"], figures["own_ms"] = map(statistics.median, zip(*rounds))
        figures["gain"] = statistics.median(a / b for a, b in rounds)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", help=f"LIBRARY/NAME[/CAMERA]; {', '.join(LIBRARIES)}")
    parser.add_argument("--sizes", default=",".join(SIZES))
    parser.add_argument("--seconds", type=float, default=0.3)
    parser.add_argument("--rounds", type=int, default=0, help="of timing")
    parser.add_argument("--pictures", type=Path)
    words = parser.parse_args()
    library, name, camera = f"{words.environment}/".split("/")[:3]
    env = LIBRARIES[library](name, camera)  # Freed later, its GL context would take ours along.
    episode = record(env)
    with lenscast.launch(device="cpu") as client:
        for size in words.sizes.split(","):
            width, height = map(int, size.split("x"))
            figures = compare(episode, client, (width, height), words)
            print(json.dumps({"size": size, **figures}), flush=True)


if __name__ == "__main__":
    main()
