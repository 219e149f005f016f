"""Options and helpers that several commands share."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click

from .._json import Json
from .._text import unreadable
from .._world.captures import without_none
from .._world.saved_world import is_saved_world
from .._world.scene_file import Scene, read_scene
from .._world.world import World
from .mjcf import Simulation, is_mjcf

FILE = click.Path(path_type=Path)
# Metal shows only what it reflects, so a lone model gets a sky as well as a sun.
STUDIO = {
    "background": (0.82, 0.84, 0.87),
    "lights": [
        {"type": "sun"},
        {"type": "sky", "haze": 1, "ground": (0.7, 0.68, 0.64), "background": False},
    ],
}

unit_option = click.option(
    "--unit",
    type=click.Choice(["mm", "cm", "m"]),
    help="The length unit of the model files. A `unit` that is set for one model takes precedence.",
)
up_axis_option = click.option(
    "--up-axis",
    type=click.Choice(["y", "z"]),
    help="The up axis of the model files. An `up_axis` that is set for one model takes precedence.",
)
device_option = click.option(
    "--device",
    metavar="DEVICE",
    show_default="auto",
    help="The device of the server that this command starts: `auto`, `auto:N`, `cpu`, `all`, a "
    "GPU's index or `cuda:N`.",
)
server_option = click.option(
    "--server", metavar="HOST:PORT", help="Use this running server instead of starting one."
)
calibration_key_option = click.option(
    "--calibration-key",
    "calibration_keys",
    metavar="KEY=VALUE",
    multiple=True,
    help="Supply something that the calibration file leaves out, such as `entry=cam1`, "
    "`lens=fisheye` or `width=1280`. This flag may be repeated.",
)


def calibration_keys(pairs: Sequence[str], calibration: Path | None) -> Json:
    keys: Json = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not (equals and calibration):
            raise click.UsageError("--calibration-key takes KEY=VALUE, and needs --calibration")
        keys[key] = value
        if key != "entry":
            with suppress(ValueError):
                keys[key] = json.loads(value)
    return keys


def report(message: object) -> None:
    click.echo("lenscast: " + " ".join(str(message).splitlines()), err=True)


def read_scene_or_model(path: Path, unit: str | None, up_axis: str | None) -> Scene | Simulation:
    """A scene or MJCF file, or a scene of one model.

    `unit` and `up_axis` serve models that name none.
    """
    overrides = without_none(unit=unit, up_axis=up_axis)
    if is_mjcf(path):
        if overrides:
            raise click.UsageError("an MJCF file takes no --unit or --up-axis")
        return Simulation(path)
    saved = is_saved_world(path)
    if saved and overrides:
        raise click.UsageError("a saved world takes no --unit or --up-axis")
    if path.suffix.lower() != ".json" and not saved:
        try:
            path.open("rb").close()
        except OSError as error:
            raise unreadable(path, error) from None
        name = "".join(letter if letter.isprintable() else "_" for letter in path.stem)
        lone = {"name": name, "model": path, **overrides}
        return Scene({**STUDIO, "objects": [lone]})
    scene = read_scene(path)
    objects = scene.content.get("objects")
    if not overrides or not isinstance(objects, list):
        return scene
    objects = [
        {**overrides, **entry} if isinstance(entry, Mapping) and "model" in entry else entry
        for entry in objects
    ]
    return replace(scene, content={**scene.content, "objects": objects})


def load(world: World, scene: Scene | Simulation) -> Callable[[float], object]:
    """Returns the way to set its time."""
    if isinstance(scene, Simulation):
        scene(world)
        return scene.run_until
    world.load(scene)
    return lambda time: world.configure(time=time)


def print_table(rows: Sequence[Sequence[object]]) -> None:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows)]
    for row in rows:
        click.echo("  ".join(str(cell).ljust(width) for cell, width in zip(row, widths)).rstrip())
