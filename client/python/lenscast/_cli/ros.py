"""`lenscast ros`."""

from __future__ import annotations

import json
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from .._json import Json
from .._session.client import Client
from .._session.launch import launch
from .._world.scene_file import Scene
from . import common
from .access import Access, access_options

_ROS_ARGUMENTS = "--ros-args"
_LEAST_RATE, _MOST_RATE = 0.001, 1000


class _Command(click.Command):
    """Leaves to ROS what a launch file appends for it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own = args.index(_ROS_ARGUMENTS) if _ROS_ARGUMENTS in args else len(args)
        ctx.meta[_ROS_ARGUMENTS] = args[own:]
        return super().parse_args(ctx, args[:own])


@click.command(cls=_Command, epilog=f"Everything after {_ROS_ARGUMENTS} is passed to ROS.")
@click.argument("scene", type=common.FILE, required=False)
@click.option(
    "--robot",
    metavar="NAME",
    show_default="the scene's only robot",
    help="The object that `/joint_states` drives. Its entry in the scene may give just a "
    "`position`, a `label` or `package_paths`, and leave the model to `robot_description`.",
)
@click.option(
    "--rate",
    metavar="[CAMERA=]HZ",
    multiple=True,
    show_default="30",
    help="The frames per second of all cameras or of one, in the time of the messages' stamps. "
    "This flag may be repeated.",
)
@click.option(
    "--noise",
    metavar="[CAMERA=]SENSOR",
    multiple=True,
    help="A depth sensor such as `stereo`, a preset such as `realsense-d435`, or the keys of "
    "`noise` as JSON. The camera's `points` and `scan` are then made from `depth_noisy`. This flag "
    "may be repeated.",
)
@click.option(
    "--world-frame",
    metavar="FRAME",
    default="world",
    show_default=True,
    help="The TF frame of the scene's coordinates, such as `map` or `odom`.",
)
@click.option(
    "--depth-encoding",
    type=click.Choice(["32FC1", "16UC1"]),
    default="32FC1",
    show_default=True,
    help="Whether depth images hold metres as floats or millimetres as integers.",
)
@common.server_option
@access_options
@common.device_option
def ros(
    scene: Path | None,
    robot: str | None,
    rate: Sequence[str],
    noise: Sequence[str],
    world_frame: str,
    depth_encoding: str,
    server: str | None,
    access: Access,
    device: str | None,
) -> None:
    """Publish a scene's cameras in ROS 2, following `/joint_states`, `/tf` and `/clock`.

    SCENE is a scene file. Without it, the scene holds only the robot from `robot_description`.
    """
    access.check_is_for(server, device)
    rates, noises = _by_camera(["30", *rate], _read_rate), _by_camera(noise, _read_noise)
    read = common.read_scene_or_model(scene, None, None) if scene else Scene(common.STUDIO)
    if not isinstance(read, Scene):
        raise click.UsageError("an MJCF file needs MuJoCo to move it; use a MujocoBridge")
    try:
        from .._ros.node import Settings, run
    except ModuleNotFoundError as error:
        raise click.ClickException(
            f"this Python has no {error.name}; source ROS 2's setup file, and install Lenscast for "
            "the Python that ROS uses"
        ) from None

    def connect() -> Client:
        return access.connect(server, "ros") if server else launch(device=device)

    robot = robot if scene else robot or "robot"
    ros_arguments = click.get_current_context().meta[_ROS_ARGUMENTS]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        run(
            connect,
            read,
            Settings(robot, rates, noises, world_frame, depth_encoding, ros_arguments),
        )


def _by_camera(given: Sequence[str], read: Callable[[str], Any]) -> dict[str, Any]:
    """What is for all cameras has the name ""."""
    return {name: read(value) for name, _, value in (one.rpartition("=") for one in given)}


def _read_rate(text: str) -> float:
    with suppress(ValueError):
        if _LEAST_RATE <= float(text) <= _MOST_RATE:
            return float(text)
    raise click.UsageError(
        f"--rate takes {_LEAST_RATE} to {_MOST_RATE} frames a second, not '{text}'"
    )


def _read_noise(text: str) -> Json:
    if not text.lstrip().startswith("{"):
        return {"sensor" if text in ("simple", "stereo", "lidar") else "preset": text}
    try:
        return dict(json.loads(text))
    except ValueError as error:
        raise click.UsageError(f"--noise is not JSON: {error}") from None
