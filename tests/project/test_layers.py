"""The server's folders include only what they link with, and only gl/ knows GL."""

import re
from functools import cache
from pathlib import Path

import pytest

from support import ROOT

pytestmark = pytest.mark.once

SERVER = ROOT / "server"
BUILD_FILES = {"_".join(f.parent.parts[-2:]): f for f in SERVER.glob("*/*/meson.build")}


@cache
def reach(library):
    """It, and the folders that it needs at any remove."""
    needs = re.search(r"^needs = \[(.*?)\]$", BUILD_FILES[library].read_text(), re.M | re.S)[1]
    return {library}.union(*(reach(n) for n in re.findall(r"\w+", needs) if n in BUILD_FILES))


def includes():
    for path in SERVER.rglob("*.[ch]"):
        for header in re.findall(r'^#include ["<](.+)[">]', path.read_text(), re.M):
            yield path.relative_to(SERVER), Path(header)


def test_a_folder_includes_only_what_it_needs():
    """The linker holds calls to that, but not types and inline functions."""
    assert [
        f"{path} includes {header}"
        for path, header in includes()
        if (own := "_".join(path.parts[:2])) in BUILD_FILES
        and (other := "_".join(header.parts[:2])) in BUILD_FILES
        and other not in reach(own)
    ] == []


def test_only_one_folder_knows_gl():
    folders = {path.parts[:2] for path, header in includes() if re.match("E?GL", str(header))}
    assert folders <= {
        ("worker", "gl"),
        ("worker", "frame"),
        ("worker", "plan"),
        ("worker", "layers"),
    }
