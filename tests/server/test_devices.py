"""Which back end each --device gives, and what it needs of the machine."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import lenscast
from lenscast._programs import find_server
from support import CAMERA, SQUARE_AND_WALL, eventually, raises, rectangle, worker_pids
from support.gpus import driver, shim  # noqa: F401


@pytest.fixture
def no_drivers(monkeypatch, tmp_path):
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_DIRS", str(tmp_path))


@pytest.fixture
def no_egl(monkeypatch, tmp_path):
    """The loader stops at the first file of a library's name."""
    for name in ("libEGL.so.1", "libGLESv2.so.2"):
        (tmp_path / name).touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=":")


def listing():
    done = subprocess.run([find_server(), "--list-devices"], capture_output=True, text=True)
    assert done.returncode == 0
    return done.stdout.splitlines(), done.stderr


def graphics_libraries(client):
    """That its two workers hold, once both have drawn."""
    world = client.world()
    world.load(SQUARE_AND_WALL)

    def both_have_drawn():
        for frame in world.capture([CAMERA] * 4, "instance"):
            assert np.array_equal(frame.mask("square"), rectangle())
        return all(worker["jobs"] for worker in client.stats()["workers"][:2])

    eventually(both_have_drawn)
    maps = "".join(Path(f"/proc/{pid}/maps").read_text() for pid in worker_pids(client))
    return set(re.findall(r"/lib(EGL|GLES|LLVM)", maps))


@pytest.mark.parametrize("device", ["cpu", "cpu, cpu", "auto", "all"])
def test_the_cpu_draws_on_a_machine_without_egl(no_egl, launch, device):
    client = launch(device=device, workers=2)
    assert client.device["software"] and client.device["index"] is None
    assert graphics_libraries(client) == set()
    assert {(w["device"], w["gl_objects"]) for w in client.stats()["workers"]} == {(None, 0)}


def test_looking_for_a_gpu_leaves_no_driver_in_the_workers(launch):
    client = launch(device="auto", workers=2)
    if not client.device["software"]:
        pytest.skip("this machine has a GPU")
    assert graphics_libraries(client) == set()
    assert graphics_libraries(launch(device="cpu-as-gpu", workers=2)) >= {"EGL", "GLES"}


def test_auto_takes_a_gpu_and_cpu_leaves_it(driver):  # noqa: F811
    assert driver.launch("A", device="auto").device["name"] == "Make A"
    assert graphics_libraries(driver.launch("A", device="cpu", workers=2)) == set()
    for devices in ("cpu,0", "0,cpu", "auto,cpu"):
        with raises("launch_failed", "one kind"):
            driver.launch("A", device=devices)


@pytest.mark.parametrize("lack", ["no_egl", "no_drivers"])
def test_a_device_that_needs_egl_says_what_to_install(request, lack):
    request.getfixturevalue(lack)
    for device in ("cpu-as-gpu", 0, "cuda:0"):
        with raises("launch_failed", "apt install.*libegl-mesa0"):
            lenscast.launch(device=device)
    devices, complaint = listing()
    assert [line.split(":")[0] for line in devices] == ["cpu"] and "apt install" in complaint


@pytest.mark.once  # Mesa leaks a little, for which LeakSanitizer would fail the listing.
def test_each_listed_device_can_be_chosen_and_a_wrong_one_lists_them(launch):
    devices = [line.split(": ")[0] for line in listing()[0] if "no OpenGL" not in line]
    assert devices[0] == "cpu" and any("cpu-as-gpu" in device for device in devices)
    for device in devices:
        assert launch(device=device.split()[0]).device["name"]
    with raises("launch_failed", "'99'.*cpu; .*cpu-as-gpu"):
        lenscast.launch(device=99)
