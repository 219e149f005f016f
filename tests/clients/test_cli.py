"""The lenscast command."""

import json
import os
import signal
import subprocess

import cv2
import numpy as np
import pytest
from PIL import Image

import lenscast
from support import (
    CAMERA,
    DEMO,
    FLAT_LIGHT,
    SQUARE,
    SQUARE_AND_WALL,
    TINY,
    command,
    rectangle,
    run_command,
    write_card,
)
from support.stage import Card

pytestmark = pytest.mark.once


@pytest.fixture
def capture(server, tmp_path):
    """Runs `lenscast capture` on the shared server, into tmp_path/out."""

    def run(subject, *words):
        if isinstance(subject, dict):
            (tmp_path / "scene.json").write_text(json.dumps(subject))
            subject = "scene.json"
        address = "{}:{}".format(*server.address)
        return run_command(
            "capture", subject, "--out=out", "--server", address, *words, cwd=tmp_path
        )

    return run


def assert_fails(done, *words):
    assert done.returncode in (1, 2)
    assert len(done.stderr.splitlines()) == 1, done.stderr
    assert all(word in done.stderr for word in words), done.stderr


def table(tmp_path, name):
    return json.loads((tmp_path / "out" / name).read_text())


def test_capture_writes_exact_passes_and_tables(capture, tmp_path):
    square = {"name": "square", **SQUARE, "color": (1, 0.6, 0), "label": "card"}
    scene = {"lights": FLAT_LIGHT, "objects": [square], "cameras": {"front": CAMERA.to_dict()}}
    done = capture(scene, "--passes", "rgb, depth,instance,instance_color")
    assert (done.returncode, done.stderr) == (0, "")
    assert "out/front/preview.png" in done.stdout
    folder, where = tmp_path / "out" / "front", rectangle()
    assert np.array_equal(Image.open(folder / "rgb.png"), where[..., None] * (255, 153, 0))
    assert np.array_equal(Image.open(folder / "instance_color.png"), where[..., None] * (0, 0, 255))
    assert np.array_equal(np.load(folder / "instance.npy"), where)
    np.testing.assert_allclose(np.load(folder / "depth.npy"), 2 * where, rtol=1e-6)
    (camera,), (entry,) = table(tmp_path, "cameras.json"), table(tmp_path, "objects.json")
    assert (camera["name"], camera["K"]) == ("front", CAMERA.K.tolist())
    assert (entry["id"], entry["label"], entry["instance_color"]) == (1, "card", [0, 0, 255])


def test_capture_with_a_calibration_flow_truth_and_a_cloud(capture, tmp_path):
    calibration = {"width": 640, "height": 480, "K": CAMERA.K.tolist(), "D": [-0.2, 0, 0, 0]}
    (tmp_path / "lens.json").write_text(json.dumps(calibration))
    card = Card()
    card.animate("translation", [0, 2], [(0, 0, 0), (1.6, 0, 0)])
    mover = {"name": "card", "model": str(card.save(tmp_path)), "animation": 0}
    scene = {
        "objects": [
            mover,
            {"name": "post", "shape": "box", "position": (0, 0, 2), "visible": False},
        ],
        "cameras": {"top": {"parent": "post", "axes": "opengl"}},
    }
    done = capture(
        scene,
        *("--passes=flow,depth,rgb_noisy", "--flow-time=1", "--seed=3", "--depth-unit=0.01"),
        *("--calibration=lens.json", "--lens=pinhole", "--object-info=amodal", "--point-cloud"),
    )
    assert (done.returncode, done.stderr) == (0, "")
    folder, record = tmp_path / "out" / "top", table(tmp_path, "top/frame.json")
    assert record["time"] == 0 and [entry["name"] for entry in record["objects"]] == ["card"]
    (camera,) = table(tmp_path, "cameras.json")
    assert (camera["distortion"], camera["pose"][2][3]) == (calibration["D"], 2)
    flow = cv2.readOpticalFlow(str(folder / "flow.flo"))
    assert flow[239:241, 319:321, 0].mean() == pytest.approx(513.1 - 319.5, abs=0.01)
    assert np.array(Image.open(folder / "depth.png"))[240, 320] == 200
    assert (
        f"vertex {record['objects'][0]['pixels']}\n".encode()
        in (folder / "points.ply").read_bytes()
    )


def files_in(folder):
    found = (file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in found}


def with_cameras(*names, **keys):
    objects = [{"name": "square", **SQUARE, **keys}]
    return {"objects": objects, "cameras": dict.fromkeys(names, TINY.to_dict())}


@pytest.mark.parametrize(
    "name", ["cameras.json", "objects.json", "b/rgb.png", "b/preview.png", "b"]
)
def test_capture_overwrites_nobody_elses_file(capture, tmp_path, name):
    (path := tmp_path / "out" / name).parent.mkdir(parents=True)
    path.write_text('[{"name": "mine"}]')
    assert_fails(capture(with_cameras("a", "b")), name, "would be overwritten")
    assert list(files_in(tmp_path / "out")) == [name]


