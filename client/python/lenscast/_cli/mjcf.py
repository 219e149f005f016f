"""An MJCF file as the scene of a command."""

from __future__ import annotations

import math
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import click

from .._errors import BadModelError, InvalidArgumentError
from .._world.world import World

_FREE_CAMERA = "free"  # MuJoCo's, which frames the model.


def is_mjcf(path: Path) -> bool:
    if path.suffix.lower() not in (".xml", ".mjcf"):
        return False
    with suppress(OSError, ElementTree.ParseError), path.open("rb") as file:
        return bool(next(ElementTree.iterparse(file, ["start"]))[1].tag != "robot")
    return path.is_file()  # MuJoCo's parser is more lenient, and says what is wrong.


class Simulation:
    def __init__(self, path: Path) -> None:
        try:
            import mujoco
        except ModuleNotFoundError:
            raise click.ClickException("an MJCF file needs MuJoCo: pip install mujoco") from None
        self._mujoco: Any = mujoco
        try:
            self._model = mujoco.MjModel.from_xml_path(str(path))
        except ValueError as error:
            raise BadModelError(f"{path}: {str(error).strip()}") from None
        self._data = mujoco.MjData(self._model)

    def __call__(self, world: World) -> None:
        """Replace the world's contents with the model, as MuJoCo would draw it."""
        from ..bridges._mujoco.bridge import MujocoBridge
        from ..bridges._mujoco.cameras import scene_camera

        self._mujoco.mj_forward(self._model, self._data)
        world.load({})
        self._bridge = bridge = MujocoBridge(world, self._model, self._data)
        if _FREE_CAMERA not in world.cameras():
            world.add_camera(_FREE_CAMERA, scene_camera(bridge._scene, 640, 480))

    def run_until(self, time: float) -> None:
        """With no controls, to the nearest time step."""
        steps = (time - self._data.time) / self._model.opt.timestep
        if not -0.5 <= steps < math.inf:
            raise InvalidArgumentError(
                f"a simulation cannot run from {self._data.time:g} s to {time}"
            )
        for _ in range(round(steps)):
            self._mujoco.mj_step(self._model, self._data)
        self._mujoco.mj_forward(self._model, self._data)
        self._bridge.step()
