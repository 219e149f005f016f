"""STEP files, through cascadio."""

from __future__ import annotations

import re
from pathlib import Path

import cascadio

from ..._errors import BadModelError
from . import cad
from .job import Job

_METRES = {b"INCH": 0.0254, b"FOOT": 0.3048, b"MILLI": 1e-3, b"CENTI": 1e-2, b"MICRO": 1e-6}


def convert(job: Job) -> Path:
    content = job.source.read_bytes()
    if b"ISO-10303-21" not in content[:4096]:
        raise BadModelError("this is not a STEP file, which begins with ISO-10303-21")
    if b"END-ISO-10303-21" not in content:
        raise BadModelError("the file is cut short: it lacks END-ISO-10303-21")
    glb = cascadio.load(content, tol_linear=cad.tolerance_mm(job), tol_angular=cad.ANGLE)
    return cad.finish(job, glb, _unit(content))


def _unit(content: bytes) -> float:
    """cascadio applies it without saying what it was. It matters only if it is overridden."""
    units = re.findall(rb"(?:(CONVERSION_BASED_UNIT[^;]*))?LENGTH_UNIT\s*\(\s*\)([^;]*)", content)
    words = max(units, key=lambda unit: bool(unit[0]), default=(b"MILLI",))
    return next((size for name, size in _METRES.items() if name in b"".join(words).upper()), 1.0)
