"""Scene files as people write and save them."""

import json

import numpy as np
import pytest

import lenscast
from support import raises, rectangle, write_card

# Format 1 as it was first released. Later versions must go on reading this text unchanged.
FORMAT_1 = """{
  "format": 1,
  "background": [0.2, 0.4, 0.6],
  "lights": [
    {"type": "ambient", "intensity": 1, "color": [1, 1, 1]},
    {"type": "sun", "direction": [0, 0, -1], "intensity": 3, "shadows": false}
  ],
  "objects": [
    {"name": "carte à jouer", "model": "models/card.obj", "position": [0, 0, 2],
     "color": [1, 0.6, 0], "label": "card", "double_sided": true},
    {"name": "hidden", "shape": "sphere", "size": [1, 1, 1], "visible": false,
     "quat_xyzw": [0, 0, 0, 1], "scale": 2},
    {"name": "corner", "unit": "cm", "rpy_deg": [0, 0, 0], "position": [0.4, 0, 2],
     "mesh": {"vertices": [[0, 0, 0], [4, 0, 0], [4, 4, 0], [0, 4, 0]],
              "faces": [[0, 1, 2], [0, 2, 3]]}}
  ],
  "cameras": {
    "front": {"width": 640, "height": 480, "K": [[500, 0, 319.5], [0, 500, 239.5], [0, 0, 1]]},
    "side": {"fov_x_deg": 60, "eye": [3, 0, 2], "target": [0, 0, 2]}
  }
}
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "models").mkdir()
    write_card(tmp_path / "models" / "card.obj")
    return tmp_path / "scene.json"


@pytest.mark.parametrize(
    "saved",
    [
        FORMAT_1.encode(),
        FORMAT_1.encode("utf-8-sig"),
        FORMAT_1.encode("utf-16"),
        FORMAT_1.encode("utf-16-be"),
        FORMAT_1.replace("\n", "\r\n").encode(),
        FORMAT_1.replace("models/", ".\\\\models\\\\").encode(),
    ],
    ids=["plain", "bom", "utf-16", "utf-16-be", "crlf", "backslashes"],
)
def test_format_1_however_it_is_saved(world, path, saved):
    path.write_bytes(saved)
    world.load(path)
    assert list(world.cameras()) == ["front", "side"]
    assert world.objects()["carte à jouer"].label == "card"
    frame = world.capture("front")
    assert np.array_equal(frame["instance"], rectangle() + 3 * rectangle(420, 429, 240, 249))
    assert frame["rgb"][240, 320].tolist() == [255, 153, 0]
    assert frame["rgb"][0, 0].tolist() == [51, 102, 153]


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ('"label": "card",', '"label": "card", "label": "x",', 10, "'label' is given twice"),
        ('"side"', '"front"', 19, "'front' is given twice"),
        ('"scale": 2', '"scale": NaN', 12, r"objects\[1\].scale is NaN"),
        ('"scale": 2', '"scale": 1e999', 12, "scale is infinite"),
        ('"scale": 2', '"scale": 2,', 12, "no comma before"),
        ('"scale": 2', '"sacle": 2', 12, "'sacle'.*'scale'"),
        ('"scale": 2', '"scale": "2"', 12, "'scale' must be"),
        ('"format": 1,', '"format": 1, // first', 2, "no comments"),
        ('"format": 1,', '"format": 1', 3, "expecting ','"),
        ('"format": 1,', '"format": 9,', 2, "format"),
        ('"background"', "'background'", 3, "double quotes"),
        ('"background"', '"backgroud"', 3, "'backgroud'.*'background'"),
        ('"intensity": 3', '"intensty": 3', 6, "'intensty'.*'intensity'"),
        ('"fov_x_deg": 60', '"fov_x_deg": 200', 19, "fov_x_deg"),
        ('"name": "corner"', '"name": "hidden"', 13, "hidden"),
        ("models/card", "models\\card", 9, "write paths with /"),
        ("models/card", "models\\table", 9, "write paths with /"),
        ("models/card", "models/cart", 9, "cart.obj: No such file"),
        ("[0, 2, 3]", "[0, 2]", 14, "mesh.faces must be rows of 3"),
    ],
)
def test_an_error_gives_the_file_the_line_and_the_cause(world, path, old, new, line, cause):
    path.write_text(FORMAT_1.replace(old, new), encoding="utf-8")
    with pytest.raises(lenscast.Error, match=rf"scene\.json, line {line}\b.*{cause}"):
        world.load(path)
    assert world.objects() == {}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"[]", "one object"),
        (b'{"objects": [', "ends before"),
        (b'{"objects": {"box": {}}}', "'objects' must be"),
        (b'{"objects": [5, null]}', "line 1"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"lights": ' + b"[" * 40 + b"]" * 40 + b"}", "32"),
        (FORMAT_1.encode("cp1252"), "line 9.*save the file as UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_scene(world, path, content, cause):
    path.write_bytes(content)
    with pytest.raises(lenscast.Error, match=f"scene.json.*{cause}"):
        world.load(path)


def test_a_file_that_cannot_be_read(world, tmp_path):
    with raises("not_found", "nowhere.json"):
        world.load(tmp_path / "nowhere.json")
    with raises("invalid_argument", "directory"):
        world.load(tmp_path)


def test_a_dict_is_relative_to_the_working_folder_and_left_unchanged(world, path, monkeypatch):
    monkeypatch.chdir(path.parent)
    scene = json.loads(FORMAT_1)
    world.load(scene)
    assert scene == json.loads(FORMAT_1)
    world.load({**scene, "cameras": {"small": lenscast.Camera(16, 12)}})
    assert world.capture("small").mask("carte à jouer").any()
