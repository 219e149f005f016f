"""The names of a bag's TF frames, no two of which may be alike."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count
from typing import NamedTuple


class TfFrame(NamedTuple):
    """A frame's kind, and the name that it gets unless another has it."""

    kind: str
    wanted: str


GIVEN = "given"  # The kind whose names the user chose, so they cannot give way.


class TfNames:
    def __init__(self, root: str) -> None:
        self.root = TfFrame("root", root)
        self._names = {self.root: root}
        self._owners = {root: self.root}

    def __getitem__(self, frame: TfFrame) -> str:
        return self._names[frame]

    def owner(self, name: str) -> TfFrame | None:
        return self._owners.get(name)

    def assign(self, frames: Iterable[TfFrame]) -> None:
        """Names those that have none, for good. Numbered names take no name that is wanted."""
        new = [frame for frame in dict.fromkeys(frames) if frame not in self._names]
        wanted = {frame.wanted for frame in new}
        for frame in sorted(new, key=lambda frame: frame.kind != GIVEN):
            name = frame.wanted
            if name in self._owners:
                numbered = (f"{name}_{number}" for number in count(2))
                name = next(n for n in numbered if n not in self._owners and n not in wanted)
            self._names[frame], self._owners[name] = name, frame
