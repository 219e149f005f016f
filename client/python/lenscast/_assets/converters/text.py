"""A URDF that is given as text."""

from __future__ import annotations

import re
from pathlib import Path

from .job import Job


def without_declaration(text: str) -> str:
    """Text has no encoding, and in triple quotes it seldom begins where a declaration must."""
    return re.sub(r"^\ufeff?(?:(\s*)<\?xml\s.*?\?>)?", r"\1", text, count=1)


def convert(job: Job) -> Path:
    file = job.folder / job.source.name
    file.write_bytes(without_declaration(job.options.text or "").encode(errors="replace"))
    return file
