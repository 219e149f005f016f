"""Folders, pictures and functions as people have them, which must never give a wrong label."""

import functools
import io
import json
import shutil
import tarfile
import types
from hashlib import sha256

import numpy as np
import pytest
from PIL import Image

import lenscast
from lenscast import Camera, dataset
from lenscast._transport.connection import Connection
from lenscast.dataset import Recipe, Sampler
from support import ROOT, eventually, raises, run_command, write_halves
from support.calibrations import KALIBR, SIZE, K
from support.sets import hashes, make_models, read_json

pytest_plugins = ["support.sets"]
pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("error::UserWarning")]

FOG = 0.1


def test_different_objects_never_share_a_class_in_silence(tmp_path):
    scans = [f"scans/{name}/google_16k" for name in ("box", "mug")]
    make_models(tmp_path, *(f"{f}/{n}.obj" for f in scans for n in ("textured", "nontextured")))
    with raises("invalid_argument", r"class 'textured'\. Name .*scans/\*/google_16k/textured.obj'"):
        Recipe.load(models=tmp_path / "scans")
    assert Recipe.load(models=tmp_path / "scans/*/*/textured.obj").classes == ["box", "mug"]

    make_models(tmp_path, "cup/v2.obj", "pan/v2.obj", "lm/models/obj_000003.obj")
    assert Recipe.load(models=[tmp_path / "cup", tmp_path / "pan"]).classes == ["cup", "pan"]
    assert Recipe.load(models=tmp_path / "lm").classes == ["obj_000003"]

    parts = make_models(tmp_path / "parts", *(f"{f}/{n}.obj" for f in ("nut", "pin") for n in "ab"))
    with pytest.warns(UserWarning, match="nut/a.obj and .*pin/a.obj both have the class 'a'"):
        Recipe.load(models=parts)
    labelled = [{"path": parts / name, "label": "part"} for name in ("nut", "pin")]
    assert Recipe.load({"models": labelled}).classes == ["part"]


def test_no_file_is_both_a_model_and_a_distractor(tmp_path):
    make_models(tmp_path, "a.obj", "inner/b.obj", "inner/c.obj")

    def load(models, distractors):
        recipe = Recipe.load({"models": models, "distractors": {"models": distractors}})
        return recipe.classes, [file.stem for file in recipe.files["distractors"].values()]

    assert load(tmp_path, tmp_path / "inner") == (["a"], ["b", "c"])
    assert load(tmp_path / "inner", tmp_path) == (["b", "c"], ["a"])
    with pytest.warns(UserWarning, match="every distractor is also a model"):
        classes, distractors = load(tmp_path, tmp_path)
    assert classes == ["a", "b", "c"] and "torus" in distractors
    with raises("invalid_argument", "b.obj is a copy of the model .*a.obj"):
        Recipe.load({"models": tmp_path / "a.obj", "distractors": {"models": tmp_path}}).assets()


def test_a_set_among_its_own_inputs_carries_on(make, recipe, tmp_path):
    folder = shutil.copytree(recipe["models"][0], tmp_path / "parts")
    (folder / "obj_000006.obj").unlink()
    Image.new("RGB", (8, 8)).save(folder / "wall.png")
    for count in (1, 2):
        make(folder / "set", count, models=folder, backgrounds=folder, format="bop")
        Image.new("RGB", (8, 8)).save(folder / "preview.png")
    assert read_json(folder / "set/bop/objects.json") == {
        "1": {"class": "frame", "category_id": 1, "model": "frame.obj"},
        "2": {"class": "ledge", "category_id": 2, "model": "ledge.obj"},
    }


def test_a_calibration_takes_what_its_file_leaves_out(tmp_path):
    small = KALIBR.replace("cam0", "cam1").replace("[640, 480]", "[32, 24]")
    (chain := tmp_path / "chain.yaml").write_text(KALIBR + small)
    assert Recipe.load(calibration=chain, size="32x24").size == (32, 24)
    (tmp_path / "lens.json").write_text(json.dumps({**SIZE, "K": K, "D": [0.01, 0, 0, 0]}))
    keys = {"camera": {"calibration": {"path": "lens.json", "lens": "fisheye"}}}
    (tmp_path / "recipe.json").write_text(json.dumps(keys))
    assert Recipe.load(tmp_path / "recipe.json").lens == "fisheye"
    words = ("--calibration", chain, "--calibration-key=entry=cam1", "--format=bop", "--count=1")
    assert (
        "any lens but a pinhole" in run_command("generate", "--out", tmp_path / "o", *words).stderr
    )
    with raises("invalid_argument", "no lidar"):
        Recipe.load(calibration={"lens": "lidar", "elevations_deg": [0], "width": 8})


