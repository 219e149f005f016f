"""Points to pixels and pixels to rays, in camera axes. docs/cameras.md has the formulas."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .lens import MODIFIED_BROWN_CONRADY, Lens, fisheye_radius
from .poses import Matrix

Floats = NDArray[np.float64]

CACHED_PIXELS = 16_384  # Steps over so many at a time stay in the cache, and start no BLAS threads.
_PROFILE_SAMPLES = 20_000
_NEWTON_STEPS = 30
_CLOSE_ENOUGH = 1e-11


def project(lens: Lens, K: Matrix, points: Floats) -> Floats:
    x, y, z = np.moveaxis(points, -1, 0)
    off_axis = np.hypot(x, y)
    angle = np.arctan2(off_axis, z)
    valid = (off_axis > 0) | (z != 0)
    with np.errstate(all="ignore"):
        if lens.lens == "pinhole":
            a, b = _tilted(lens, *_distort(lens, x / z, y / z))
            valid = (z > 0) & (angle <= _widest_angle(lens))
        elif lens.lens == "fisheye":
            radius, turn = fisheye_radius(angle, lens.distortion), np.arctan2(y, x)
            a, b = radius * np.cos(turn), radius * np.sin(turn)
            valid &= angle <= _widest_angle(lens)
        elif lens.lens == "orthographic":
            a, b, valid = x, y, np.isfinite(z)
        else:
            a, b = np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))
            if lens.lens == "lidar":
                b = _beam_rows(lens, -np.degrees(b))
        (fx, skew, cx), (_, fy, cy), _ = K
        pixels = np.stack([fx * a + skew * b + cx, fy * b + cy], axis=-1)
    return np.where(valid[..., None], pixels, np.nan)


@lru_cache(maxsize=2)  # A moving camera keeps its lens, and inverting one is slow.
def rays(lens: Lens, K: Matrix, width: int, height: int) -> tuple[Floats, Floats]:
    """Each pixel's origin and unit direction, as read-only arrays."""
    (fx, skew, cx), (_, fy, cy), _ = K
    shape, band = (height, width, 3), max(CACHED_PIXELS // width, 1)
    varying = np.empty(shape)
    for top in range(0, height, band):
        rows = np.arange(top, min(top + band, height))
        b = np.repeat((rows[:, None] - cy) / fy, width, axis=1)
        a = (np.arange(width) - cx - skew * b) / fx
        if lens.lens == "lidar":
            b[:] = -np.radians(lens.elevations_deg)[rows, None]
        varying[rows] = _rays_through(lens, a, b)
    pair = (varying, [0.0, 0.0, 1.0]) if lens.lens == "orthographic" else (np.zeros(3), varying)
    return np.broadcast_to(pair[0], shape), np.broadcast_to(pair[1], shape)


def _rays_through(lens: Lens, a: Floats, b: Floats) -> Floats:
    """Their origins on an orthographic lens, and their directions on any other."""
    if lens.lens == "orthographic":
        return np.stack([a, b, np.zeros_like(a)], axis=-1)
    if lens.lens in ("equirectangular", "lidar"):
        return np.stack([np.cos(b) * np.sin(a), np.sin(b), np.cos(b) * np.cos(a)], axis=-1)
    with np.errstate(all="ignore"):
        directions = (_fisheye_rays if lens.lens == "fisheye" else _pinhole_rays)(lens, a, b)
    x, y, z = np.moveaxis(directions, -1, 0)
    directions[~(np.arctan2(np.sqrt(x * x + y * y), z) <= _widest_angle(lens))] = np.nan
    return directions


def _distort(lens: Lens, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = (*lens.distortion, *(0.0,) * 12)[:12]
    q = x * x + y * y
    gain = (1 + q * (k1 + q * (k2 + q * k3))) / (1 + q * (k4 + q * (k5 + q * k6)))
    a, b = gain * x, gain * y
    if lens.distortion_model == MODIFIED_BROWN_CONRADY:
        x, y = a, b
    return (
        a + 2 * p1 * x * y + p2 * (q + 2 * x * x) + q * (s1 + q * s2),
        b + 2 * p2 * x * y + p1 * (q + 2 * y * y) + q * (s3 + q * s4),
    )


def _tilted(lens: Lens, a: Floats, b: Floats, *, back: bool = False) -> tuple[Floats, Floats]:
    """Onto OpenCV's tilted sensor, or back from it. NaN beyond its horizon."""
    if not (taus := lens.distortion[12:]):
        return a, b
    (sin_x, sin_y), (cos_x, cos_y) = np.sin(taus), np.cos(taus)
    homography = np.array(
        [[cos_x, 0, 0], [-sin_x * sin_y, cos_y, 0], [sin_y, -sin_x * cos_y, cos_x * cos_y]]
    )
    rows = np.linalg.inv(homography) if back else homography
    x, y, w = (row[0] * a + row[1] * b + row[2] for row in rows)
    w = np.where(w > 0, w, np.nan)
    return x / w, y / w


@lru_cache(maxsize=16)
def _profile(lens: Lens) -> tuple[Floats, Floats]:
    """Angles from the axis and the radii that they land at, for as long as those rise."""
    if lens.lens == "fisheye":
        angles = np.linspace(0, math.pi, _PROFILE_SAMPLES)
        radii = fisheye_radius(angles, lens.distortion)
    else:
        angles = np.linspace(0, math.pi / 2, _PROFILE_SAMPLES)
        slopes, zeros = np.tan(angles), np.zeros_like(angles)
        # Only the radial terms are odd.
        radii = (_distort(lens, slopes, zeros)[0] - _distort(lens, -slopes, zeros)[0]) / 2
    end = int(np.argmin(np.append(np.diff(radii) > 0, False))) + 1
    return angles[:end], radii[:end]


def _widest_angle(lens: Lens) -> float:
    return min(float(_profile(lens)[0][-1]), math.radians(lens.max_angle_deg or 180))


def _fisheye_rays(lens: Lens, a: Floats, b: Floats) -> Floats:
    angles, radii = _profile(lens)
    radius, turn = np.hypot(a, b), np.arctan2(b, a)
    angle = np.interp(radius, radii, angles, right=np.nan)
    # The table is nearly exact, and one more look in it removes what error is left.
    angle += angle - np.interp(fisheye_radius(angle, lens.distortion), radii, angles)
    sine = np.sin(angle)
    return np.stack([sine * np.cos(turn), sine * np.sin(turn), np.cos(angle)], axis=-1)


def _pinhole_rays(lens: Lens, a: Floats, b: Floats) -> Floats:
    a, b = _tilted(lens, a, b, back=True)
    x, y = _undistort(lens, a.ravel(), b.ravel()) if any(lens.distortion) else (a, b)
    z = 1 / np.sqrt(x * x + y * y + 1)
    return np.stack([x * z, y * z, z], axis=-1).reshape(*a.shape, 3)


def _undistort(lens: Lens, a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Newton's method from the radial solution. NaN where there is no answer."""
    angles, radii = _profile(lens)
    slope = np.tan(np.interp(np.hypot(a, b), radii, np.minimum(angles, 0.99 * angles[-1])))
    turn = np.arctan2(b, a)
    x, y = slope * np.cos(turn), slope * np.sin(turn)
    unsolved = np.arange(len(a))
    for _ in range(_NEWTON_STEPS):
        u, v = _distort(lens, x[unsolved], y[unsolved])
        off = ~(np.hypot(u - a[unsolved], v - b[unsolved]) < _CLOSE_ENOUGH)
        unsolved, u, v = unsolved[off], u[off], v[off]
        if not unsolved.size:
            break
        at_x, at_y, step = x[unsolved], y[unsolved], 1e-7
        ux, vx = np.subtract(_distort(lens, at_x + step, at_y), (u, v)) / step
        uy, vy = np.subtract(_distort(lens, at_x, at_y + step), (u, v)) / step
        du, dv, determinant = a[unsolved] - u, b[unsolved] - v, ux * vy - uy * vx
        x[unsolved] += (du * vy - dv * uy) / determinant
        y[unsolved] += (dv * ux - du * vx) / determinant
    x[unsolved] = np.nan
    return x, y


def _beam_rows(lens: Lens, elevations_deg: Floats) -> Floats:
    """The row of the nearest beam."""
    order = np.argsort(lens.elevations_deg, kind="stable")
    beams = np.array(lens.elevations_deg)[order]
    return np.asarray(order[np.searchsorted((beams[:-1] + beams[1:]) / 2, elevations_deg)], float)
