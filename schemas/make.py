"""Writes the JSON Schemas, `lenscast.keys`, and the manual's tables of keys and of flags.

Run it with build/venv/bin/python after changing a key or a flag. It builds the server first.
"""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

import flags
import manual
import python_types
from lenscast import _json_schema as js
from lenscast._json import Json
from lenscast.dataset._recipes.schema import read_keys
from tables import Table, recipe_table, server_tables

ROOT = Path(__file__).resolve().parents[1]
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


def scene(tables: dict[str, Table]) -> Json:
    conventions = "Right-handed with Z up, in metres. Paths are relative to the file."
    return document("Lenscast scene", conventions, tables["scene"].schema())


def recipe(tables: dict[str, Table]) -> Json:
    root = json.loads(json.dumps(read_keys.schema))
    # `Camera` takes whatever converts to numbers, so only the names of its keys are checked.
    optics = [row for row in tables["optics"].rows if row.name not in ("", "elevations_deg")]
    lens = {row.name: js.described({}, row.doc) for row in [*optics, tables["aim"].flat()["axes"]]}
    lens["path"] = js.described(js.TEXT, "A calibration file. The other keys add what it lacks.")
    lens["entry"] = js.described({}, "Names one of several cameras in the file.")
    keys = root["properties"]
    keys["camera"]["properties"]["calibration"]["anyOf"][1] = js.closed(lens)
    keys["quality"]["anyOf"][1] = tables["quality"].schema()
    conventions = "[least, most] is drawn evenly, and one number fixes it."
    return document("Lenscast recipe", conventions, root)


def server_keys(tables: dict[str, Table]) -> Json:
    """What a recipe hands on to the server, so that it can be checked without one."""
    return {
        "quality": bare(tables["quality"].schema()),
        "photo_only": list(tables["path_tracing"].flat()),
        "optics": bare(tables["optics"].schema()),
        "passes": (tables["format"].flat()["passes"].choices or "").split(),
        "depth_devices": (tables["noise"].flat()["preset"].choices or "").split(),
        "keypoints": tables["object"].flat()["keypoints"].schema,
    }


def bare(schema: Any) -> Any:
    """Without what is only there to be read."""
    if isinstance(schema, dict):
        return {
            key: bare(one) for key, one in schema.items() if key not in ("description", "default")
        }
    return [bare(one) for one in schema] if isinstance(schema, list) else schema


def spelled(value: Any, indent: str = "") -> str:
    """JSON with whatever fits on one line."""
    flat, inner = json.dumps(value, ensure_ascii=False), indent + "  "
    if len(indent + flat) <= LINE or not isinstance(value, (dict, list)):
        return flat
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + spelled(item, inner) for item in value) + f"\n{indent}]"
    lines = (f'{inner}"{key}": {spelled(item, inner)}' for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def files(programs: Path) -> dict[str, str]:
    """The text of each, by its path in the project. `programs` is the server's build folder."""
    tables = server_tables(programs / "lenscast-keys")
    tables.update({table.name: table for table in recipe_table(read_keys).walk()})
    pages = {f"docs/{page.name}": page.read_text("utf-8") for page in ROOT.glob("docs/*.md")}
    keyed = manual.pages(pages, tables)
    return {
        "schemas/scene.schema.json": spelled(scene(tables)) + "\n",
        "schemas/recipe.schema.json": spelled(recipe(tables)) + "\n",
        "client/python/lenscast/dataset/_recipes/server_keys.json": spelled(server_keys(tables))
        + "\n",
        "client/python/lenscast/keys.py": python_types.module(tables),
        **keyed,
        **flags.pages({**pages, **keyed}, programs / "lenscast-server"),
    }


if __name__ == "__main__":
    subprocess.run([ROOT / "run", "setup"], check=True)
    for file, content in files(ROOT / "build/release/server").items():
        (ROOT / file).write_text(content, encoding="utf-8")
