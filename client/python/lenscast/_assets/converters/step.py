"""STEP files, through cascadio."""

from __future__ import annotations

import re
from pathlib import Path

import cascadio

from ..._errors import BadModelError
from . import cad
from .job import Job

_METRES = {b"INCH": 0.0254, b"FOOT": 0.3048, b"MILLI": 1e-3, b"CENTI": 1e-2, b"MICRO": 1e-6}
_TEXT = re.compile(rb"(?s)'[^']*'|/\*.*?\*/")
_ENTITY = re.compile(rb"#(\d+)\s*=([^;]*)")
_REFERENCE = re.compile(rb"#([1-9]\d*)")
_SHAPING = re.compile(
    rb"(?i)FACE(_\w*BOUND)?\s*\(|SHELL|BREP|EDGE|VERTEX|SPLINE|PLACEMENT|TRANSFORMATION|OCCURRENCE"
    rb"|\b(PLANE|LINE|CIRCLE|ELLIPSE|SURFACE_OF)|SHAPE_(DEFINITION_)?REPRESENTATION"
)
# Open CASCADE keeps to the tolerance along each direction of these, and the two errors add up.
_DOUBLY_CURVED, _THEIR_SHARE = re.compile(rb"(SPHERICAL|TOROIDAL)_SURFACE"), 0.45


def convert(job: Job) -> Path:
    content = job.source.read_bytes()
    if b"ISO-10303-21" not in content[:4096]:
        raise BadModelError("this is not a STEP file, which begins with ISO-10303-21")
    if b"END-ISO-10303-21" not in content:
        raise BadModelError("the file is cut short: it lacks END-ISO-10303-21")
    _check_references(job, content)
    tolerance = cad.tolerance_mm(job) * (_THEIR_SHARE if _DOUBLY_CURVED.search(content) else 1)
    glb = cascadio.load(content, tol_linear=tolerance, tol_angular=cad.ANGLE)
    return cad.finish(job, glb, _unit(content))


def _check_references(job: Job, content: bytes) -> None:
    """Open CASCADE would leave out, in silence, whatever needs a missing entity."""
    bare = _TEXT.sub(b"", content)
    missing = set(_REFERENCE.findall(bare)) - {entity[1] for entity in _ENTITY.finditer(bare)}
    for entity in _ENTITY.finditer(bare) if missing else ():
        if lost := missing.intersection(_REFERENCE.findall(entity[2])):
            if _SHAPING.search(entity[2]):
                raise BadModelError(
                    f"the file is damaged: #{int(entity[1])} needs the missing #{int(min(lost))}"
                )
            job.warn("it names entities that it lacks, so colours or names may be missing")


def _unit(content: bytes) -> float:
    """cascadio applies it without saying what it was. It matters only if it is overridden."""
    units = re.findall(rb"(?:(CONVERSION_BASED_UNIT[^;]*))?LENGTH_UNIT\s*\(\s*\)([^;]*)", content)
    words = max(units, key=lambda unit: bool(unit[0]), default=(b"MILLI",))
    return next((size for name, size in _METRES.items() if name in b"".join(words).upper()), 1.0)
