"""Python values as the strict JSON that the server accepts."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Collection, Mapping
from typing import Any, Union

import numpy as np

from ._errors import InvalidArgumentError

Json = dict[str, Any]
KeyPath = tuple[Union[str, int], ...]
_MAX_DEPTH = 32


def spell(path: KeyPath) -> str:
    """A path as one would write it in code: `objects[3].position`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")


def _plain(value: object) -> object:
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        return (array.astype(float) if array.dtype.kind == "f" else array).tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Collection) and not isinstance(value, (bytes, bytearray)):
        return list(value)
    if hasattr(value, "to_dict"):
        return value.to_dict()
    raise TypeError(f"is of type {type(value).__name__}, which cannot be sent")


_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":"), default=_plain
).encode


def dumps(value: object) -> bytes:
    """Encode `value`, or raise an error that names the key which cannot be encoded."""
    try:
        text = _encode(value)
        if "\\u0000" in text:
            _check(value, ())
        return text.encode()
    except (TypeError, ValueError, RecursionError):
        pass
    # The encoder is fast but does not say where it stopped.
    _check(value, ())
    raise InvalidArgumentError("the request cannot be written as JSON")


def _check(value: Any, path: KeyPath) -> None:
    fault = None
    if len(path) > _MAX_DEPTH:
        path, fault = path[:3], f"is nested more than {_MAX_DEPTH} levels deep"
    elif isinstance(value, float):
        if not math.isfinite(value):
            fault = f"is {'NaN' if math.isnan(value) else 'infinite'}; numbers must be finite"
    elif isinstance(value, str):
        if any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in value):
            fault = f"is not valid text: {value!r}"
    elif isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str):
                fault = f"has the key {key!r}, which is not text"
                break
            _check(key, path)
            _check(item, (*path, key))
    elif isinstance(value, (list, tuple)):
        for index, item in enumerate(value):
            _check(item, (*path, index))
    elif not (value is None or isinstance(value, int)):
        try:
            _check(_plain(value), path)
        except TypeError as error:
            fault = str(error)
    if fault:
        raise InvalidArgumentError(f"{spell(path) or 'a key'} {fault}") from None
