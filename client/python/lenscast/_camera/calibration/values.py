"""The numbers, lists and names in a parsed file, checked."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._errors import InvalidArgumentError
from ..._json import Json
from ..poses import number, numbers

_LONGEST_ROW = 64
_COEFFICIENTS = (
    *("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"),
    *("s1", "s2", "s3", "s4", "taux", "tauy"),
)


@dataclass(frozen=True)
class Unread:
    """An array that was passed over. That is an error only if a camera needs it."""

    reason: str


def plain(word: object) -> str:
    """Keys and models are compared in lower case, without spaces or punctuation."""
    return re.sub(r"[^a-z0-9]", "", str(word).lower())


def plain_keys(items: Mapping[Any, Any]) -> Json:
    return {plain(key): value for key, value in items.items()}


def dotted_groups(items: Mapping[Any, Any]) -> dict[str, Json]:
    """`{"a.b.c": 1}` as `{"a.b": {"c": 1}}`, with plain inner keys."""
    groups: dict[str, Json] = {}
    for key, value in items.items():
        group, _, member = str(key).rpartition(".")
        groups.setdefault(group, {})[plain(member)] = value
    return groups


def first(keys: Mapping[str, Any], *names: str) -> Any:
    return next((keys[name] for name in names if keys.get(name) not in (None, "")), None)


def is_array(value: Any) -> bool:
    return isinstance(value, (list, Unread)) or (isinstance(value, Mapping) and "data" in value)


def is_nested(value: Any) -> bool:
    return isinstance(value, (list, Mapping, Unread))


def mapping(key: str, value: Any) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise InvalidArgumentError(f"{key} must hold keys")
    return value


def name(key: str, value: Any) -> str:
    if is_nested(value):
        raise InvalidArgumentError(f"{key} must be a name")
    return str(value)


def scalar(key: str, value: Any) -> float:
    if value is None:
        raise InvalidArgumentError(f"{key} is missing")
    if is_nested(value):
        raise InvalidArgumentError(f"{key} must be one number")
    return number(key, value)


def flat(key: str, value: Any, *counts: int) -> tuple[float, ...]:
    """The numbers of a list, of its rows or of OpenCV's matrix. Any `counts` are those allowed."""
    if isinstance(value, Unread):
        raise InvalidArgumentError(f"{key} {value.reason}")
    if value is None:
        raise InvalidArgumentError(f"{key} is missing")
    value = value.get("data") if isinstance(value, Mapping) else value
    rows = [row if isinstance(row, list) else [row] for row in _listed(key, value)]
    items = [item for row in rows for item in _listed(key, row)]
    if any(map(is_nested, items)):
        raise InvalidArgumentError(f"{key} must hold only numbers")
    if counts and len(items) not in counts:
        wanted = " or ".join(str(count) for count in counts if count)
        raise InvalidArgumentError(f"{key} has {len(items)} numbers, not {wanted}")
    return numbers(key, items, len(items))


def _listed(key: str, value: Any) -> list[Any]:
    if isinstance(value, list) and len(value) > _LONGEST_ROW:
        raise InvalidArgumentError(f"{key} has too many numbers")
    return value if isinstance(value, list) else [value]


def size_in(keys: Mapping[str, Any], width: str = "width", height: str = "height") -> Json:
    sides = {"width": width, "height": height}
    return {s: scalar(key, keys[key]) for s, key in sides.items() if first(keys, key) is not None}


def camera_matrix(fx: float, fy: float, cx: float, cy: float, skew: float = 0) -> list[list[float]]:
    return [[fx, skew, cx], [0, fy, cy], [0, 0, 1]]


def pinhole_coefficients(named: Mapping[str, Any]) -> tuple[float, ...]:
    """Those that are named `k1`, `p1` and so on, in OpenCV's order. Empty if there are none."""
    places = [place for place, key in enumerate(_COEFFICIENTS) if key in named]
    length = next(n for n in (0, 5, 8, 12, 14) if max(places, default=-1) < n)
    return tuple(scalar(key, named.get(key, 0)) for key in _COEFFICIENTS[:length])


def fisheye_coefficients(named: Mapping[str, Any]) -> tuple[float, ...]:
    """`k1` to `k4`. Any other must be 0."""
    own = ("k1", "k2", "k3", "k4")
    for key in _COEFFICIENTS:
        if key not in own and scalar(key, named.get(key, 0)):
            raise InvalidArgumentError(f"a fisheye has k1 to k4 alone, but this one has {key}")
    return tuple(scalar(key, named.get(key, 0)) for key in own)
