"""Which back end each --device gives, and what it needs of the machine."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lenscast
from lenscast._programs import find_server
from lenscast.dataset._recipes import endless
from lenscast.dataset._sets.cluster import _turn_on_machine
from support import CAMERA, SQUARE_AND_WALL, eventually, raises, rectangle, run_command, worker_pids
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


def test_looking_for_a_gpu_leaves_no_driver_in_the_workers(driver, launch, monkeypatch):  # noqa: F811
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    client = driver.launch("A", workers=2)
    assert graphics_libraries(client) == set()
    assert graphics_libraries(launch(device="cpu-as-gpu", workers=2)) >= {"EGL", "GLES"}


@pytest.mark.once
def test_a_machine_without_a_gpu_never_loads_egl(launch, monkeypatch, tmp_path):
    if any(Path("/dev").glob("[dn][rv]i*")):
        pytest.skip("this machine may have a GPU")
    monkeypatch.setenv("LD_DEBUG", "files")
    monkeypatch.setenv("LD_DEBUG_OUTPUT", str(tmp_path / "loaded"))
    launch(device="auto")
    loaded = "".join(log.read_text() for log in tmp_path.glob("loaded.*"))
    assert "lenscast-worker" in loaded and "libEGL" not in loaded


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


# CUDA numbers the shim's GPUs from the last, and byte by byte their UUIDs are 0xa0 and their index.
@pytest.mark.parametrize(
    ("visible", "device", "indices"),
    [
        (None, "auto", [3]),
        (None, "auto:5", [2]),
        ("2,0", "auto", [1]),
        ("2, 0", "auto:3", [3]),
        ("2,0", "all", [1, 3]),
        ("2,0", "cuda:1", [3]),
        ("1,7,0", "all", [2]),
        ("GPU-a2a2a2a2-a2a2-a2a2-a2a2-a2a2a2a2a2a2,GPU-a0", "all", [2, 0]),
        ("0", "1", [1]),
        *((hiding, "auto:1", [None]) for hiding in ("", "-1", "NoDevFiles")),
    ],
)
def test_the_visible_gpus_are_taken_in_turn(driver, monkeypatch, visible, device, indices):  # noqa: F811
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    client = driver.launch("AAAA", device=device, workers=len(indices))
    assert client.device["index"] == indices[0]
    eventually(lambda: [worker["device"] for worker in client.stats()["workers"]] == indices)


@pytest.mark.once
def test_shards_and_workers_spread_over_the_gpus(driver, tmp_path, monkeypatch):  # noqa: F811
    (driver.folder / "gpus").write_text("ABA")
    recipe = {"quality": "plain", "room": False, "objects": {"count": 1}}
    for shard, index in enumerate([2, 0, 0, 2]):  # The one of another kind is passed over.
        driver.trace()
        keys = {"size": "16x12", "count": 4, "shard": (shard, 4), "progress": False}
        lenscast.dataset.generate(recipe, out=tmp_path / "set", **keys)
        assert [number for name, number in driver.trace() if name == "opened"][-1] == index
    for worker, index in enumerate([2, 0]):  # Of a DataLoader.
        monkeypatch.setattr(endless, "_worker", lambda worker=worker: (worker, 2))
        with lenscast.dataset.Samples(recipe | {"camera": {"width": 16, "height": 12}}) as samples:
            next(samples)
        assert [number for name, number in driver.trace() if name == "opened"][-1] == index
    peers = ["tcp://a:9", "tcp://b:5", "tcp://a:7", "tcp://b:8"]
    assert [_turn_on_machine(peer, peers) for peer in peers] == [1, 0, 0, 1]


def test_a_mig_instance_gives_the_cpu_and_says_so(driver, monkeypatch):  # noqa: F811
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-a0a0")
    with pytest.warns(UserWarning, match="MIG"):
        assert driver.launch("A").device["software"]


@pytest.mark.parametrize("fault", ["ties", "depth"])
def test_a_gpu_with_wrong_labels_is_not_used(driver, fault):  # noqa: F811
    driver.fail(fault, "always")
    with pytest.warns(UserWarning, match=r"CPU draws, since Make A failed its self-test: \d+ of"):
        client = driver.launch("A")
    assert client.device["software"] and "labels differ" in client.device["fallback"]
    with raises("launch_failed", "failed its self-test"):
        driver.launch("A", device=0)


def test_a_driver_that_crashes_at_the_start_is_not_used(driver):  # noqa: F811
    driver.fail("crash", "always")
    with pytest.warns(UserWarning, match="CPU draws, since the device failed to start.*signal 9"):
        client = driver.launch("A")
    client.world().capture(lenscast.Camera(8, 8))
    assert client.device["software"]
    with raises("launch_failed", "failed to start.*signal 9"):
        driver.launch("A", device=0)


@pytest.mark.once
def test_the_doctors_report_compares_a_device_with_the_cpu():
    lighter = (
        "from lenscast._cli import device_report as report, main;"
        "report._SIDES.update(table=1, crowd=2); report._SECONDS = 0.01; main()"
    )
    words = [sys.executable, "-c", lighter, "doctor", "--bench", "--device", "cpu-as-gpu"]
    said = subprocess.check_output(words, text=True)
    own, other = re.search(r"Ids as on the CPU +(\S+)% +(\S+)%", said).groups()
    assert float(own) == 100 and float(other) > 99.9 and "cpu-as-gpu: llvmpipe" in said
    assert run_command("doctor", "--bench", "--device", "99").returncode == 1


@pytest.mark.once
def test_the_doctor_knows_an_nvidia_device_without_its_graphics_driver(no_drivers):
    posing = "mount -t tmpfs tmpfs /mnt && cp -a /dev/null /dev/urandom /mnt && touch /mnt/nvidia0"
    script = f'{posing} && mount --bind /mnt /dev && exec "$@"'
    apart = ["unshare", "--mount", "sh", "-c", script, "sh"]
    if subprocess.run([*apart, "true"], capture_output=True).returncode:
        pytest.skip("this machine cannot make a mount namespace")
    said = subprocess.check_output([*apart, sys.executable, "-m", "lenscast", "doctor"], text=True)
    assert "has an NVIDIA GPU" in said and "NVIDIA_DRIVER_CAPABILITIES=graphics" in said
