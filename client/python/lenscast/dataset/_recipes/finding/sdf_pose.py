"""Where an SDF file puts a visual, by the poses of the visual, its link and its models."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...._camera.poses import rotation_from_quaternion, rotation_from_rpy
from ...._errors import InvalidArgumentError

Rows = tuple[tuple[float, ...], ...]

_FRAMES = ("link", "joint", "frame", "model")
_LONGEST_CHAIN = 1000


@dataclass(eq=False)
class Element:
    tag: str
    attributes: dict[str, str]
    parent: Element | None
    text: str = ""
    children: list[Element] = field(default_factory=list)

    def child(self, tag: str) -> Element:
        """An empty one if there is none."""
        return next((one for one in self.children if one.tag == tag), Element(tag, {}, self))


def read_numbers(what: str, words: list[str], count: int) -> tuple[float, ...]:
    with suppress(ValueError):
        if len(words) == count and all(math.isfinite(float(word)) for word in words):
            return tuple(map(float, words))
    raise InvalidArgumentError(f"its {what} has the wrong form: '{' '.join(words)}'")


def product(left: NDArray[np.float64], right: NDArray[np.float64]) -> NDArray[np.float64]:
    """Not a matrix product, whose rounding depends on the processor."""
    return np.asarray((left[:, :, None] * right).sum(axis=1))


def pose_of(visual: Element) -> Rows | None:
    """From the visual's frame to the world's, or None if they are one."""
    pose = np.eye(4)
    element: Element | None = visual
    for _ in range(_LONGEST_CHAIN):
        if element is None:
            return None if np.array_equal(pose, np.eye(4)) else tuple(map(tuple, pose.tolist()))
        if element.attributes.get("placement_frame"):
            raise InvalidArgumentError("its model has a placement_frame")
        pose, element = product(_matrix(element.child("pose")), pose), _base(element)
    raise InvalidArgumentError("its poses are relative to one another in a circle")


def _matrix(pose: Element) -> NDArray[np.float64]:
    matrix, words = np.eye(4), pose.text.split()
    if not words:
        return matrix
    if pose.attributes.get("rotation_format") == "quat_xyzw":
        numbers = read_numbers("pose", words, 7)
        matrix[:3, :3] = rotation_from_quaternion("its pose's quaternion", numbers[3:])
    else:
        numbers = read_numbers("pose", words, 6)
        in_degrees = pose.attributes.get("degrees", "").lower() in ("true", "1")
        angles = numbers[3:] if in_degrees else tuple(map(math.degrees, numbers[3:]))
        matrix[:3, :3] = rotation_from_rpy(angles)
    matrix[:3, 3] = numbers[:3]
    return matrix


def _base(element: Element) -> Element | None:
    """The element that its pose is relative to, or None for the world."""
    model = element.parent
    while model and model.tag != "model":
        model = model.parent
    # Only a joint has a <child>, and only a frame is attached.
    usual = element.child("child").text.strip() or element.attributes.get("attached_to")
    name = element.child("pose").attributes.get("relative_to") or usual
    if not name:
        return element.parent if element.tag == "visual" else model
    if model is None and name == "world":
        return None
    for step in name.removesuffix("::__model__").split("::") if name != "__model__" else ():
        frames = (one for one in (model.children if model else ()) if one.tag in _FRAMES)
        model = next((one for one in frames if one.attributes.get("name") == step), None)
        if model is None:
            raise InvalidArgumentError(f"a pose is relative to '{name}', which is not in its model")
    return model
