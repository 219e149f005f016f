"""The keys of an object that say how its model's file is read."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from .._errors import InvalidArgumentError
from .territory import ARCHIVES, CAD, ROBOTS

FINEST_TOLERANCE = 1e-6
# What each key needs.
NEEDS = {
    "package_paths": ("a URDF", ROBOTS),
    "mesh_up_axis": ("a URDF", ROBOTS),
    "xacro_args": ("a xacro file", ROBOTS),
    "tolerance": ("a STEP or IGES file", CAD),
    "variant": ("glTF", frozenset({".gltf", ".glb"})),
}


class Options(NamedTuple):
    package_paths: tuple[Path, ...] = ()
    mesh_up_axis: str | None = None
    xacro_args: tuple[tuple[str, str], ...] = ()
    tolerance: float | None = None
    variant: str | None = None
    text: str | None = None  # A robot that is in no file.

    @staticmethod
    def of(keys: Mapping[str, Any], find: Callable[[str], Path] = Path) -> Options:
        """From the keys of `NEEDS`. `find` locates a folder."""
        if (axis := keys.get("mesh_up_axis")) not in (None, "y", "z"):
            raise InvalidArgumentError(f"mesh_up_axis must be y or z, not {axis!r}")
        if not isinstance(variant := keys.get("variant"), (str, type(None))):
            raise InvalidArgumentError(f"variant must be a name, not {variant!r}")
        return Options(
            tuple(map(find, _folders(keys.get("package_paths")))),
            axis,
            _arguments(keys.get("xacro_args")),
            _tolerance(keys.get("tolerance")),
            variant,
        )

    def given(self) -> dict[str, Any]:
        """Those that were given, as `spawn` takes them."""
        given = {**self._asdict(), "xacro_args": dict(self.xacro_args)}
        return {key: given[key] for key in NEEDS if given[key]}


DEFAULTS = Options()


def suits(key: str, model: Path) -> bool:
    """An archive may hold anything."""
    return model.suffix.lower() in NEEDS[key][1] | ARCHIVES


def check_keys(keys: Mapping[str, Any], model: Path) -> None:
    for key, value in keys.items():
        if value is not None and not suits(key, model):
            raise InvalidArgumentError(f"{key} needs a model that is {NEEDS[key][0]}")


def _folders(given: Any) -> list[str]:
    listed = [given] if isinstance(given, (str, os.PathLike)) else given or []
    if not isinstance(listed, (list, tuple)) or not all(
        isinstance(each, (str, os.PathLike)) for each in listed
    ):
        raise InvalidArgumentError(f"package_paths must be a list of folders, not {given!r}")
    return [os.fspath(each) for each in listed]


def _arguments(given: Any) -> tuple[tuple[str, str], ...]:
    if given is None:
        return ()
    if not isinstance(given, Mapping) or not all(
        isinstance(name, str) and isinstance(value, (str, os.PathLike, Real))
        for name, value in given.items()
    ):
        raise InvalidArgumentError(
            f"xacro_args must map names to text, numbers or booleans, not {given!r}"
        )
    spelt = ((k, str(v).lower() if isinstance(v, bool) else str(v)) for k, v in given.items())
    return tuple(sorted(spelt))


def _tolerance(given: Any) -> float | None:
    if given is None:
        return None
    is_number = isinstance(given, Real) and not isinstance(given, bool)
    if not is_number or not FINEST_TOLERANCE <= given < math.inf:
        raise InvalidArgumentError(
            f"tolerance must be a number of metres, at least {FINEST_TOLERANCE:f}, not {given!r}"
        )
    return float(given)