def test_capture_replaces_its_earlier_output_unless_that_is_its_input(capture, tmp_path):
    out = tmp_path / "out"
    assert capture(with_cameras("a", "b", "c"), "--point-cloud").returncode == 0
    before = files_in(out)
    assert_fails(capture(with_cameras("a", texture="out/a/depth.png"), "--passes=rgb"), "an input")
    assert files_in(out) == before

    record = table(tmp_path, "a/frame.json")
    del record["extras"]  # As version 0.1 wrote it.
    (out / "a" / "frame.json").write_text(json.dumps(record))
    (out / "c" / "notes.txt").write_text("mine")
    assert capture(with_cameras("a", "b"), "--camera=a", "--passes=rgb").returncode == 0
    fresh = {"cameras.json", "objects.json", "a/frame.json", "a/preview.png", "a/rgb.png"}
    assert set(files_in(out)) == {*fresh, "c/notes.txt", *(n for n in before if n[:2] == "b/")}


def test_a_bare_model_is_framed_for_a_calibrated_lens(capture, tmp_path):
    calibration = {"width": 80, "height": 120, "K": [200, 0, 25, 0, 200, 70, 0, 0, 1]}
    (tmp_path / "lens.json").write_text(json.dumps(calibration))
    words = ("--calibration=lens.json", "--lens=fisheye", "--max-angle-deg=80")
    assert capture(write_card(tmp_path / "card.obj"), *words).returncode == 0
    seen = np.load(tmp_path / "out" / "view" / "instance.npy")
    assert seen[1:-1, 1:-1].sum() == seen.sum() > 300 and seen.shape == (120, 80)
    assert table(tmp_path, "cameras.json")[0]["lens"] == "fisheye"


def test_the_demo_with_a_server_of_its_own(tmp_path):
    done = run_command("capture", DEMO, "--out", tmp_path, "--camera", "close", "--device", "cpu")
    assert (done.returncode, done.stderr) == (0, "")
    assert sorted(os.listdir(tmp_path)) == ["cameras.json", "close", "objects.json"]
    for panel in np.split(np.array(Image.open(tmp_path / "close" / "preview.png")), 3, axis=1):
        assert panel.std() > 30


@pytest.mark.parametrize("scale", [1e-4, 1, 1e5])
def test_a_bare_model_is_framed_whatever_its_size_and_place(capture, tmp_path, scale):
    corners = (np.array([(0, 0, 0), (2, 0, 0), (0, 1, 0), (0, 0, 1.5)]) + 30) * scale
    text = (
        "".join(f"v {x} {y} {z}\n" for x, y, z in corners) + "f 1 2 3\nf 1 2 4\nf 1 3 4\nf 2 3 4\n"
    )
    (tmp_path / "wedge.obj").write_text(text)
    done = capture("wedge.obj")
    assert done.returncode == 0 and ("--unit" in done.stderr) == (scale > 1)
    seen = np.load(tmp_path / "out" / "view" / "instance.npy") == 1
    assert seen[1:-1, 1:-1].sum() == seen.sum() > 0.08 * seen.size


def test_quality_and_time_apply_to_a_bare_model(capture, tmp_path):
    card = Card()
    card.animate("scale", [0, 2], [(1, 1, 1), (0, 1, 0)])
    model, view = card.save(tmp_path), tmp_path / "out" / "view"
    seen = []
    for words in ([], ["--quality", "fast"], ["--time", "1"]):
        assert capture(model, *words).returncode == 0
        seen.append((np.array(Image.open(view / "rgb.png")), np.load(view / "instance.npy")))
    (plain, whole), (smooth, same), (_, halved) = seen
    assert np.array_equal(whole, same) and not np.array_equal(plain, smooth)
    assert halved.sum() / whole.sum() == pytest.approx(0.25, abs=0.03)
    assert_fails(capture(model, "--quality", "ultra"), "best")


def test_a_bare_metal_model_has_a_sky_to_reflect(capture, tmp_path):
    card = Card()
    card.pbr.update(metallicFactor=1, roughnessFactor=0)
    assert capture(card.save(tmp_path)).returncode == 0
    rgb = np.array(Image.open(tmp_path / "out" / "view" / "rgb.png"))
    metal = np.load(tmp_path / "out" / "view" / "instance.npy") == 1
    assert rgb[metal].min() > 60
    assert len(np.unique(rgb[~metal], axis=0)) == 1


