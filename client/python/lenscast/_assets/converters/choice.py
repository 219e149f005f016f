"""Which of some files are models, and which are only parts or other exports of one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from ..._extras import require_extra
from ..options import Options
from .child import run_apart
from .job import Job

NO_LINKS = "it expands to no links; name the file that uses its macros"
# Of one model in several formats, the one that keeps most of it.
_BEST_FIRST = (".glb", ".gltf", ".usdz", ".fbx", ".dae", ".obj", ".3mf", ".ply", ".step", ".stp")


def best_export(files: Sequence[Path]) -> Path:
    ranks = {suffix: rank for rank, suffix in enumerate(_BEST_FIRST)}
    return min(files, key=lambda file: (ranks.get(file.suffix.lower(), len(ranks)), file))


def root_layers(layers: Sequence[Path]) -> list[Path]:
    """The USD files that none of the others refers to."""
    named: set[Path] = set()
    for layer in layers if len(layers) > 1 else ():
        if layer.suffix.lower() != ".usdz":
            require_extra("pxr", "usd", f"reading {layer.name}")
            job = Job(layer, layer.parent, Options())
            run_apart("usd_layers", job)
            named.update({file.resolve() for file in job.sources} - {layer.resolve()})
    return [layer for layer in layers if layer.resolve() not in named]


def root_macros(files: Sequence[Path]) -> list[Path]:
    """The xacro files that name a robot, and that none of the others includes."""
    texts = {file: re.sub(rb"(?s)<!--.*?-->", b"", file.read_bytes()) for file in files}
    included = {
        name.decode(errors="surrogateescape")
        for text in texts.values()
        for name in re.findall(rb"""([^/"']+\.xacro)["']""", text)
    }
    return [
        file
        for file, text in texts.items()
        if file.name not in included and re.search(rb"<robot\s[^>]*\bname\s*=", text)
    ]
