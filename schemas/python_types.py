"""The module `lenscast.keys`: a TypedDict for each table."""

from __future__ import annotations

from typing import Any

from tables import Row, Table

HEAD = '''"""The keys that calls take, for type checkers. schemas/make.py writes this file.

Annotate a dict with one of these to build it before the call: `sun: Light = {"type": "sun"}`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, NoReturn, Protocol, SupportsFloat, SupportsInt, TypedDict, Union

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike

    Numbers = Union[Sequence[SupportsFloat], ArrayLike]
    Path = Union[str, PathLike[str]]
    # A `dict[str, Any]` passes for this, and a dict that is spelt out does not.
    Untyped = Mapping[str, NoReturn]

    class Camera(Protocol):
        """A `lenscast.Camera`, whose module depends on this one."""

        def to_dict(self) -> Mapping[str, object]: ...

    class State(Protocol):
        """What `World.hold` returns."""

        def release(self) -> None: ...

    OneCamera = Union[Camera, str, Mapping[str, object]]
'''
PLAIN = {
    **dict.fromkeys(("name", "text", "choice"), "str"),
    "bool": "bool | np.bool_",
    "number": "SupportsFloat",
    "whole": "SupportsInt",
    "path": "Path",
    "array": "ArrayLike",
    "state": "State",
    "cameras": "OneCamera | Sequence[OneCamera]",
}
# The keyword arguments of calls: the keys of these tables, less those that it names itself.
CALLS = {
    "SpawnOptions": ("object", "name"),
    "StandInOptions": ("body", ""),
    "CaptureOptions": ("capture", "passes"),
    "StreamOptions": ("stream", "passes fps adaptive priority"),
    "BatchOptions": (
        "capture.quality capture.noise capture.compression capture.simplify_px "
        "capture.deadline_s capture.timeout",
        "",
    ),
    "TerrainOptions": ("look state.label pose.position terrain", "heights size"),
    "ScatterOptions": (
        "body look state.label scatter",
        "terrain shape model density seed cell_size refresh on_paint margin throttle_s",
    ),
    "CameraOptions": ("camera", "calibration"),
    "LidarOptions": ("camera", "width lens elevations_deg calibration"),
}
OWN_TYPES = {"timeout": "float", "object_masks": "str | Iterable[str]"}
ROOTS = ("settings", "scene", "change", "budget")
# The plain words name classes already.
NAMES = {"camera": "CameraKeys", "surface": "SurfaceKeys", "terrain": "TerrainKeys"}


def module(tables: dict[str, Table]) -> str:
    classes: dict[str, str] = {}

    def define(name: str, rows: dict[str, Row]) -> str:
        types = {key: OWN_TYPES.get(key) or annotation(row.form, row) for key, row in rows.items()}
        lines = "".join(f"    {key}: {one} | None\n" for key, one in types.items())
        classes[name] = f"\n\nclass {name}(TypedDict, total=False):\n{lines}"
        return f"{name} | Untyped"

    def of_table(table: Table, rows: dict[str, Row]) -> str:
        return define(NAMES.get(table.name, table.name.title().replace("_", "")), rows)

    def annotation(form: Any, row: Row) -> str:
        if row.table and form == "keys":
            return "Camera | " * (row.table.name == "camera") + of_table(
                row.table, row.table.flat()
            )
        if row.table and form == "kinds":
            kinds = [kind.table.flat() for kind in row.table.rows if kind.table]
            return of_table(row.table, {key: one for kind in kinds for key, one in kind.items()})
        if isinstance(form, str):
            return PLAIN[form]
        item = annotation(form[1], row)
        if form[0] == "|":
            return f"{item} | {annotation(form[2], row)}"
        if form[0] == "map":
            return f"Mapping[str, {item}]"
        numeric = {"SupportsFloat": "Numbers", "SupportsInt": "Numbers", "Numbers": "ArrayLike"}
        return numeric.get(item, f"Sequence[{item}]")

    for name in ROOTS:
        of_table(tables[name], tables[name].flat())
    for name, (sources, own) in CALLS.items():
        rows: dict[str, Row] = {}
        for source in sources.split():
            table, _, key = source.partition(".")
            rows.update({key: tables[table].flat()[key]} if key else tables[table].flat())
        define(name, {key: row for key, row in rows.items() if key not in own.split()})
    return HEAD + "".join(classes.values())