def test_unit_and_up_axis_apply_to_a_model_and_to_a_scenes_models(capture, tmp_path):
    write_card(tmp_path / "card.obj")
    for subject in ("card.obj", {"objects": [{"name": "card", "model": "card.obj"}]}):
        assert capture(subject, "--unit", "cm", "--up-axis", "y").returncode == 0
        bounds = table(tmp_path, "objects.json")[0]["bounds"]
        np.testing.assert_allclose(bounds, [(-0.002, 0, -0.002), (0.002, 0, 0.002)], atol=1e-7)
        assert np.load(tmp_path / "out" / "view" / "instance.npy").any()


def test_camera_names_never_escape_the_output_or_collide(capture, tmp_path):
    names = ["../up", str(tmp_path / "absolute"), "..", ".", "a/b", "a\\b", "A_B", "objects.json"]
    assert capture({"cameras": dict.fromkeys(names, TINY.to_dict())}).returncode == 0
    assert sorted(os.listdir(tmp_path)) == ["out", "scene.json"]
    folders = [row["folder"] for row in table(tmp_path, "cameras.json")]
    assert len({folder.lower() for folder in folders}) == len(names)
    assert {path.parent.name for path in tmp_path.glob("out/*/rgb.png")} == set(folders)


@pytest.mark.parametrize(
    ("subject", "words", "said"),
    [
        ("missing.obj", [], "missing.obj"),
        ({"objects": [{"name": "a", "shap": "box"}]}, [], "scene.json, line 1"),
        ({}, [], "no cameras"),
        ({"cameras": {"front": {}}}, ["--camera", "frnt"], "'front'"),
        (SQUARE_AND_WALL, ["--passes", "rgb,normals"], "normals"),
        (SQUARE_AND_WALL, ["--passes", "flow"], "--flow-time"),
        (SQUARE_AND_WALL, ["--calibration", "scene.json"], "no calibration"),
        (SQUARE_AND_WALL, ["--unit", "inch"], "inch"),
        (SQUARE_AND_WALL, ["--out", "scene.json"], "scene.json"),
        (SQUARE_AND_WALL, ["--server", "127.0.0.1:http"], "HOST:PORT"),
        (SQUARE_AND_WALL, ["--token-file", "nowhere"], "nowhere"),
    ],
)
def test_a_capture_that_fails_says_why_in_one_line(capture, tmp_path, subject, words, said):
    assert_fails(capture(subject, *words), said)
    assert not (tmp_path / "out").exists()


def test_serve_becomes_the_server_with_its_scene_loaded(tmp_path):
    (tmp_path / "scene.json").write_text(json.dumps(SQUARE_AND_WALL))
    (tmp_path / "token").write_text("secret\n")
    words = command(
        "serve", "--scene=scene.json", "--port", 0, "--token-file=token", "--ready-fd", 1
    )
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        try:
            ready = json.loads(process.stdout.readline())
            assert ready["pid"] == process.pid
            with lenscast.connect(port=ready["port"], token="secret", name="robot") as client:
                frame = client.world("default").capture(CAMERA)
                assert np.array_equal(frame.mask("square"), rectangle())
                status = ("status", "--server", f"127.0.0.1:{ready['port']}")
                assert_fails(run_command(*status), "token")
                shown = run_command(*status, "--token-file", tmp_path / "token").stdout
                assert all(word in shown for word in ("robot", "100%", "Pool", "p99", "hero"))
                stats = run_command(
                    *status, "--json", env={**os.environ, "LENSCAST_TOKEN": "secret"}
                )
                assert json.loads(stats.stdout)["captures"] == 1
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


def test_serve_stops_if_its_scene_cannot_be_loaded(tmp_path):
    (scene := tmp_path / "scene.json").write_text('{"objects": [\n{"name": "a", "shape": "cone"}]}')
    done = run_command("serve", "--port", 0, "--scene", scene)
    assert done.returncode == 1 and "scene.json, line 2" in done.stderr
    assert_fails(run_command("serve", "--port", 0, "--scene", scene, "--wrokers", 1), "wrokers")
    assert_fails(run_command("serve", "--port", 0, "--unit", "mm"), "--scene")


def test_serve_has_the_servers_flags_in_its_help():
    shown = run_command("serve", "--help").stdout
    assert "--scene" in shown and "--token-file" in shown


def test_doctor_names_the_renderer_and_renders(server):
    done = run_command("doctor")
    assert done.returncode == 0
    assert server.device["name"] in done.stdout and "exact" in done.stdout


def test_doctor_says_what_to_install(tmp_path):
    no_drivers = {**os.environ, "__EGL_VENDOR_LIBRARY_DIRS": str(tmp_path)}
    done = run_command("doctor", env=no_drivers)
    assert done.returncode == 0 and "No GPU" in done.stdout and "apt install" in done.stdout
    done = run_command("doctor", "--device", "0", env=no_drivers)
    assert done.returncode == 1 and "apt install" in done.stdout
