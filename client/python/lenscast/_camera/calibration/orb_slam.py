"""The settings of ORB-SLAM 2 and 3, known by `Camera.fx` or `Camera1.fx`. Lengths are in metres."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from functools import partial
from typing import Any

from ..._errors import InvalidArgumentError
from ..._json import Json
from . import common_keys
from .entry import Entry, Mount, rigid, transform
from .source import Source
from .values import dotted_groups, first, flat, name, plain, scalar

# The last two are stella_vslam's, whose settings are otherwise the same.
_MODELS = {
    "pinhole": "radtan",
    "rectified": "none",
    "kannalabrandt8": "fisheye",
    "perspective": "radtan",
    "fisheye": "fisheye",
}
_RECTIFIED = ("fx", "fy", "cx", "cy")
_LEVEL = [0, 0, 0]


def read(source: Source) -> list[Entry]:
    top = source.top
    own = next((group for group in ("Camera1", "Camera") if f"{group}.fx" in top), None)
    if own is None:
        return []
    groups = dotted_groups(top)
    shared = _shared(groups.get("Camera", {}))
    is_rectified = shared.get("distortionmodel") == "none"

    def camera(group: str) -> Entry:
        keys = {k: v for k, v in groups[group].items() if not is_rectified or k in _RECTIFIED}
        keys.pop("model", None)
        return common_keys.entry(source, group, ChainMap(keys, shared))

    entries = [camera(own)._replace(aliases=("left",))]
    # A depth camera's settings have a baseline too, but no second camera.
    has_depth = first(top, "DepthMapFactor", "RGBD.DepthMapFactor") is not None
    if "Camera2.fx" in top and not is_rectified:
        mount = partial(_mount, top, own)
        entries.append(camera("Camera2")._replace(mount=mount, aliases=("right",)))
    elif (is_rectified or "Camera.bf" in top) and not has_depth:
        mount = partial(_rectified_mount, top, own)
        entries.append(camera(own)._replace(name="Camera2", mount=mount, aliases=("right",)))
    for side in ("LEFT", "RIGHT"):  # Where these are, `Camera` is the rectified one.
        if f"{side}.K" in top:
            raw = common_keys.entry(
                source, f"{side}.K", ChainMap(groups[side], {"model": "radtan"})
            )
            entries.append(raw._replace(mount=partial(_raw_mount, top, own, side)))
    return entries


def _shared(keys: Json) -> Json:
    shared = {"width": first(keys, "width", "cols"), "height": first(keys, "height", "rows")}
    if (kind := first(keys, "type", "model")) is not None:
        if plain(name("Camera.type", kind)) not in _MODELS:
            raise InvalidArgumentError(
                f"Camera.type is '{kind}', not PinHole, Rectified or KannalaBrandt8"
            )
        shared["distortionmodel"] = _MODELS[plain(kind)]
    return shared


def _mount(top: Mapping[str, Any], own: str) -> Mount | None:
    key = next((key for key in ("Stereo.T_c1_c2", "Tlr") if key in top), None)
    return None if key is None else Mount(own, transform(key, top[key]), "m")


def _rectified_mount(top: Mapping[str, Any], own: str) -> Mount | None:
    if "Stereo.b" in top:
        baseline = scalar("Stereo.b", top["Stereo.b"])
    elif "Camera.bf" in top:
        baseline = _baseline(scalar("Camera.bf", top["Camera.bf"]), scalar("fx", top[f"{own}.fx"]))
    else:
        return None
    return Mount(own, rigid("the baseline", _LEVEL, [baseline, 0, 0]), "m")


def _raw_mount(top: Mapping[str, Any], own: str, side: str) -> Mount:
    """`R` turns a raw camera's points into the rectified one's, which `P` puts on the x axis."""
    fx, _, _, shift, *_ = flat(f"{side}.P", top.get(f"{side}.P"), 12)
    return Mount(own, rigid(side, top.get(f"{side}.R"), [_baseline(-shift, fx), 0, 0]), "m")


def _baseline(times_fx: float, fx: float) -> float:
    if fx <= 0:
        raise InvalidArgumentError(f"fx must be above 0, not {fx:g}")
    return times_fx / fx
