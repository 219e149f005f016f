"""An object as the server described it."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .._json import Json


class WorldObject:
    """An object at the moment it was spawned or listed. It does not follow later changes.

    Attributes:
        id: Its value in the `instance` pass.
        meshes: How many meshes it has.
        parts: Their names, or those of a robot's links: `parts[n - 1]` is n in the `part` pass.
            None after `parts=False`.
    """

    __slots__ = ("_described", "id", "label", "meshes", "name", "parts", "visible")

    def __init__(self, described: Json) -> None:
        self._described = described
        self.name: str = described["name"]
        self.id: int = described["id"]
        self.label: str | None = described["label"]
        self.visible: bool = described["visible"]
        self.meshes: int = described["meshes"]
        self.parts: list[str] | None = described.get("parts")

    @property
    def pose(self) -> NDArray[np.float64]:
        """The 4x4 object-to-world matrix, without scale."""
        return np.array(self._described["pose"], float)

    @property
    def scale(self) -> NDArray[np.float64]:
        return np.array(self._described["scale"], float)

    @property
    def bounds(self) -> NDArray[np.float64]:
        """The low and high corners of a box in world axes that holds the object."""
        return np.array(self._described["bounds"], float)

    @property
    def clips(self) -> dict[str | int, float]:
        """Each clip's length in seconds: by name, or by index if it has none of its own."""
        clips: dict[str | int, float] = {}
        for index, clip in enumerate(self._described["clips"]):
            name = clip["name"]
            clips[name if name and name not in clips else index] = float(clip["duration_s"])
        return clips

    def to_dict(self) -> Json:
        return dict(self._described)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WorldObject) and self._described == other._described

    def __hash__(self) -> int:
        return hash((self.name, self.id))

    def __repr__(self) -> str:
        return f"WorldObject(name={self.name!r}, id={self.id}, label={self.label!r})"
