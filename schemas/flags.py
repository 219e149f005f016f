"""The manual's tables of flags, each between `<!-- flags: WORDS -->` and `<!-- end -->`.

The words are `lenscast` and a command, or `lenscast-server` and a heading of its help. Each of
those must be on some page, so that no flag goes undocumented.
"""

from __future__ import annotations

import inspect
import re
import subprocess
import textwrap
from collections.abc import Iterator
from pathlib import Path

import click

from lenscast._cli import lenscast
from manual import table_lines

MARKED = re.compile(r"(<!-- flags: ([^>]*) -->\n).*?(<!-- end -->)", re.S)
SERVER_GROUP = re.compile(r"^(\w+):\n((?:  .*\n)+)", re.M)
SERVER_FLAG = re.compile(r"^  (--\S+)(?: ([^\s(]+))?(?: \((.*)\))?\n((?: {6}.*\n)+)", re.M)
CODE = re.compile(r"`[^`]*`|(--[a-z][a-z-]*|\$[A-Z_]+)")
HEAD = ["Flag", "Default", "Meaning"]
LINE = 120


def pages(texts: dict[str, str], server: Path) -> dict[str, str]:
    """Those that have tables of flags, with these up to date."""
    parts = {f"lenscast {name}": _command(name, one) for name, one in lenscast.commands.items()}
    parts.update(_server_groups(server))
    named = {mark[2] for text in texts.values() for mark in MARKED.finditer(text)}
    if unmatched := named ^ parts.keys():
        raise ValueError(f"the manual's marks and the programs differ in {sorted(unmatched)}")

    def filled(mark: re.Match[str]) -> str:
        return "\n".join([mark[1], *parts[mark[2]], "", mark[3]])

    return {name: MARKED.sub(filled, text) for name, text in texts.items() if MARKED.search(text)}


def _server_groups(server: Path) -> Iterator[tuple[str, list[str]]]:
    usage = subprocess.check_output([server, "--help"], text=True)
    for heading, listed in SERVER_GROUP.findall(usage):
        rows = [_row(*flag) for flag in SERVER_FLAG.findall(listed)]
        yield f"lenscast-server {heading}", table_lines(HEAD, rows)


def _command(name: str, command: click.Command) -> list[str]:
    context = click.Context(command)
    lines = ["```text", " ".join(["lenscast", name, *command.collect_usage_pieces(context)]), "```"]
    for paragraph in [*inspect.cleandoc(command.help or "").split("\n\n"), command.epilog or ""]:
        if paragraph:
            lines += ["", *textwrap.wrap(_marked(paragraph), LINE, break_on_hyphens=False)]
    rows = [
        _row(option.opts[0], _value(option), _default(option), option.help or "")
        for option in command.params
        if isinstance(option, click.Option)
    ]
    return [*lines, "", *table_lines(HEAD, rows)] if rows else lines


def _value(option: click.Option) -> str:
    if isinstance(option.type, click.Choice):
        return "[" + "|".join(option.type.choices) + "]"
    numeric = isinstance(option.type, click.types.IntParamType)
    return (
        "" if option.is_flag else option.metavar or ("N" if numeric else option.type.name.upper())
    )


def _default(option: click.Option) -> str:
    if option.required:
        return "required"
    if isinstance(option.show_default, str):
        return option.show_default
    if not option.show_default:
        return ""
    return ",".join(option.default) if isinstance(option.default, list) else str(option.default)


def _row(flag: str, value: str, default: str, meaning: str) -> list[str]:
    if value.startswith("[") and "|" in value:
        *others, last = (f"`{choice}`" for choice in value.strip("[]").split("|"))
        value, meaning = "NAME", f"{meaning} The choices are {', '.join(others)} and {last}."
    plain = " " in default or re.fullmatch(r"|required|\d+(\.\d+)?", default)
    return [
        f"`{flag}` *{value}*" if value else f"`{flag}`",
        _marked(default) if plain else f"`{default}`",
        _marked(meaning.strip()),
    ]


def _marked(text: str) -> str:
    """On one line, with flags and variables as code."""
    return CODE.sub(lambda found: f"`{found[1]}`" if found[1] else found[0], " ".join(text.split()))
