"""What users edit or add survives, and a set that the first version began carries on."""

import shutil

import pytest
import trimesh
from PIL import Image

import lenscast
from lenscast import dataset
from support import ROOT, raises, run_command
from support.sets import hashes, read_json

pytest_plugins = ["support.sets"]
pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("error::UserWarning")]

LABELS = "yolo/labels/train/000000.txt"
EDITS = {
    "added": lambda text: text + "0 0.5 0.5 0.1 0.1\n",
    "last_removed": lambda text: text[: text.rindex("\n", 0, -1) + 1],
    "last_removed_with_newline": lambda text: text[: text.rindex("\n", 0, -1)],
    "first_removed": lambda text: text.partition("\n")[2].strip(),
    "emptied": lambda text: "",
    "windows": lambda text: text.replace("\n", "\r\n"),
}


@pytest.fixture
def copy(reference, tmp_path):
    return shutil.copytree(reference, tmp_path / "copy")


@pytest.mark.parametrize("edit", EDITS.values(), ids=list(EDITS))
def test_extending_and_repairing_keep_an_edited_label(make, reference, copy, edit):
    mine = edit((copy / LABELS).read_text()).encode()
    (copy / LABELS).write_bytes(mine)
    (copy / "coco/train/000000.png").unlink()
    with pytest.warns(UserWarning, match="000000.txt keeps your changes"):
        make(copy, 17)
    assert (copy / LABELS).read_bytes() == mine and not list(copy.rglob("*.edited"))
    assert [fault.partition(":")[0] for fault in dataset.check(copy)] == [LABELS]


def test_check_does_not_ask_for_an_edit_to_be_deleted(copy):
    (copy / LABELS).write_text("")
    done = run_command("check", copy)
    assert (done.returncode, done.stdout) == (1, f"{LABELS}: altered\n")
    assert "Your own edits can stay" in done.stderr and "Delete" not in done.stderr


def test_edited_pictures_and_labels_go_through_a_merge(make, copy, tmp_path):
    for name in ("coco/train/000000.png", "yolo/images/train/000001.png"):
        Image.new("RGB", (64, 48), "red").save(copy / name)
    (copy / LABELS).write_text("")
    with pytest.warns(UserWarning, match="keeps your changes, as do 2 more"):
        make(copy)
    before = hashes(copy)
    assert hashes(dataset.merge(copy, out=tmp_path / "merged").folder) == before == hashes(copy)


def test_a_file_in_the_place_of_a_later_one_is_moved_aside(make, reference, tmp_path):
    out, names = (
        make(tmp_path, 2),
        ["coco/annotations/instances_val.json", "yolo/labels/train/000006.txt"],
    )
    for name in names:
        (out / name).write_text("mine")
    with pytest.warns(UserWarning, match="your own is now"):
        make(out)
    found = hashes(out)
    for name in names:
        assert found.pop(f"{name}.edited") and (out / f"{name}.edited").read_text() == "mine"
    assert found == hashes(reference)


@pytest.mark.parametrize("name", ["preview.png", "sheet.JPG"])
def test_a_preview_replaces_only_a_preview(server, tmp_path, name):
    def preview(*words):
        options = ("--count=1", "--size=32x24", "--server={}:{}".format(*server.address))
        return run_command("preview", "--out", tmp_path / name, *options, *words)

    Image.new("RGB", (8, 8)).save(tmp_path / name)
    before = hashes(tmp_path)
    assert "is not marked as a preview" in preview().stderr and hashes(tmp_path) == before
    (tmp_path / name).unlink()
    assert [preview().returncode, preview("--seed=1").returncode] == [0, 0]
    assert "one of the recipe's files" in preview("--backgrounds", tmp_path / name).stderr


@pytest.fixture
def carry_on(server, tmp_path):
    """Extends the first of two shards that 0.1.0 made from a pattern. It saw no WebP file."""
    shutil.copytree(ROOT / "tests/fixtures/dataset-1-unfinished", tmp_path, dirs_exist_ok=True)

    def generate(count, recipe=tmp_path / "recipe.json", out="set", **options):
        options.update(format="bop,yolo", servers=[server.address], progress=False)
        return dataset.generate(recipe, out=tmp_path / out, count=count, **options).folder

    return generate


def test_a_set_of_the_first_version_extends_and_says_which_made_what(carry_on, tmp_path):
    old = {n: digest for n, digest in hashes(tmp_path / "set").items() if "/train/" in n}
    carry_on(2)
    out = carry_on(4, dataset.Recipe.load(tmp_path / "recipe.json"))
    assert old and old.items() <= hashes(out).items() and not list(dataset.check(out))
    manifest = read_json(out / "manifest.json")
    assert manifest["versions"] == {"0.1.0": "0", lenscast.__version__: "1-3"}
    assert len(trimesh.load(out / "bop/models_eval/obj_000001.ply").vertices) > 5000


def test_an_image_that_another_version_draws_again_keeps_no_old_label(carry_on, tmp_path):
    (tmp_path / "set/yolo/images/train/000000.png").unlink()
    out = carry_on(2)
    assert not list(dataset.check(out)) and not list(out.rglob("*.edited"))
    assert read_json(out / "manifest.json")["versions"] == {lenscast.__version__: "0-1"}


def test_every_texture_of_a_pattern_counts(carry_on, tmp_path):
    def refuses_edit_of(name, out):
        texture = tmp_path / f"scans/{name}/texture_map.png"
        before = texture.read_bytes()
        Image.new("RGB", (2, 2), "blue").save(texture)
        with raises("invalid_argument", "texture_map.png"):
            carry_on(3, out=out)
        texture.write_bytes(before)

    refuses_edit_of("brick", "set")  # The only one that the first version hashed.
    for out in ("set", "new"):
        carry_on(2, out=out)
        refuses_edit_of("apple", out)
        refuses_edit_of("brick", out)


def test_a_set_of_the_first_version_still_refuses_another_photograph(carry_on, tmp_path):
    Image.new("RGB", (2, 2)).save(tmp_path / "pictures/more.png")
    with raises("invalid_argument", "more.png"):
        carry_on(2)
