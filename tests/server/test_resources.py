"""The server works within the limits that the system sets, and names the one that it reaches."""

import io
import resource
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import lenscast
from lenscast._programs import find_server
from support import (
    CAMERA,
    ROOT,
    SQUARE_AND_WALL,
    baked,
    bulky_mesh,
    eventually,
    raises,
    rectangle,
    write_card,
)
from support import model_files as files

pytestmark = pytest.mark.once  # Sanitizers bring their own allocators.

MB = 1 << 20


@pytest.fixture
def limited(tmp_path, monkeypatch):
    """Puts the servers that are launched afterwards under `ulimit`, with no shaders cached."""

    def limit(flag, megabytes):
        units = int(megabytes * MB) // {"-f": 512, "-v": 1024}[flag]
        wrapper = tmp_path / "lenscast-server"
        wrapper.write_text(f'#!/bin/sh\nulimit {flag} {units}\nexec "{find_server()}" "$@"\n')
        wrapper.chmod(0o755)
        monkeypatch.setenv("LENSCAST_BIN_DIR", str(tmp_path))
        monkeypatch.setenv("MESA_SHADER_CACHE_DIR", str(tmp_path / "shaders"))

    return limit


def blank_image(kind, side, **options):
    file = io.BytesIO()
    Image.new("RGB", (side, side)).save(file, kind, **options)
    return file.getvalue()


def grid_obj(side):
    rows = [f"v {i // side} {i % side} {i % 3}" for i in range(side * side)]
    rows += [f"f {i} {i + 1} {i + side}" for i in range(1, side * side - side)]
    return "\n".join(rows)


HUNGRY = {
    "obj": lambda: {"a.obj": grid_obj(600)},
    "png": lambda: {"a.png": blank_image("PNG", 4000)},
    "texture": lambda: files.textured(png=blank_image("JPEG", 3200, progressive=True)),
    "json": lambda: {"a.gltf": files.Gltf().text()[:-1] + ',"extras":[' + "0," * 2_000_000 + "0]}"},
    "xml": lambda: {"a.dae": files.collada("<a/>" * 2_000_000)},
    "bundle": lambda: {"a.obj": files.OBJ + "#" * 70 * MB},
}


@pytest.mark.parametrize("kind", HUNGRY)
def test_whichever_allocation_fails_the_importer_names_its_limit(kind):
    bundle = baked.pack(HUNGRY[kind]())
    for megabytes in (24, 44, 64):
        with pytest.raises(baked.RefusedError, match=rf"than {megabytes} MB \(--import-mb\)"):
            baked.run(bundle, "--memory-mb", megabytes)


@pytest.mark.parametrize(("kind", "name"), [("RLIMIT_AS", "-v"), ("RLIMIT_DATA", "-d")])
def test_a_lower_ulimit_is_named_in_place_of_the_flag(kind, name):
    def lower():
        resource.setrlimit(getattr(resource, kind), (50 * MB, 50 * MB))

    with pytest.raises(baked.RefusedError, match=rf"than 50 MB \(ulimit {name}\)"):
        baked.bake(HUNGRY["png"](), preexec_fn=lower)


def test_the_client_hears_of_the_importers_limit(launch, tmp_path):
    (tmp_path / "a.png").write_bytes(blank_image("PNG", 4000))
    with raises("limit_exceeded", r"a\.png.*64 MB \(--import-mb\)"):
        launch(import_mb=64).world().spawn("a", model=tmp_path / "a.png")


@pytest.mark.parametrize("flags", [{}, {"memory_mb": 2048, "reply_mb": 512}])
def test_a_server_works_within_the_limit_on_file_size(limited, launch, tmp_path, flags):
    limited("-f", 16)
    client = launch(**flags)
    world = client.world()
    world.load(SQUARE_AND_WALL)
    world.spawn("card", model=write_card(tmp_path / "card.obj"), position=(0, 0, -1))
    with raises("limit_exceeded", "--capture-mb.*ulimit -f"):
        world.capture(lenscast.Camera(2000, 2000))
    with raises("limit_exceeded", "--memory-mb.*ulimit -f"):
        world.spawn("bulky", mesh=bulky_mesh(0, 150_000))
    (tmp_path / "a.png").write_bytes(blank_image("PNG", 2500))
    with raises("limit_exceeded", r"a\.png.*ulimit -f"):
        world.spawn("picture", model=tmp_path / "a.png")
    assert client.shared_memory
    assert np.array_equal(world.capture(CAMERA).mask("square"), rectangle())


@pytest.mark.parametrize(("flag", "megabytes"), [("-f", 0), ("-f", 1), ("-v", 100), ("-v", 400)])
def test_a_limit_that_leaves_no_room_to_start_is_named(limited, flag, megabytes):
    limited(flag, megabytes)
    with raises("launch_failed", f"ulimit {flag}"):
        lenscast.launch(workers=1, device="cpu-as-gpu" if megabytes == 400 else "cpu")