def test_a_size_never_drops_the_calibration_of_a_recipe(tmp_path):
    small = KALIBR.replace("cam0", "cam1").replace("[640, 480]", "[32, 24]")
    (tmp_path / "chain.yaml").write_text(KALIBR + small)
    (path := tmp_path / "recipe.json").write_text('{"camera": {"calibration": "chain.yaml"}}')
    chosen = Recipe.load(path, size="32x24")
    assert chosen.size == (32, 24) and chosen.has_distortion
    with raises("invalid_argument", "chain.yaml"):
        Recipe.load(path, size="64x48")
    with raises("invalid_argument", "fix the size"):
        Recipe.load({"camera": {"calibration": {**SIZE, "fov_x_deg": 60}}}, size="64x48")


@pytest.mark.parametrize(
    ("key", "value", "refused_by"),
    [("unit", "cm", "coco"), ("up_axis", "y", "coco"), ("groom", {"count": 5}, "bop")],
)
def test_a_function_cannot_change_a_labelled_shape_unnoticed(
    make, tmp_path, key, value, refused_by
):
    def reshape(arrangement, _):
        arrangement.objects["object_1"][key] = value

    with raises("invalid_argument", f"customise gave 'object_1' the .*{key}"):
        make(tmp_path / "set", 1, customise=reshape, format=refused_by)


def test_whatever_a_function_reads_is_part_of_its_identity(monkeypatch):
    class Tuner:
        def __init__(self, level):
            self.level = level

        def __call__(self, arrangement, random):
            self.apply(arrangement, random)

        def apply(self, arrangement, random):
            arrangement.radius = self.level

    def helper():
        return FOG

    def forms(level, count=0):
        def by_keyword(arrangement, random, *, to=level):
            arrangement.radius = to

        def closing_over(value):
            return lambda arrangement, random: arrangement.settings.update(fog=value.fog)

        monkeypatch.setitem(globals(), "FOG", level)
        functions = [
            *map(closing_over, ({"a": [level]}, {level}, np.array([level]), ROOT / str(level))),
            closing_over(types.SimpleNamespace(fog=level, count=count)),
            functools.partial(by_keyword, to=[0, level]),
            by_keyword,
            Tuner([level]),
            Tuner(level).apply,
            lambda arrangement, random: helper(),
        ]
        return [Recipe.load(customise=function)._function for function in functions]

    first = forms(0.1)
    assert first == forms(0.1, count=5)
    assert [ours != theirs for ours, theirs in zip(first, forms(0.9))] == [True] * 10


@pytest.mark.parametrize(
    ("section", "key", "name"),
    [
        (None, "backgrounds", "z.jpg"),
        ("ground", "textures", "z.png"),
        ("lights", "environments", "z.hdr"),
        ("distractors", "models", "z.glb"),
    ],
)
def test_a_damaged_file_is_found_before_the_set_is_begun(make, tmp_path, section, key, name):
    (folder := tmp_path / "files").mkdir()
    for number in range(9):
        Image.new("RGB", (8, 8), (number, 0, 0)).save(folder / f"{number}.png")
    (folder / name).write_text("junk")
    with raises("bad_model", name):
        make(tmp_path / "set", 1, {section: {key: folder}} if section else {key: folder})
    assert not (tmp_path / "set").exists()


