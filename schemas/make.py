"""Writes the JSON Schemas beside it. Run it after adding a key to scenes or recipes."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from lenscast._json import Json
from lenscast._json_schema import TEXT, array, whole
from lenscast.dataset._recipes.schema import read_keys
from object_keys import OBJECT
from recipe_meanings import MEANINGS
from scene_keys import EFFECTS, OPTICS, SETTINGS, Keys, section

LINE = 120


def document(title: str, description: str, root: Json) -> Json:
    own = {"description": "This schema's path, for editors.", "type": "string"}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": title,
        "description": description,
        **root,
        "properties": {"$schema": own, **root["properties"]},
    }


def scene() -> Json:
    keys: Keys = {
        "format": (whole(1, 1), "The version of the file format."),
        "objects": (array(OBJECT), "Their ids count from 1 in this order."),
    }
    conventions = "Right-handed with Z up, in metres. Paths are relative to the file."
    return document("Lenscast scene", conventions, section({**keys, **SETTINGS}))


def recipe() -> Json:
    root = explained(read_keys.schema, MEANINGS)
    # `Camera` takes whatever converts to numbers, so only the names of its keys are checked.
    lens: Keys = {key: ({}, text) for key, (_, text) in OPTICS.items()}
    lens["path"] = (TEXT, "A calibration file. The other keys add what it leaves out.")
    lens["entry"] = ({}, "Names one of several cameras in the file.")
    keys = root["properties"]
    keys["camera"]["properties"]["calibration"]["anyOf"][1] = section(lens)
    keys["quality"]["anyOf"][1] = EFFECTS
    conventions = "[least, most] is drawn evenly, and one number fixes it."
    return document("Lenscast recipe", conventions, root)


def explained(schema: Json, meanings: Any) -> Json:
    """A copy in which every key has its description."""
    result = dict(schema)
    if "anyOf" in schema:
        result["anyOf"] = [explained(one, meanings) for one in schema["anyOf"]]
    if "items" in schema:
        result["items"] = explained(schema["items"], meanings)
    if "properties" in schema:
        result["properties"] = {}
        for name, key in schema["properties"].items():
            meaning = meanings[name]
            text = meaning if isinstance(meaning, str) else meaning[""]
            result["properties"][name] = {"description": text, **explained(key, meaning)}
    return result


def spelled(value: Any, indent: str = "") -> str:
    """JSON with whatever fits on one line."""
    flat, inner = json.dumps(value, ensure_ascii=False), indent + "  "
    if len(indent + flat) <= LINE or not isinstance(value, (dict, list)):
        return flat
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + spelled(item, inner) for item in value) + f"\n{indent}]"
    lines = (f'{inner}"{key}": {spelled(item, inner)}' for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def files() -> dict[str, str]:
    return {f"{make.__name__}.schema.json": spelled(make()) + "\n" for make in (scene, recipe)}


if __name__ == "__main__":
    for file, content in files().items():
        Path(__file__).with_name(file).write_text(content, encoding="utf-8")