def test_a_server_works_within_the_limit_on_addresses(limited, launch):
    limited("-v", 2048)
    client = launch(device="cpu", scene=SQUARE_AND_WALL)
    assert np.array_equal(client.world("default").capture(CAMERA).mask("square"), rectangle())
    with raises("limit_exceeded", "--capture-mb.*ulimit -v"):
        client.world().capture(lenscast.Camera(8000, 8000))


FULL_DISK = """
import os, subprocess, sys
import lenscast
from support import CAMERA, rectangle
from support.unrealcv_wire import Wire

disk, card = sys.argv[1:]
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "none", disk], check=True)
with open(f"{disk}/ballast", "wb", buffering=0) as ballast:
    ballast.write(bytes(1 << 20))
os.environ.update(TMPDIR=disk, XDG_CACHE_HOME=disk, MESA_SHADER_CACHE_DIR=disk)
with lenscast.launch(workers=1, unrealcv_port=0, unrealcv_dir=disk) as client, Wire(client) as wire:
    world = client.world("default")
    world.spawn("card", model=card, position=(0, 0, 2))
    assert (world.capture(CAMERA).mask("card") == rectangle()).all()
    print(os.listdir(f"{disk}/lenscast"), wire.ask("vget /camera/0/lit a.png"))
"""


def test_a_full_disk_costs_only_the_files_that_were_asked_for(tmp_path):
    isolated = ["unshare", "--map-root-user", "--mount"]
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "none", disk]
    if subprocess.run(["env", *isolated, *mount], capture_output=True).returncode:
        pytest.skip("this machine cannot make a mount namespace")
    command = [*isolated, sys.executable, "-c", FULL_DISK, disk, write_card(tmp_path / "card.obj")]
    done = subprocess.run(command, cwd=ROOT / "tests", capture_output=True, text=True)
    assert done.stdout.startswith("[] error") and "No space left" in done.stdout, done.stderr


def fill_up(world):
    with raises("limit_exceeded", "--memory-mb"):
        for seed in range(1, 999):
            world.spawn(f"{seed}", mesh=bulky_mesh(seed, 10_000))


def test_what_workers_keep_is_counted_and_makes_way_for_models(launch):
    client, triangles = launch(workers=1, memory_mb=64), 200_000
    world = client.world()
    world.spawn(
        "heap", mesh=bulky_mesh(0, triangles), position=(0, 0, 2), keypoints={"a": [0.5] * 3}
    )

    def capture():  # A ray tells whether the keypoint is covered.
        return world.capture(lenscast.Camera(16, 16), "depth", object_info="visible")["depth"]

    first = capture()
    stats = client.stats()
    assert first.any() and stats["worker_memory_mb"] == stats["workers"][0]["memory_mb"]
    assert 4 * triangles < stats["worker_memory_mb"] * MB < 40 * triangles

    fill_up(client.world())
    for _ in range(2):
        eventually(lambda: (now := client.stats())["memory_mb"] + now["worker_memory_mb"] <= 64)
        assert np.array_equal(capture(), first)


SHADOWS = {"shadows": True, "shadow_size": 2048}
ROLLING = {"size": (9, 9), "noise": {"samples": (257, 257), "height": 0.1}}
# What each takes at the least: floats for texels, rays and light, and a terrain's vertices.
HOLDINGS = {
    "shadow maps": (4 * 2048**2, {"quality": SHADOWS}, {}),
    "rays": (12 * 800 * 600, {}, {"width": 800, "height": 600, "lens": "equirectangular"}),
    "images": (12 * 800 * 600, {"quality": {"bloom": True}}, {"width": 800, "height": 600}),
    "environments": (12 * 6 * 128**2, {"lights": [{"type": "sky"}]}, {}),
    "terrain": (12 * 257**2, {"objects": [{"name": "ground", "terrain": ROLLING}]}, {}),
}


@pytest.mark.parametrize("kind", HOLDINGS)
def test_what_the_cpu_renderer_keeps_is_counted_and_freed(launch, kind):
    least, scene, optics = HOLDINGS[kind]
    camera = lenscast.Camera(
        **{"width": 16, "height": 16, **optics}, eye=(0, -9, 9), target=(0, 0, 0)
    )
    client = launch(device="cpu", memory_mb=64)
    world = client.world()
    box, floor = (
        {"name": "box", "shape": "box"},
        {"name": "floor", "shape": "plane", "size": (3, 3)},
    )
    world.load({"objects": [box, floor], **scene})
    first = world.capture(camera, "rgb")["rgb"].copy()
    assert least <= client.stats()["worker_memory_mb"] * MB < 40 * MB
    fill_up(client.world())
    for _ in range(2):
        eventually(lambda: client.stats()["worker_memory_mb"] * MB < least)
        assert np.array_equal(world.capture(camera, "rgb")["rgb"], first)
