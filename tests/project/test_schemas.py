"""The published JSON Schemas, held against the parsers in both directions."""

import copy
import inspect
import json
import random
import re
import runpy
import subprocess
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from PIL import Image

import lenscast
from lenscast._programs import find_server
from lenscast.dataset import Recipe
from lenscast.dataset._recipes.schema import read_keys
from lenscast.keys import CameraOptions
from support import QUAD, ROOT
from support.calibrations import KALIBR
from support.model_files import rigged_gltf

pytestmark = pytest.mark.once

SCHEMAS = {
    kind: json.loads((ROOT / "schemas" / f"{kind}.schema.json").read_text("utf-8"))
    for kind in ("scene", "recipe")
}
VALIDATORS = {kind: Draft202012Validator(schema) for kind, schema in SCHEMAS.items()}
MUTATIONS = 300

GROUND = {"name": "g", "terrain": {"size": 4, "noise": {"samples": 2}, "layers": [{"name": "a"}]}}
PROFILES = {"low": {"effects": ["fog"]}, "medium": {}, "high": {}, "hero": {}}
EFFECTS = ("fog", "bloom", "ambient_occlusion", "indirect_light", "motion_blur", "flaws")
# Small and valid. Together they reach every level of their schema.
EXAMPLES = {
    "scene": [
        {"format": 1, "surfaces": {}, "reflectors": [{}], "static_reflectors": [{}]},
        {"quality": {name: {} for name in EFFECTS}},
        {"quality": {"preset": "photo", "depth_of_field": {}}},
        {"cameras": {"c": {"position": [0, 0, 1]}}, "labels": ["a"], "background": [0, 0, 0]},
        {"cameras": {"c": {"calibration": {"path": "camera.yaml"}}}},
        {"lights": [{"type": "sun"}, {"type": "ambient"}, {"type": "sky"}]},
        {"lights": [{"type": kind, "position": [0, 0, 1]} for kind in ("point", "spot")]},
        {"lights": [{"type": "area", "position": [0, 0, 1], "size": [1, 1]}]},
        {"lights": [{"type": "environment", "image": "a.png"}], "background": {"image": "a.png"}},
        {"classic": {"lights": [{}], "sky": "a.png", "haze": {}, "fog": {"end": 9}}},
        {
            "objects": [
                {"name": "a", "shape": "box", "size": [1, 1, 1], "keypoints": {"k": [0] * 3}}
            ]
        },
        {"objects": [{"name": "a", "model": "r.urdf", "keypoints": {"k": {"link": "a"}}}]},
        {"objects": [{"name": "a", "shape": "plane", "surface": {"profiles": PROFILES}}]},
        {"objects": [{"name": "a", "shape": "box", "groom": {"count": 1}}]},
        {"objects": [{"name": "a", "mesh": json.loads(json.dumps(QUAD))}]},
        {"objects": [{"name": "a", "procedural": {"kind": "room", "resolution": 32, "props": []}}]},
        {"objects": [{"name": "a", "shape": "box", "texture": {"color": "a.png"}}]},
        {"objects": [{"name": "a", "particles": {"type": "rain", "count": 1}}]},
        {"objects": [{"name": "a", "model": "clip.gltf", "animation": {"clip": 0}}]},
        {
            "objects": [
                GROUND,
                {"name": "s", "shape": "box", "scatter": {"terrain": "g", "grid": 2}},
            ]
        },
    ],
    "recipe": [
        {key: {} for key in ("objects", "distractors", "placement", "materials", "ground")},
        {"lights": {}, "noise": {}, "mirrors": {}, "clip": {}, "views": 2, "split": {"train": 1}},
        {"room": {"support": {"floor": 1}}, "flaws": {}, "placement": {"mode": {"held": 1}}},
        {"materials": {"classes": {"mug": {}}}},
        {"camera": {"calibration": {"fov_x_deg": 50}}, "split": [8, 2]},
        {"quality": {name: {} for name in EFFECTS}},
        {"quality": {"preset": "photo", "depth_of_field": {}}},
        {"models": {"path": "r.urdf", "keypoints": {"k": {"link": "a"}}}, "classes": ["b", "r"]},
        {"models": [{"path": "r.urdf", "keypoints": {"j": [0, 0, 0], "k": {"link": "a"}}}]},
        {"models": {"path": "clip.gltf", "symmetries": {"symmetries_continuous": [{}]}}},
        {
            "models": [{"path": "clip.gltf", "symmetries": {"symmetries_continuous": [{}]}}],
            "terrain": {
                "layers": [{"name": "a"}],
                "scatters": [{"class": "clip", "density": 1}],
                "viewpoints": [{}],
            },
        },
    ],
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (4, 2)).save("a.png")
    (tmp_path / "camera.yaml").write_text(KALIBR)
    (tmp_path / "clip.gltf").write_text(rigged_gltf().text())
    ball = '<visual><geometry><sphere radius="1"/></geometry></visual>'
    (tmp_path / "r.urdf").write_text(f'<robot name="r"><link name="a">{ball}</link></robot>')


