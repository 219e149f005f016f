"""`lenscast doctor`."""

from __future__ import annotations

import os
import platform
import re
import subprocess
import sys
from pathlib import Path
from typing import Literal

import click
import numpy as np

from .. import __version__
from .._camera.camera import Camera
from .._errors import Error, RenderFailedError
from .._programs import find_server
from .._session.launch import launch
from .._world.world import World
from .common import device_option, print_table

_ADVICE = """
Rendering on a GPU needs EGL and OpenGL ES 3.1, but no display.
  Any Debian or Ubuntu machine:  apt install libegl1 libgles2 libegl-mesa0 libgl1-mesa-dri
  An NVIDIA GPU:                 the driver's EGL library (libegl-nvidia0 or libnvidia-gl-VERSION);
                                 in a container, NVIDIA_DRIVER_CAPABILITIES=graphics,compute
  An Intel or AMD GPU:           access to /dev/dri, as a member of the group `render`"""
_DENOISER = """For "denoise": "oidn", install Open Image Denoise 2 and tell the server where it is:
  micromamba create -p ~/oidn -c conda-forge openimagedenoise
  export LENSCAST_OIDN=~/oidn/lib/libOpenImageDenoise.so.2
  export LD_PRELOAD=~/oidn/lib/libstdc++.so.6  # If the system's is older, as on Debian 12.
  A download from www.openimagedenoise.org serves too. Otherwise photos use their own filter."""
_NO_GRAPHICS = """
This machine has an NVIDIA GPU, but EGL does not list it, so its graphics driver is missing.
  In a container:  start it with -e NVIDIA_DRIVER_CAPABILITIES=graphics,compute,utility, and install
                   libegl1 and libgles2 in it. /usr/share/glvnd/egl_vendor.d needs 10_nvidia.json.
  Otherwise:       apt install libegl-nvidia0 (Debian) or libnvidia-gl-VERSION (Ubuntu)"""
_FALLBACK = "The device `cpu` needs none of these: use --device cpu."


@click.command()
@device_option
@click.option(
    "--bench",
    is_flag=True,
    help="Compare each GPU's labels and colours with the CPU's, time both, and print a report. "
    "The exit status is 1 if a device is wrong or does not work.",
)
def doctor(device: str | None, bench: bool) -> None:
    """Check that this machine can render, and say what to install if not.

    The command lists the devices, renders a test image and checks its colour, depth and mask.
    """
    versions = f"Python {platform.python_version()}, NumPy {np.__version__}"
    click.echo(f"Client {__version__} ({versions})")
    server = find_server()
    click.echo(f"Server {server}\n\nDevices")
    listing = subprocess.run([server, "--list-devices"], capture_output=True, text=True)
    for line in (listing.stdout + listing.stderr).splitlines():
        click.echo(f"  {line}")
    lacks_graphics = any(Path("/dev").glob("nvidia[0-9]*")) and not re.search(
        "cuda:|CUDA_VISIBLE", listing.stdout
    )
    click.echo(f"{_NO_GRAPHICS}\n" if lacks_graphics else "")
    if bench:
        # Each GPU that works and may be used.
        gpus = re.findall(r"^(\d+)(?: \(cuda:\d+\))?: (?!no OpenGL)", listing.stdout, re.M)
        _print_report([device] if device else gpus)
        return
    try:
        on_gpu = _render_test_card(device)
    except Error as error:
        click.echo(f"The test render failed: {error}\n{_ADVICE}\n{_FALLBACK}")
        sys.exit(1)
    if device in (None, "auto", "all") and not on_gpu and not lacks_graphics:
        click.echo(f"\nNo GPU can be used, so the CPU renders.{_ADVICE}")


def _print_report(devices: list[str]) -> None:
    from .device_report import report

    cores = len(os.sched_getaffinity(0))
    click.echo(f"{platform.system()} {platform.release()}, {platform.machine()}, {cores} cores\n")
    table, versions, faults = report(devices)
    print_table(table)
    click.echo("\n".join(["", *versions, *faults]))
    sys.exit(bool(faults))


def _render_test_card(device: str | None) -> bool:
    """Return whether a GPU drew it."""
    with launch(device=device) as client:
        kind = "software, on the CPU" if client.device["software"] else "GPU"
        print_table(
            [
                ("Renderer", f"{client.device['name']} ({kind})"),
                ("Version", client.device["version"]),
                ("Workers", client.workers),
            ]
        )
        world = client.world()
        world.configure(lights=[{"type": "ambient", "intensity": 1}])
        world.spawn("card", shape="plane", size=(0.4, 0.4), position=(0, 0, 2), color=(1, 0.6, 0.2))
        frame = world.capture(Camera(K=[[500, 0, 319.5], [0, 500, 239.5], [0, 0, 1.0]]))
        faults = [_photo_fault(world, denoise) for denoise in ("filter", "oidn")]
    card = np.zeros((480, 640), bool)
    card[190:290, 270:370] = True
    checks = {
        "mask": np.array_equal(frame.mask("card"), card),
        "depth": np.allclose(frame["depth"], 2 * card, rtol=1e-4, atol=0),
        "colour": np.allclose(frame["rgb"][card], (255, 153, 51), rtol=0, atol=1),
    }
    if wrong := [name for name, right in checks.items() if not right]:
        raise RenderFailedError(f"this device got the test card's {' and '.join(wrong)} wrong")
    click.echo("\nThe test render is exact in colour, depth and mask.")
    if faults[0]:
        click.echo(f"Photo quality does not work: {faults[0]}\n  apt install libembree-dev")
    elif faults[1]:
        click.echo(f"Photo quality works.\n\n{_DENOISER}\n  ({faults[1].partition(';')[0]})")
    else:
        click.echo("Photo quality works, with Open Image Denoise too.")
    return not client.device["software"]


def _photo_fault(world: World, denoise: Literal["filter", "oidn"]) -> str | None:
    try:
        world.capture(Camera(16, 12), "rgb", quality={"preset": "photo", "denoise": denoise})
    except Error as error:
        return str(error)
    return None
