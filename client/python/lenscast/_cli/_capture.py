"""`lenscast capture`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path

import click
import numpy as np
from PIL import Image

from .._camera import Camera
from .._captures import DEFAULT_PASSES
from .._errors import NotFoundError, suggestion
from .._frame import Frame
from .._launch import launch
from .._world import World
from . import _common
from ._framing import framing_camera
from ._preview import draw_preview

_FRAMED = "view"
_TABLES = ("cameras.json", "objects.json")
_LARGEST_EXPECTED_MODEL_M = 20


@click.command()
@click.argument("scene_or_model", type=_common.FILE)
@click.option("--out", type=_common.FILE, required=True, help="The folder to write into.")
@click.option("--camera", "wanted", multiple=True, help="Only this camera; may be repeated.")
@click.option(
    "--passes",
    default=",".join(DEFAULT_PASSES),
    show_default=True,
    help="Any of rgb, depth, instance and instance_color.",
)
@click.option(
    "--quality",
    type=click.Choice(["plain", "fast", "high", "best"]),
    help="A preset of effects, instead of the scene's own.",
)
@click.option(
    "--time", type=float, metavar="SECONDS", help="The world's time. A model plays its first clip."
)
@_common.unit_option
@_common.up_axis_option
@click.option("--server", metavar="HOST:PORT", help="Use this server instead of starting one.")
@_common.token_file_option
@_common.device_option
def capture(
    scene_or_model: Path,
    out: Path,
    wanted: tuple[str, ...],
    passes: str,
    quality: str | None,
    time: float | None,
    unit: str | None,
    up_axis: str | None,
    server: str | None,
    token_file: Path | None,
    device: str | None,
) -> None:
    """Capture a scene file's cameras, or one view of a model."""
    if server and device:
        raise click.UsageError("a server's device is chosen where it is started, not with --server")
    if token_file and not server:
        raise click.UsageError("--token-file needs --server")
    scene = _common.read_scene_or_model(scene_or_model, unit, up_axis)
    pass_names = list(dict.fromkeys(passes.replace(",", " ").split()))
    client = _common.connect_to(server, token_file, "capture") if server else launch(device=device)
    with client:
        world = client.world()
        world.load(scene)
        if time is not None:
            world.configure(time=time)
            if scene.path is None:
                world.update({n: {"animation": 0} for n, o in world.objects().items() if o.clips})
        objects, colors = world.objects(), world.annotation_colors()
        if scene.path is None and unit is None:
            _question_size(np.ptp(next(iter(objects.values())).bounds, axis=0).max())
        cameras = _choose_cameras(world, wanted)
        folders = _folder_names(cameras)
        frames = world.capture_many(cameras.values(), pass_names, quality=quality)
        for name, frame in zip(cameras, frames):
            _write_frame(frame, out / folders[name])
            click.echo(f"{name}: {out / folders[name] / 'preview.png'}")
    camera_rows = ({"name": n, "folder": folders[n], **c.to_dict()} for n, c in cameras.items())
    object_rows = ({**o.to_dict(), "instance_color": colors.get(n)} for n, o in objects.items())
    for table, rows in zip(_TABLES, (camera_rows, object_rows)):
        lines = ",\n".join("  " + json.dumps(row, ensure_ascii=False) for row in rows)
        (out / table).write_text(f"[\n{lines}\n]\n", encoding="utf-8")
    click.echo(f"Exact passes are beside each preview; {' and '.join(_TABLES)} are in {out}")


def _question_size(metres: float) -> None:
    if metres > _LARGEST_EXPECTED_MODEL_M:
        _common.report(f"note: the model is {metres:.0f} m across; if not, give --unit mm or cm")


def _choose_cameras(world: World, wanted: tuple[str, ...]) -> dict[str, Camera]:
    cameras = world.cameras()
    if not cameras:
        bounds = [entry.bounds for entry in world.objects().values() if entry.visible]
        if not bounds:
            raise NotFoundError("the scene has no cameras, and no visible objects to frame")
        cameras = {_FRAMED: framing_camera(np.concatenate(bounds))}
    for name in wanted:
        if name not in cameras:
            hint = suggestion(name, cameras) or f"; it has {', '.join(list(cameras)[:10])}"
            raise NotFoundError(f"the scene has no camera '{name}'{hint}")
    return {name: cameras[name] for name in wanted or cameras}


def _folder_names(names: Iterable[str]) -> dict[str, str]:
    """A folder for each name that is inside the output, and distinct even where case is ignored."""
    taken, folders = set(_TABLES), {}
    for name in names:
        folder = stem = re.sub(r"^\.+|\.+$|[^\w.-]", "_", name)[:60]
        copies = 1
        while folder.casefold() in taken:
            copies += 1
            folder = f"{stem}-{copies}"
        taken.add(folder.casefold())
        folders[name] = folder
    return folders


def _write_frame(frame: Frame, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in frame.items():
        if array.dtype == np.uint8:
            Image.fromarray(array).save(folder / f"{name}.png", compress_level=3)
        else:  # No picture format holds these without loss.
            np.save(folder / f"{name}.npy", array)
    draw_preview(frame).save(folder / "preview.png", compress_level=3)
