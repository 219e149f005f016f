"""Kalibr's camchain, known by `cam0` with `intrinsics`. Its lengths are in metres."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Mapping
from functools import partial
from typing import Any

from . import common_keys
from .entry import Entry, Mount, inverse, transform
from .source import Source
from .values import is_array, plain_keys


def read(source: Source) -> list[Entry]:
    cameras = {
        name: keys
        for name, keys in source.top.items()
        if isinstance(keys, Mapping) and common_keys.has_camera(plain_keys(keys))
    }
    is_chain = all(re.fullmatch(r"cam\d{1,4}", name) for name in cameras)
    if not (is_chain and is_array(cameras.get("cam0", {}).get("intrinsics"))):
        return []
    around = common_keys.shared(plain_keys(source.top))
    return [
        common_keys.entry(source, name, ChainMap(plain_keys(keys), around))._replace(
            mount=partial(_mount, int(name[3:]), keys)
        )
        for name, keys in cameras.items()
    ]


def _mount(index: int, keys: Mapping[str, Any]) -> Mount | None:
    """`T_a_b` takes points from b to a. The last is OpenVINS's."""
    if index and "T_cn_cnm1" in keys:
        return Mount(f"cam{index - 1}", inverse(transform("T_cn_cnm1", keys["T_cn_cnm1"])), "m")
    if "T_cam_imu" in keys:
        return Mount("imu", inverse(transform("T_cam_imu", keys["T_cam_imu"])), "m")
    if "T_imu_cam" in keys:
        return Mount("imu", transform("T_imu_cam", keys["T_imu_cam"]), "m")
    return None
