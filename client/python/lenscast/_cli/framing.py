"""A camera for a scene that has none."""

from __future__ import annotations

import itertools

import numpy as np
from numpy.typing import NDArray

from .._camera.camera import Camera

_TOWARDS_EYE = np.array([0.5, -0.75, 0.45])  # From the front (-Y), the right and above.
_FILL = 0.9


def framing_camera(points: NDArray[np.float64], lens: Camera) -> Camera:
    """A three-quarter view that the box around `points` just fits into, whatever its size."""
    low, high = points.min(axis=0), points.max(axis=0)
    centre = (low + high) / 2
    size = float(np.linalg.norm(high - low)) or 1.0
    pose = Camera(eye=_TOWARDS_EYE, target=(0, 0, 0)).pose
    rotation, middle = pose[:3, :3], lens.K[:2, 2] + 0.5
    room = np.maximum(1, np.minimum(middle, (lens.width, lens.height) - middle))
    corners = (np.array(list(itertools.product(*zip(low, high)))) - centre) @ rotation
    slopes = _FILL * room / lens.K.diagonal()[:2]
    distance = max(size, float((np.abs(corners[:, :2]) / slopes - corners[:, 2:]).max()))
    pose[:3, 3] = centre - distance * rotation[:, 2]
    return Camera(**{**lens.to_dict(), "pose": pose, "near": distance / 100, "far": distance * 4})
