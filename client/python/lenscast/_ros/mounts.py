"""How cameras stand in their links, and to each other."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from .._camera.camera import Camera
from .._camera.poses import in_opencv_axes

OPTICAL_IN_LINK = np.array(in_opencv_axes(np.eye(4).tolist(), "ros"))


def baseline_between(left: Camera, right: Camera) -> float:
    """0 unless they are equal, and the second is straight to the right of the first."""
    offset = np.linalg.inv(left.pose) @ right.pose
    baseline, offset[0, 3] = float(offset[0, 3]), 0
    first, second = (
        (camera.width, camera.height, camera.lens, camera.K.tolist(), camera.parent, camera.link)
        for camera in (left, right)
    )
    return max(baseline, 0) if first == second and np.allclose(offset, np.eye(4), atol=1e-6) else 0


def projected_from(name: str, cameras: Mapping[str, Camera]) -> tuple[str, float]:
    """The camera whose optical frame stands in this one's `camera_info`, and the baseline in P.

    The P of a stereo pair's `NAME/right` projects from the frame of `NAME/left`.
    """
    pair, _, side = name.rpartition("/")
    left = f"{pair}/left"
    is_paired = side == "right" and left in cameras
    baseline = baseline_between(cameras[left], cameras[name]) if is_paired else 0
    return left if baseline else name, baseline
