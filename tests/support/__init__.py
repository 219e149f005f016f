"""Scenes, cameras and helpers that the end-to-end tests share."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lenscast

ROOT = Path(__file__).resolve().parents[2]
DEMO = ROOT / "datasets" / "demo" / "scene.json"
TABLETOP = ROOT / "bench" / "scenes" / "tabletop.json"
ASSETS = ROOT.parent / "shared" / "assets"
needs_assets = pytest.mark.skipif(not ASSETS.is_dir(), reason="../shared/assets is absent")

ALL_PASSES = ("rgb", "depth", "instance", "instance_color")
FLAT_LIGHT = [{"type": "ambient", "intensity": 1}]  # Surfaces show exactly their own colour.


def pinhole(fx=500, fy=500, cx=319.5, cy=239.5, skew=0, **keys):
    """A 640x480 camera at the origin that looks along +Z."""
    return lenscast.Camera(K=[[fx, skew, cx], [0, fy, cy], [0, 0, 1]], **keys)


CAMERA = pinhole()
TINY = lenscast.Camera(16, 12)
LARGE = lenscast.Camera(2048, 1536)

# CAMERA sees the square in columns 270-369 and rows 190-289, and the wall everywhere else.
SQUARE = {"shape": "plane", "size": (0.4, 0.4), "position": (0, 0, 2)}
WALL = {"shape": "plane", "size": (20, 20), "position": (0, 0, 4)}
SQUARE_AND_WALL = {"objects": [{"name": "square", **SQUARE}, {"name": "wall", **WALL}]}

# A unit square in XY that faces +Z.
QUAD = {
    "vertices": [(-0.5, -0.5, 0), (0.5, -0.5, 0), (0.5, 0.5, 0), (-0.5, 0.5, 0)],
    "faces": [(0, 1, 2), (0, 2, 3)],
}


def rectangle(left=270, right=369, top=190, bottom=289):
    """CAMERA's pixels between these columns and rows, inclusive."""
    mask = np.zeros((480, 640), bool)
    mask[top : bottom + 1, left : right + 1] = True
    return mask


def assert_same_pixels(first, second, passes=None):
    for name in passes or first:
        assert np.count_nonzero(first[name] != second[name]) == 0, name


def write_card(path, width=0.4):
    """An OBJ that, placed at z = 2, is `width` wide and as high as the square."""
    corners = [(x * width, y * 0.4, z) for x, y, z in QUAD["vertices"]]
    lines = [f"v {x:.4f} {y:.4f} {z}" for x, y, z in corners]
    path.write_text("\n".join([*lines, "f 1 2 3", "f 1 3 4", ""]))
    return path


def write_halves(folder):
    """An OBJ of the square's size with two meshes: a red texture left and a blue one right."""
    for name, color in (("red", (255, 0, 0)), ("blue", (0, 0, 255))):
        Image.new("RGB", (4, 4), color).save(folder / f"{name}.png")
    (folder / "halves.mtl").write_text("newmtl red\nmap_Kd red.png\nnewmtl blue\nmap_Kd blue.png\n")
    corners = "".join(f"v {x} {y} 0\n" for x in (-0.2, 0, 0.2) for y in (-0.2, 0.2))
    (folder / "halves.obj").write_text(
        f"mtllib halves.mtl\n{corners}vt 0.5 0.5\n"
        "o left\nusemtl red\nf 1/1 3/1 4/1 2/1\no right\nusemtl blue\nf 3/1 5/1 6/1 4/1\n"
    )
    return folder / "halves.obj"


def bulky_mesh(seed, triangles=40_000):
    vertices = np.random.default_rng(seed).random((3 * triangles, 3), np.float32)
    return {"vertices": vertices, "faces": np.arange(3 * triangles).reshape(-1, 3)}


@contextmanager
def raises(code, match=None):
    with pytest.raises(lenscast.Error, match=match) as caught:
        yield caught
    assert caught.value.code == code, caught.value


def eventually(condition, seconds=60):
    """Wait for `condition()` to be true. The limit only turns a hang into a failure."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def exit_status(owner):
    return owner._server._process.wait(60)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def worker_pids(client):
    """Of the general workers, without those that are kept for short captures."""
    return [w["pid"] for w in client.stats()["workers"] if w["pid"] and not w["lane"]]


def session_stats(observer, session):
    """What `observer` is told of `session`, or None once that has gone."""
    return next((s for s in observer.stats()["clients"] if s["session"] == session), None)


@contextmanager
def frozen_workers(client):
    """Hold the workers still, so that LARGE captures stay unanswered while a test needs it."""
    pids = eventually(lambda: len(found := worker_pids(client)) >= client.workers and found)
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield pids
    finally:
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)


def command(*words):
    return [sys.executable, "-m", "lenscast", *map(str, words)]


def run_command(*words, **options):
    return subprocess.run(command(*words), capture_output=True, text=True, timeout=120, **options)


def lumpy_ball(random, rings=50):
    """A closed mesh whose triangles are wound alike."""
    tilt, turn = np.meshgrid(
        np.linspace(0, np.pi, rings), np.arange(rings) * 2 * np.pi / rings, indexing="ij"
    )
    radius = 0.3 + 0.03 * random.random(tilt.shape) * np.sin(tilt).round(9)
    across = np.sin(tilt).round(9)
    points = np.stack([across * np.cos(turn), across * np.sin(turn), np.cos(tilt)], axis=-1)
    a = np.arange(rings * rings).reshape(rings, rings)
    b = np.roll(a, -1, axis=1)
    faces = [np.stack([a[:-2], a[1:-1], b[:-2]], -1)[1:], np.stack([b[:-2], a[1:-1], b[1:-1]], -1)]
    faces.append(np.stack([a[-2], a[-1], b[-2]], -1))
    faces = np.concatenate([group.reshape(-1, 3) for group in faces])
    return {"vertices": (points * radius[..., None]).reshape(-1, 3), "faces": faces}
