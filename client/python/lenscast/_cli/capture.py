"""`lenscast capture`."""

from __future__ import annotations

from pathlib import Path

import click
import numpy as np

from .._camera.camera import Camera
from .._camera.lens import positive
from .._errors import NotFoundError, suggestion
from .._frame.files import frame_files, png_file
from .._json import Json
from .._session.launch import launch
from .._world.captures import DEFAULT_PASSES, PRESETS, without_none
from .._world.world import World
from . import common
from .access import Access, access_options
from .framing import framing_camera
from .mjcf import Simulation
from .output import CAMERAS, CLOUD, OBJECTS, PREVIEW, Output

_FRAMED, _FRAMED_LENS = "view", Camera(fov_x_deg=40)
_LARGEST_EXPECTED_MODEL_M = 20
_KEPT_UNDER_A_CALIBRATION = ("pose", "parent", "link", "baseline", "near", "far")
_ADDED_TO_A_CALIBRATION = (
    "entry",
    "width",
    "height",
    "lens",
    "distortion",
    "distortion_model",
    "max_angle_deg",
)


@click.command()
@click.argument("scene_or_model", type=common.FILE)
@click.option(
    "--out", type=common.FILE, metavar="DIR", required=True, help="The folder to write into."
)
@click.option(
    "--camera",
    "wanted",
    metavar="NAME",
    multiple=True,
    show_default="all cameras",
    help="Capture only this camera. This flag may be repeated.",
)
@click.option(
    "--passes",
    metavar="NAMES",
    default=",".join(DEFAULT_PASSES),
    show_default=True,
    help="The passes to render, separated by commas: any of rgb, depth, distance, disparity, "
    "instance, instance_color, semantic, part, normal, object_coords, flow, flow_visible, "
    "rgb_noisy, depth_noisy, seen_instance, seen_depth, bounces and intensity.",
)
@click.option(
    "--object-info",
    type=click.Choice(["visible", "amodal"]),
    help="Write each object's pose, bounding boxes and mask into `frame.json`. `amodal` also "
    "describes the parts that are occluded.",
)
@click.option(
    "--point-cloud",
    is_flag=True,
    help="Also write `points.ply`, in world coordinates. It needs the pass `depth`, `depth_noisy` "
    "or `distance`.",
)
@click.option(
    "--depth-unit",
    type=float,
    metavar="METRES",
    show_default="0.001, or more if the depth needs it",
    help="The length that a value of 1 stands for in a 16-bit depth PNG.",
)
@click.option(
    "--seed",
    type=click.IntRange(0),
    metavar="N",
    show_default="0",
    help="The random seed of the passes `rgb_noisy` and `depth_noisy`.",
)
@click.option(
    "--flow-time",
    type=float,
    metavar="SECONDS",
    help="Compute optical flow to the scene at this time. The flow passes need this flag, "
    "--flow-camera or both.",
)
@click.option(
    "--flow-camera", metavar="NAME", help="Compute optical flow to the view of this camera."
)
@click.option(
    "--calibration",
    type=common.FILE,
    metavar="FILE",
    help="Give every camera the image size, intrinsics and distortion in this calibration file. "
    "The cameras keep their poses.",
)
@common.calibration_key_option
@click.option(
    "--lens",
    type=click.Choice(["pinhole", "fisheye"]),
    help="The lens model, for a calibration file that names none.",
)
@click.option(
    "--max-angle-deg",
    type=float,
    metavar="DEGREES",
    help="The calibrated lens sees nothing beyond this angle from its optical axis.",
)
@click.option(
    "--quality",
    type=click.Choice(PRESETS),
    show_default="the scene's",
    help="The preset of rendering effects.",
)
@click.option(
    "--time",
    type=float,
    metavar="SECONDS",
    help="Capture the scene at this time. A single model plays its first animation clip, and an "
    "MJCF file is simulated up to this time.",
)
@common.unit_option
@common.up_axis_option
@common.server_option
@access_options
@common.device_option
def capture(
    scene_or_model: Path,
    out: Path,
    wanted: tuple[str, ...],
    passes: str,
    object_info: str | None,
    point_cloud: bool,
    depth_unit: float | None,
    seed: int | None,
    flow_time: float | None,
    flow_camera: str | None,
    calibration: Path | None,
    calibration_keys: tuple[str, ...],
    lens: str | None,
    max_angle_deg: float | None,
    quality: str | None,
    time: float | None,
    unit: str | None,
    up_axis: str | None,
    server: str | None,
    access: Access,
    device: str | None,
) -> None:
    """Render the cameras of a scene, or one view of a model, into a folder.

    SCENE_OR_MODEL is a scene file, a saved world, a model, a robot or an MJCF file. A single model
    is lit by a sun and a sky. A model, or a scene without cameras, gets one camera called `view`
    that frames its objects.
    """
    access.check_is_for(server, device)
    if (lens or max_angle_deg is not None) and not calibration:
        raise click.UsageError("--lens and --max-angle-deg need --calibration")
    added = common.calibration_keys(calibration_keys, calibration)
    for key in added.keys() - _ADDED_TO_A_CALIBRATION:
        known = ", ".join(_ADDED_TO_A_CALIBRATION)
        raise click.UsageError(f"--calibration-key takes {known}, not '{key}'")
    added.update(without_none(lens=lens, max_angle_deg=max_angle_deg))
    pass_names = list(dict.fromkeys(passes.replace(",", " ").split()))
    _check_passes(set(pass_names), point_cloud, seed, flow_time, flow_camera)
    if depth_unit is not None:
        positive("--depth-unit", depth_unit)
    scene = common.read_scene_or_model(scene_or_model, unit, up_axis)
    calibrated = Camera.from_file(calibration, **added) if calibration else None
    client = access.connect(server, "capture") if server else launch(device=device)
    with client:
        world = client.world()
        lone = not isinstance(scene, Simulation) and scene.path is None
        set_time = common.load(world, scene)
        if time is not None:
            set_time(time)
        if lone and (time, flow_time) != (None, None):
            world.update({n: {"animation": 0} for n, o in world.objects().items() if o.clips})
        objects, colors = world.objects(), world.annotation_colors()
        if lone and unit is None:
            _question_size(np.ptp(next(iter(objects.values())).bounds, axis=0).max())
        available = _cameras_of(world, calibrated)
        cameras = {name: _named(available, name) for name in wanted or available}
        options: Json = {"quality": quality, "object_info": object_info}
        options["noise"] = without_none(seed=seed) or None
        if flow_camera is not None:
            options["flow_camera"] = _named(available, flow_camera)
        if flow_time is not None:
            options["at"] = world.hold()
            set_time(flow_time)
        inputs = [scene_or_model, *client._models.files_read, *filter(None, [calibration])]
        output = Output(out, cameras, available, inputs)
        frames = world.capture_many(list(cameras.values()), pass_names, **options)
        for index, (name, frame) in enumerate(zip(output.folders, frames)):
            cameras[name] = frame.camera  # In the world, whatever its parent.
            extras = {PREVIEW: png_file(frame.sheet())}
            if point_cloud:
                extras[CLOUD] = frame.point_cloud()._as_ply()
            files = frame_files(frame, depth_unit, extras)
            if index == 0:  # The other cameras' files have the same names.
                output.check(files)
            click.echo(f"{name}: {output.write(name, files) / PREVIEW}")
    output.finish(
        ({"name": n, "folder": output.folders[n], **c.to_dict()} for n, c in cameras.items()),
        ({**o.to_dict(), "instance_color": colors.get(n)} for n, o in objects.items()),
    )
    click.echo(f"Exact passes are beside each preview; {CAMERAS} and {OBJECTS} are in {out}")


