"""What a converter is given, and what it reports."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from ..options import Options


@dataclass
class Job:
    """A converter takes one of these, and returns the file that it has written into `folder`.

    Attributes:
        folder: Empty at first.
        sources: It adds the other files that it read, and those that it missed.
        searched: It adds the files and folders in which a change may bring what it missed.
        warnings: It adds what it left out.
    """

    source: Path
    folder: Path
    options: Options
    sources: list[Path] = field(default_factory=list)
    searched: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)
