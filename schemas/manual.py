"""The manual's tables of keys, each between `<!-- keys: WORDS -->` and `<!-- end -->`.

A word is a table's name, or TABLE.KEY for one key. What any page names is left out elsewhere, and
an inner table that none names is listed under its key. So a new key appears without an edit.
A word that ends in a colon begins its keys with its own name, and `kinds` in place of `keys` lists
the kinds of light.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from lenscast._json import Json
from tables import Row, Table

MARKED = re.compile(r"(<!-- (keys|kinds): ([^>]*) -->\n).*?(<!-- end -->)", re.S)
IN_PROSE = {"profiles", "surface_profiles", "photo", "light", "keypoint", "recipe/noise"}
VAST = 1e6  # Bounds this large only keep arithmetic finite.


def pages(texts: dict[str, str], tables: dict[str, Table]) -> dict[str, str]:
    """Those that have tables of keys, with these up to date."""
    marks = [mark for text in texts.values() for mark in MARKED.finditer(text)]
    named = IN_PROSE | {word.rstrip(":") for mark in marks for word in mark[3].split()}

    def listed(table: Table, prefix: str = "") -> Iterator[list[str]]:
        for row in table.rows:
            if f"{table.name}.{row.name}" not in named:
                yield from entry(row, prefix)

    def entry(row: Row, prefix: str) -> Iterator[list[str]]:
        if row.name:
            yield [f"`{prefix}{row.name}`", _values(row.schema), _default(row), row.doc]
        if row.table and row.table.name not in named:
            yield from listed(row.table, f"{prefix}{row.name}." if row.name else prefix)

    def keys(word: str) -> Iterator[list[str]]:
        name, _, key = word.rstrip(":").partition(".")
        if key:
            return entry(tables[name].flat()[key], "")
        return listed(tables[name], name.rpartition("/")[2] + "." if word[-1] == ":" else "")

    def filled(mark: re.Match[str]) -> str:
        if mark[2] == "kinds":
            head, rows = ["`type`", "`intensity`", "Meaning", "Other keys"], _kinds(tables[mark[3]])
        else:
            unique = {cells[0]: cells for word in mark[3].split() for cells in keys(word)}
            head, rows = ["Key", "Values", "Default", "Meaning"], list(unique.values())
        return "\n".join([mark[1], *table_lines(head, rows), "", mark[4]])

    return {name: MARKED.sub(filled, text) for name, text in texts.items() if MARKED.search(text)}


def table_lines(head: list[str], rows: list[list[str]]) -> list[str]:
    lines = ["|" + "".join(f" {cell} |" if cell else " |" for cell in row) for row in [head, *rows]]
    lines.insert(1, "|---" * len(head) + "|")
    return lines


def _kinds(table: Table) -> list[list[str]]:
    keys = [list(row.schema["properties"]) for row in table.rows]
    own = [[f"`{key}`" for key in some if not all(key in other for other in keys)] for some in keys]
    return [
        [f"`{row.name}`", _spelled(row.default), row.doc, ", ".join(some)]
        for row, some in zip(table.rows, own)
    ]


def _default(row: Row) -> str:
    if row.required:
        return "required"
    return row.fallback or ("" if row.default is None else _spelled(row.default))


def _spelled(value: Any) -> str:
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(_spelled, value)) + "]"
    if isinstance(value, str):
        return f"`{value}`"
    return str(value).lower() if isinstance(value, bool) else f"{value:g}"


def _either(words: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _range(schema: Json) -> str:
    low, high = schema.get("minimum"), schema.get("maximum")
    if low is None or high is None or high >= VAST:
        return ""
    return (
        f"{low:g}"
        if low == high
        else f"up to {high:g}"
        if 0 < low < 1e-3
        else f"{low:g} to {high:g}"
    )


def _values(schema: Json) -> str:
    options = schema.get("anyOf", [schema])
    if len(options) == 2 and options[1].get("items") == options[0] and "minimum" in options[0]:
        span = _range(options[0])
        return f"1 or {options[1]['maxItems']} numbers" + (f" ({span})" if span else "")
    return _either(list(dict.fromkeys(word for one in options for word in _words(one))))


def _words(schema: Json) -> list[str]:
    if "title" in schema or _range(schema):
        return [schema.get("title") or _range(schema)]
    if "enum" in schema:
        return [f"`{word}`" for word in schema["enum"]]
    if schema.get("type") == "array":
        least, most, item = schema.get("minItems"), schema.get("maxItems"), schema["items"]
        if "enum" in item:
            return ["a list of them"]
        if item.get("type") == "array":
            return [
                f"{least}x{least}"
                if least and least == most
                else f"{least} to {most} rows"
                if most
                else "an array"
            ]
        count = f"up to {most}" if not least else least if least == most else f"{least} to {most}"
        things = "numbers" if item.get("type") in ("number", "integer") else "entries"
        things += f" ({_range(item)})" if _range(item) else ""
        return [f"{count} {things}" if most else "a list"]
    if "propertyNames" in schema:
        return ["entries by name"]
    words = {"boolean": ["true", "false"], "integer": ["a whole number"], "number": ["a number"]}
    return {**words, "string": ["text"], "object": ["keys"]}.get(schema.get("type", ""), [""])
