"""A camera for a scene that has none."""

from __future__ import annotations

import itertools

import numpy as np
from numpy.typing import NDArray

from .._camera import Camera

_TOWARDS_EYE = np.array([0.5, -0.75, 0.45])  # From the front (-Y), the right and above.
_FOV_X_DEG = 40.0
_FILL = 0.9


def framing_camera(points: NDArray[np.float64]) -> Camera:
    """A three-quarter view that the box around `points` just fits into, whatever its size."""
    low, high = points.min(axis=0), points.max(axis=0)
    centre = (low + high) / 2
    size = float(np.linalg.norm(high - low)) or 1.0
    probe = Camera(fov_x_deg=_FOV_X_DEG, eye=_TOWARDS_EYE, target=(0, 0, 0))
    rotation = probe.pose[:3, :3]
    corners = (np.array(list(itertools.product(*zip(low, high)))) - centre) @ rotation
    slopes = _FILL * np.array([probe.width, probe.height]) / 2 / probe.K[0, 0]
    distance = max(size, float((np.abs(corners[:, :2]) / slopes - corners[:, 2:]).max()))
    return Camera(
        fov_x_deg=_FOV_X_DEG,
        eye=centre - distance * rotation[:, 2],
        target=centre,
        near=distance / 100,
        far=distance * 4,
    )