def test_photographs_come_and_go_without_the_models(launch, recipe, tmp_path, monkeypatch):
    """Each fills much of the cache, and is not the kind of file that its name says."""
    for number in range(5):
        photo = Image.new("RGB", (300, 300), (40 * number, 0, 0))
        photo.save(tmp_path / f"{number}.jpg", "WEBP", lossless=True)
    keys = {**recipe, "backgrounds": tmp_path, "ground": {"share": 0}, "views": 1}
    keys.update(camera={"width": 220, "height": 220}, objects={"count": 12}, empty_share=0)
    client, uploaded, call = launch(model_cache_mb=1), [], Connection.call

    def noting(connection, method, params, *rest):
        uploaded.extend(file["name"] for file in params.get("files", ()))
        return call(connection, method, params, *rest)

    monkeypatch.setattr(Connection, "call", noting)
    sampler = Sampler(Recipe.load(keys), 0, client)
    first = [sample.frame["instance"] for sample in sampler.samples(range(8), ["instance"])]
    eventually(lambda: client.stats()["memory_mb"] < 1.5)
    uploaded.clear()
    again = [sample.frame["instance"] for sample in sampler.samples(range(8), ["instance"])]
    assert np.array_equal(first, again) and "ledge.obj" not in uploaded
    assert any(name.endswith(".jpg") for name in uploaded)


def test_a_lens_that_sees_behind_it_stores_distance(make, tmp_path):
    lens = {"lens": "equirectangular", "width": 48, "height": 24}
    changes = {
        "camera": {"calibration": lens, "elevation_deg": 10},
        "ground": {"size": 30, "share": 1},
    }
    make(tmp_path, 1, changes, format="webdataset")
    with tarfile.open(tmp_path / "webdataset/train-000000.tar") as tar:
        files = {member.name.partition(".")[2]: tar.extractfile(member).read() for member in tar}
    distance, depth = (
        np.array(Image.open(io.BytesIO(files[f"{n}.png16"]))) for n in ("distance", "depth")
    )
    described = json.loads(files["json"])
    origins, rays = Camera(**described["camera"]).rays()
    behind = (distance > 0) & (depth == 0)
    heights = origins[..., 2] + rays[..., 2] * distance * described["depth_scale"] / 1000
    assert behind.sum() > 50 and np.median(np.abs(heights[behind])) < 1e-3


def test_another_unit_is_refused_in_words_that_show_it(make, reference, tmp_path):
    with raises("invalid_argument", r'its recipe.models\[0\].unit is null, not "cm"'):
        make(shutil.copytree(reference, tmp_path / "set"), unit="cm")


def test_an_edited_summary_is_never_lost(make, reference, tmp_path):
    out = shutil.copytree(reference, tmp_path / "set")
    names = ("yolo/data.yaml", "coco/annotations/instances_train.json")
    for name in names:
        (out / name).write_text("# mine")
    with pytest.warns(UserWarning, match="keeps your changes|made again") as told:
        make(out, 17)
    assert len(told) == 2 and read_json(out / names[1])["images"]
    assert (out / names[0]).read_text() == (out / f"{names[1]}.edited").read_text() == "# mine"


def test_check_names_a_lost_folder_once_and_gives_fitting_advice(make, reference, tmp_path):
    shutil.rmtree(shutil.copytree(reference, tmp_path / "set") / "bop")
    done = run_command("check", tmp_path / "set")
    assert done.stdout == "bop/: missing\n" and "Delete" not in done.stderr
    assert hashes(make(tmp_path / "set")) == hashes(reference)
    (fault,) = dataset.check(make(tmp_path / "shard", 4, shard="0/2", format="coco"))
    assert "unfinished" in fault


def test_a_recipe_without_mirrors_or_terrain_is_the_one_that_format_1_stored():
    stored = read_json(ROOT / "tests/fixtures/dataset-1/manifest.json")["recipe"]
    assert list(Recipe.load({"format": 1}).to_dict()) == list(stored)


def test_an_install_without_an_importer_asks_a_server(client, tmp_path, monkeypatch):
    model = write_halves(tmp_path)
    expected = Recipe.load(models=model).assets()
    assert expected["models/red.png"] == sha256((tmp_path / "red.png").read_bytes()).hexdigest()
    monkeypatch.setenv("LENSCAST_BIN_DIR", str(tmp_path))
    with pytest.raises(lenscast.LaunchError, match=r"recipe.assets\(client\)"):
        Recipe.load(models=model).assets()
    assert Recipe.load(models=model).assets(client) == expected
    options = {"out": tmp_path / "set", "count": 1, "progress": False}
    dataset.generate(models=model, servers=[client.address], **options)
    assert read_json(tmp_path / "set/manifest.json")["assets"] == expected
