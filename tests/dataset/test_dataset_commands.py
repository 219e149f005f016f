"""What people see: the commands, the report, and what `check` finds."""

import base64
import hashlib
import io
import json
import os
import pty
import re
import shutil
import subprocess
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

from lenscast import dataset
from support import ROOT, command, raises, run_command
from support.sets import CLASSES, PARTS, read_json, write_boxes

pytest_plugins = ["support.sets"]
pytestmark = pytest.mark.once

RECORD = "records/train/000000/000000.json"


@pytest.fixture
def address(server):
    return "{}:{}".format(*server.address)


def test_the_shipped_models_from_shards_to_a_checked_set(address, tmp_path):
    options = ("--count=3", "--size=48x32", "--server", address)
    for number in (0, 1):
        done = run_command(
            "generate", f"--out={tmp_path}/{number}", f"--shard={number}/2", *options
        )
        assert done.returncode == 0 and "lenscast merge" in done.stdout, done.stderr
    assert re.fullmatch(
        r"11 classes: bottle, bowl, brick, .*, torch\n"
        r"disk needed: about .*B, of .*B free\n"
        r"1 of 1 images, [\d.]+ a second, 00:00 left\n",
        done.stderr,
    )
    out = tmp_path / "whole set"
    done = run_command("merge", tmp_path / "0", tmp_path / "1", "--out", out)
    assert f"Report: {out / 'report.html'}" in done.stdout
    assert run_command("check", out).returncode == 0
    (out / "coco/train/000000.png").unlink()
    done = run_command("check", out)
    assert (done.returncode, done.stdout) == (1, "coco/train/000000.png: missing\n")


def test_a_terminal_gets_a_bar_and_an_implausible_model_a_hint(address, tmp_path):
    write_boxes(model := tmp_path / "ledge.obj", PARTS["ledge.obj"], 100)
    out = tmp_path / "set"
    ours, theirs = pty.openpty()
    words = ("--models", model, "--size=32x32", "--count=12", "--server", address)
    shown = b""
    with subprocess.Popen(command("generate", "--out", out, *words), stderr=theirs):
        os.close(theirs)
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while piece := terminal.read(4096):
                shown += piece
    assert re.search(rb"100%.* 12/12 \[.*<00:00, .* images", shown), shown
    assert shown.count(b"--unit mm") == shown.count(b"so delete %b first" % bytes(out)) == 1


def test_a_preview_shows_the_sets_first_images(recipe, reference, address, tmp_path):
    (tmp_path / "recipe.json").write_text(json.dumps(recipe))
    words = ("recipe.json", "--count=3", "--seed=7", "--server", address)
    assert run_command("preview", *words, cwd=tmp_path).stdout == "preview.png\n"
    sheet = Image.open(tmp_path / "preview.png")
    assert sheet.size == (964, 724)
    panel = np.array(sheet.crop((484, 0, 964, 360)))
    plain = Image.open(reference / "coco/train/000001.png").resize((480, 360), Image.BILINEAR)
    assert 0.02 < (panel != plain).any(axis=-1).mean() < 0.9


def test_the_report_stands_alone_and_counts_what_coco_holds(reference):
    page = (reference / "report.html").read_text("utf-8")
    pictures = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(pictures) == 12 and "url(" not in page
    for picture in pictures:
        data = base64.b64decode(picture.removeprefix("data:image/jpeg;base64,"), validate=True)
        assert Image.open(io.BytesIO(data)).size == (480, 360)
    files = reference.glob("coco/annotations/*")
    annotations = [one for file in files for one in read_json(file)["annotations"]]
    totals = dict(
        re.findall(r"<tr><td>([^<]*)</td>.*<td>(\d+)</td><td><div", page.split("<h2>")[2])
    )
    counted = Counter(CLASSES[one["category_id"] - 1] for one in annotations)
    assert totals == {name: str(count) for name, count in counted.items()}
    small = sum(one["area"] < 64 for one in annotations)
    clear = sum(one["visible_fraction"] > 0.9 for one in annotations)
    assert (
        f"<td>0 to 7</td><td>{small}</td>" in page and f"<td>0 to 10</td><td>{clear}</td>" in page
    )


@pytest.mark.parametrize(
    "name",
    [
        "coco/annotations/instances_val.json",
        "bop/train/000000/mask/000000_000000.png",
        "bop/models/obj_000006.ply",
        "yolo/labels/train/000000.txt",
        "webdataset/test-000000.tar",
        RECORD,
    ],
)
def test_check_finds_one_altered_bit(reference, tmp_path, name):
    file = shutil.copytree(reference, tmp_path / "set") / name
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)
    assert f"{name}: altered" in dataset.check(tmp_path / "set")


def test_check_refuses_an_altered_manifest_but_not_a_resaved_one(reference, tmp_path):
    file = shutil.copytree(reference, tmp_path / "set") / "manifest.json"
    content = read_json(file)
    file.write_text(json.dumps(content, sort_keys=True) + "\r\n", "utf-8-sig")
    assert not list(dataset.check(file.parent))
    file.write_text(json.dumps({**content, "seed": 8}))
    with raises("invalid_argument", "manifest.json is altered"):
        dataset.check(file.parent)


def test_check_finds_labels_that_disagree_and_follows_no_path_outside(reference, tmp_path):
    out = shutil.copytree(reference, tmp_path / "set")
    record = read_json(out / RECORD)["record"]

    def faults():
        body = json.dumps(record)
        seal = hashlib.sha256(body.encode()).hexdigest()
        (out / RECORD).write_text(f'{{"sha256":"{seal}","record":{body}}}\n')
        return "\n".join(dataset.check(out))

    assert faults() == ""
    entry = max(record["objects"], key=lambda entry: entry["pixels"])
    record["objects"].append({**entry, "label": "cat", "pixels": 10**6, "box": [0, 0, 1, 1]})
    for fault in ("class is unknown", "area is not", "box does not", "overlaps", "is larger"):
        assert fault in faults()
    record["files"][0]["paths"].append("coco/../../outside.png")
    assert faults() == f"{RECORD}: altered"


def test_a_set_of_format_1_is_still_read(tmp_path):
    stored = ROOT / "tests" / "fixtures" / "dataset-1"
    assert not list(dataset.check(stored))
    made = dataset.merge(stored, out=tmp_path)
    assert (made.count, made.classes, made.splits) == (1, ["ledge"], {"train": 1})
    name = "coco/annotations/instances_train.json"
    assert read_json(tmp_path / name) == read_json(stored / name)