def _check_passes(
    passes: set[str], point_cloud: bool, seed: int | None, *flow_options: object
) -> None:
    if point_cloud and not passes & {"distance", "depth", "depth_noisy"}:
        raise click.UsageError("--point-cloud needs depth or distance among --passes")
    if seed is not None and not passes & {"rgb_noisy", "depth_noisy"}:
        raise click.UsageError("--seed needs rgb_noisy or depth_noisy among --passes")
    if bool(passes & {"flow", "flow_visible"}) == all(option is None for option in flow_options):
        raise click.UsageError("flow among --passes goes with --flow-time or --flow-camera")


def _question_size(metres: float) -> None:
    if metres > _LARGEST_EXPECTED_MODEL_M:
        common.report(f"note: the model is {metres:.0f} m across; if not, give --unit mm or cm")


def _cameras_of(world: World, calibrated: Camera | None) -> dict[str, Camera]:
    cameras = world.cameras()
    if not cameras:
        bounds = [entry.bounds for entry in world.objects(parts=False).values() if entry.visible]
        if not bounds:
            raise NotFoundError("the scene has no cameras, and no visible objects to frame")
        return {_FRAMED: framing_camera(np.concatenate(bounds), calibrated or _FRAMED_LENS)}
    if calibrated:
        for name, camera in cameras.items():
            kept = {key: getattr(camera, key) for key in _KEPT_UNDER_A_CALIBRATION}
            cameras[name] = Camera(**{**calibrated.to_dict(), **kept})
    return cameras


def _named(cameras: dict[str, Camera], name: str) -> Camera:
    if name not in cameras:
        hint = suggestion(name, cameras) or f"; it has {', '.join(list(cameras)[:10])}"
        raise NotFoundError(f"the scene has no camera '{name}'{hint}")
    return cameras[name]
