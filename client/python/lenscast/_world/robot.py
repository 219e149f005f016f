"""A robot as the server described it."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .._json import Json


class Robot:
    """A robot at the moment it was asked about. It does not follow later changes.

    Attributes:
        joints: The value of each joint that can move, in radians or metres, from the root out.
        limits: Each one's lowest and highest value, which are infinite where it has none.
        types: Each one's type: `revolute`, `continuous` or `prismatic`.
        mimics: For each mimic joint, the joint that it follows.
        links: Each link's 4x4 pose in the world, in the order of the `part` pass.
        parents: Each link's parent link; None for the root.
    """

    def __init__(self, name: str, described: Json) -> None:
        joints, links = described["joints"], described["links"]
        self.name = name
        self.revision: int = described["revision"]
        self.joints: dict[str, float] = {joint["name"]: float(joint["value"]) for joint in joints}
        self.limits: dict[str, tuple[float, float]] = {
            joint["name"]: (float(joint.get("lower", "-inf")), float(joint.get("upper", "inf")))
            for joint in joints
        }
        self.types: dict[str, str] = {joint["name"]: joint["type"] for joint in joints}
        self.mimics: dict[str, str] = {
            joint["name"]: joint["mimics"] for joint in joints if "mimics" in joint
        }
        self.links: dict[str, NDArray[np.float64]] = {
            link["name"]: np.array(link["pose"], float) for link in links
        }
        self.parents: dict[str, str | None] = {link["name"]: link["parent"] for link in links}

    def __repr__(self) -> str:
        return f"<Robot {self.name!r}: {len(self.links)} links, {len(self.joints)} joints>"
