"""Pieces of JSON Schemas (draft 2020-12), from which schemas/make.py writes the published ones."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ._json import Json

FLAG: Json = {"type": "boolean"}
TEXT: Json = {"type": "string", "minLength": 1}


def number(low: float, high: float) -> Json:
    return {"type": "number", "minimum": low, "maximum": high}


def whole(low: float, high: float) -> Json:
    return {**number(low, high), "type": "integer"}


def choice(*choices: str) -> Json:
    return {"enum": list(choices)}


def array(item: Json, least: int | None = None, most: int | None = None) -> Json:
    counts = {"minItems": least, "maxItems": most}
    return {"type": "array", "items": item, **{key: n for key, n in counts.items() if n}}


def row(item: Json, length: int | None) -> Json:
    return array(item, length, length)


def either(*schemas: Json) -> Json:
    return {"anyOf": [one for schema in schemas for one in schema.get("anyOf", [schema])]}


def one_or_two(item: Json) -> Json:
    return either(item, row(item, 2))


def described(schema: Json, doc: str, default: object = None, fallback: str | None = None) -> Json:
    """With a key's meaning, which is Markdown, and its default as a value or in words."""
    text = f"{doc} Default: {fallback}." if fallback else doc
    plain = re.sub(r"\[([^][]*)\]\([^)]*\)", r"\1", text).replace("`", "")
    return {"description": plain, **schema, **({} if default is None else {"default": default})}


def closed(keys: Mapping[str, Json], *required: str) -> Json:
    """An object with these keys and no others. Null stands for an optional one's absence."""
    properties = {name: key if name in required else _or_null(key) for name, key in keys.items()}
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return {**schema, "required": list(required)} if required else schema


def _or_null(schema: Json) -> Json:
    if "enum" in schema:
        return {**schema, "enum": [*schema["enum"], None]}
    if "anyOf" in schema:
        return {**schema, "anyOf": [*schema["anyOf"], {"type": "null"}]}
    return {**schema, "type": [schema["type"], "null"]} if "type" in schema else schema
