"""Colours for passes that are not pictures."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .runs import Runs

Colors = NDArray[np.uint8]

_SHADES = 512
_FLOW_DIGITS = 4  # Where nothing moved, rounding errors would be stretched over the colour wheel.
_NEAR_TO_FAR = np.array(
    [(252, 240, 170), (245, 140, 60), (190, 55, 110), (85, 40, 140), (30, 40, 90)]
)


def false_color(name: str, array: NDArray[Any]) -> tuple[str, Colors]:
    """A few words on how to read the colours, and an RGB image."""
    if name == "bounces":
        most = int(array.max())
        return f"0 (black) to {most} (white)", _bytes(np.dstack([array / max(most, 1)] * 3))
    if array.dtype == np.uint8:
        return "", array
    if array.dtype == np.bool_:
        return "", _bytes(np.dstack([array] * 3))
    if array.dtype.kind == "u":
        runs = Runs(array)
        ids = runs.ids
        count, colors = np.count_nonzero(ids), id_colors(ids) * (ids > 0)[:, None]
        legend = f"{count} object{'' if count == 1 else 's'} in view"
        return legend if "instance" in name else "", runs.painted(colors)
    if name == "flow":
        return _flow(array)
    if name == "intensity":
        return "0 (black) to 1 (white), on a square-root scale", _bytes(np.dstack([array**0.5] * 3))
    if array.ndim == 2:
        return _ranked(array, "px" if name == "disparity" else "m")
    hit = np.abs(array).max(axis=-1, keepdims=True) > 0
    if name == "normal":
        return "right is red, up green, towards the camera blue", _bytes(
            (array * (1, -1, -1) + 1) / 2 * hit
        )
    # Most objects are far smaller than a floor, so the scale bends at their size.
    usual = float(np.median(np.abs(array[hit[..., 0]]).max(axis=-1))) if hit.any() else 1.0
    return "x is red, y green, z blue", _bytes((array / (np.abs(array) + usual / 4) + 1) / 2 * hit)


def id_colors(ids: NDArray[Any], *, bright: bool = False) -> Colors:
    """Colours that set neighbouring ids well apart."""
    return _hsv(ids * 0.618034 % 1, *((0.8, 1) if bright else (0.55, 0.9 - 0.15 * (ids % 3))))


def _bytes(shares: NDArray[Any]) -> Colors:
    return np.array(np.rint(shares * 255.0), np.uint8)


def _hsv(hue: Any, saturation: Any, value: Any) -> Colors:
    turns = (np.add.outer(hue * 6, (5, 3, 1))) % 6
    dip = np.clip(np.minimum(turns, 4 - turns), 0, 1) * np.expand_dims(saturation, -1)
    return _bytes(np.expand_dims(value, -1) * (1 - dip))


def _ranked(array: NDArray[Any], unit: str) -> tuple[str, Colors]:
    # Colour follows rank, so that a floor running to the horizon leaves contrast for the rest.
    hit = array != 0
    if not hit.any():
        return "nothing in view", np.zeros((*array.shape, 3), np.uint8)
    sign = -1 if unit == "px" else 1  # Near is light, and disparity falls with depth.
    values = np.sort(sign * array[hit])
    steps = np.searchsorted(values[np.arange(1, _SHADES) * len(values) // _SHADES], sign * array)
    ranks, stops = np.arange(_SHADES) / _SHADES, np.linspace(0, 1, len(_NEAR_TO_FAR))
    shades = np.stack([np.interp(ranks, stops, c) for c in _NEAR_TO_FAR.T], axis=-1)
    picture = shades.astype(np.uint8).take(steps, 0) * hit[..., None]
    first, last = sign * values[[0, -1]]
    return f"{first:.4g} {unit} (light) to {last:.4g} {unit} (dark)", picture


def _flow(flow: NDArray[Any]) -> tuple[str, Colors]:
    known = np.isfinite(flow).all(axis=-1)
    dx, dy = np.moveaxis(np.where(known[..., None], flow, 0).round(_FLOW_DIGITS), -1, 0)
    length = np.hypot(dx, dy)
    full = float(np.percentile(length[length > 0], 99)) if length.any() else 1.0
    colors = _hsv(np.arctan2(dy, dx) / (2 * np.pi) % 1, np.minimum(length / full, 1), known)
    legend = f"right is red, left cyan, still white; full colour is {full:.3g} px"
    return legend if length.any() else "nothing in view has moved", colors