def complaint(kind, content, world):
    """What the parser says against `content`, or "" if it takes it."""
    try:
        if kind == "scene":
            world.load(content)
        else:
            world.configure(quality=Recipe.load(content).keys["quality"])
    except lenscast.Error as error:
        return str(error)
    return ""


def walk(schema, value, path=()):
    """The path and the schema of every value, with `anyOf` decided."""
    if "anyOf" in schema:
        schema = next(one for one in schema["anyOf"] if Draft202012Validator(one).is_valid(value))
    yield path, schema
    if isinstance(value, list) and "items" in schema:
        for index, item in enumerate(value):
            yield from walk(schema["items"], item, (*path, index))
    elif isinstance(value, dict):
        for key, item in value.items():
            inner = schema.get("properties", {}).get(key, schema["additionalProperties"])
            yield from walk(inner, item, (*path, key))


def nested(value):
    """Every dict within a JSON value."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from nested(item)


def levels(kind):
    """An example, a path and the keys there, for each kind of object in the schema."""
    found = {
        id(schema): (example, path, schema)
        for example in reversed(EXAMPLES[kind])
        for path, schema in walk(SCHEMAS[kind], example)
        if "properties" in schema
    }
    assert set(found) == {id(one) for one in nested(SCHEMAS[kind]) if "properties" in one}
    return [(example, path, schema["properties"]) for example, path, schema in found.values()]


def changed(example, path, value):
    content = copy.deepcopy(example)
    reduce(getitem, path[:-1], content)[path[-1]] = value
    return content


def test_the_files_are_current_valid_and_described(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "schemas")
    programs = Path(find_server()).resolve().parent
    for name, text in runpy.run_path(str(ROOT / "schemas" / "make.py"))["files"](programs).items():
        assert (ROOT / name).read_text("utf-8") == text, f"{name}: run schemas/make.py"
    for schema in SCHEMAS.values():
        Draft202012Validator.check_schema(schema)
        for level in nested(schema):
            assert all(key["description"] for key in level.get("properties", {}).values())


def test_the_manual_has_a_row_for_every_flag_of_the_server():
    usage = subprocess.check_output([find_server(), "--help"], text=True)
    pages = "".join(
        (ROOT / "docs" / name).read_text("utf-8") for name in ("server.md", "limits.md")
    )
    flags = set(re.findall(r"--[a-z-]+", usage))
    assert len(flags) > 30
    assert flags == set(re.findall(r"^\| `(--[a-z-]+)`(?:.*?\|){3}$", pages, re.M))


def test_shipped_files_and_the_docs_validate():
    shipped = {
        "scene": ("bench/scenes/*.json", "datasets/*/scene.json", "examples/**/scene.json"),
        "recipe": ("datasets/*.json", "tests/fixtures/recipe_*.json"),
    }
    for kind, patterns in shipped.items():
        paths = [path for pattern in patterns for path in ROOT.glob(pattern)]
        assert len(paths) >= 4
        for path in paths:
            content = json.loads(path.read_text("utf-8"))
            if kind == "scene":  # Thousands of like objects would only take time.
                unlike = {tuple(entry): entry for entry in content["objects"]}
                content["objects"] = list(unlike.values())
            VALIDATORS[kind].validate(content)
    paths = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    pages = "".join(path.read_text("utf-8") for path in paths if path.stem != "protocol")
    blocks = [json.loads(text) for text in re.findall(r"```json\n(\{.*?)```", pages, re.S)]
    known = {key for schema in SCHEMAS.values() for key in schema["properties"]}
    blocks = [block for block in blocks if 2 * len(known & block.keys()) > len(block)]
    assert len(blocks) >= 4
    for block in blocks:
        assert any(validator.is_valid(block) for validator in VALIDATORS.values()), block


@pytest.mark.parametrize("kind", SCHEMAS)
def test_examples_load_with_a_schema_key(kind, world, tmp_path):
    for example in EXAMPLES[kind]:
        content = {"$schema": f"./{kind}.schema.json", **example}
        VALIDATORS[kind].validate(content)
        (tmp_path / "file.json").write_text(json.dumps(content))
        assert complaint(kind, "file.json", world) == complaint(kind, content, world) == ""


def test_a_scenes_keys_are_the_servers(world):
    """Every key of the schema is tried at every level."""
    words = {key for _, _, keys in levels("scene") for key in keys}

    def is_known(example, path):
        # The client looks at some values before the server looks at their keys.
        values = ("path",) if path[-1] == "$schema" else (0, None)
        said = (complaint("scene", changed(example, path, value), world) for value in values)
        return not any(f"key '{path[-1]}'" in text for text in said)

    tried = set()
    for example, path, keys in levels("scene"):
        if (name := frozenset(keys)) in tried:
            continue
        tried.add(name)
        taken = {word for word in words if is_known(example, (*path, word))}
        assert taken == set(keys), path


def test_a_cameras_keys_are_the_classs():
    assert set(inspect.signature(lenscast.Camera).parameters) == {
        *CameraOptions.__annotations__,
        "unknown",
    }


def test_a_recipes_keys_are_the_parsers():
    scene_levels = [keys for _, _, keys in levels("scene")]
    for example, path, keys in levels("recipe"):
        if path[:1] == ("quality",):
            assert keys in scene_levels
        elif path[-1:] == ("calibration",):
            placing = "eye target up pose position quat_xyzw quat_wxyz rpy_deg parent link"
            unwanted = {*placing.split(), "elevations_deg", "unknown"}
            taken = inspect.signature(lenscast.Camera).parameters.keys() - unwanted
            assert set(keys) == taken | {"path", "entry"}
        else:
            with pytest.raises(lenscast.Error) as caught:
                read_keys(changed(example, (*path, "?"), 0), ())
            listed = str(caught.value).partition("; it has ")[2].split(", ")
            assert set(keys) - {"$schema"} == set(listed), path


def odd_values(schema):
    """Values of every type, and those just beyond each bound in `schema`."""
    values = [None, True, 0, 1, 0.5, -1, 1e13, "", "?", {}, {"?": 0}, [], [None], ["?"], [[1]]]
    values += [[0.5] * count for count in range(1, 6)]
    for one in nested(schema):
        if "properties" in one:
            break
        for key, way in (("minimum", -1), ("maximum", 1)):
            if key in one:
                whole = "integer" in one["type"]
                beyond = one[key] + way * (1 if whole else abs(one[key]) / 100 or 1e-3)
                values += [beyond, beyond, *([beyond] * count for count in (2, 3, 4))]
    return values


@pytest.mark.parametrize("kind", SCHEMAS)
def test_what_the_schema_refuses_the_parser_refuses(kind, world):
    places = [
        (example, (*at, key), keys[key]) for example, at, keys in levels(kind) for key in keys
    ]
    places += [
        (example, path, schema)
        for example in EXAMPLES[kind]
        for path, schema in walk(SCHEMAS[kind], example)
        if path
    ]
    draws, refused = random.Random(11), 0
    for example, path, schema in draws.choices(places, k=MUTATIONS):
        content = changed(example, path, draws.choice(odd_values(schema)))
        if not VALIDATORS[kind].is_valid(content):
            refused += 1
            assert complaint(kind, content, world), content
    assert MUTATIONS / 2 < refused < MUTATIONS
