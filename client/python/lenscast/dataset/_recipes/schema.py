"""The keys of a recipe, their defaults and their checks. docs/recipes.md explains them."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, NamedTuple

from ... import _json_schema as js
from ..._errors import InvalidArgumentError, suggestion
from ..._json import Json, KeyPath, spell

FORMAT = 1
SPLITS = ("train", "val", "test")
MOST_OBJECTS = 500
MOST_VIEWS = 1000

Reader = Callable[[Any, KeyPath], Any]


class Check(NamedTuple):
    """Reads a value or says what is wrong with it. Its schema refuses nothing that it takes."""

    read: Reader
    schema: Json

    def __call__(self, value: Any, path: KeyPath) -> Any:
        return self.read(value, path)


def _taking(schema: Json) -> Callable[[Reader], Check]:
    return lambda read: Check(read, schema)


class KeyFault(InvalidArgumentError):
    """A fault in the value at `path`, so that its line can be found."""

    path: KeyPath = ()


def fault(path: KeyPath, message: str) -> KeyFault:
    error = KeyFault(message)
    error.path = path
    return error


def _expected(path: KeyPath, wanted: str, value: object) -> KeyFault:
    return fault(path, f"'{spell(path)}' must be {wanted}, not {value!r:.80}")


def _as_list(value: Any) -> list[Any] | None:
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, (list, tuple)) else None


def number(low: float, high: float, kind: type = float) -> Check:
    @_taking(js.whole(low, high) if kind is int else js.number(low, high))
    def check(value: Any, path: KeyPath) -> Any:
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if not (is_number and low <= value <= high and (kind is float or value == int(value))):
            whole = "whole " if kind is int else ""
            raise _expected(path, f"a {whole}number from {low:g} to {high:g}", value)
        return kind(value)

    return check


def span(low: float, high: float, kind: type = float) -> Check:
    """One number, or the two between which one is drawn."""
    one = number(low, high, kind)

    @_taking(js.one_or_two(one.schema))
    def check(value: Any, path: KeyPath) -> Any:
        listed = _as_list(value)
        ends = [one(end, path) for end in ([value] if listed is None else listed)]
        if (listed is not None and len(ends) != 2) or ends[0] > ends[-1]:
            raise _expected(path, "one number or [least, most]", value)
        return [ends[0], ends[-1]]

    return check


def choice(*choices: str) -> Check:
    @_taking(js.choice(*choices))
    def check(value: Any, path: KeyPath) -> Any:
        if not isinstance(value, str) or value not in choices:
            raise _expected(path, "one of " + ", ".join(choices), value)
        return value

    return check


def list_of(item: Check, length: int | None = None) -> Check:
    @_taking(js.row(item.schema, length))
    def check(value: Any, path: KeyPath) -> Any:
        listed = _as_list(value)
        if listed is None or length not in (None, len(listed)):
            raise _expected(path, f"a list of {length}" if length else "a list", value)
        return [item(entry, (*path, index)) for index, entry in enumerate(listed)]

    return check


def one_or_more(item: Check) -> Check:
    @_taking(js.either(item.schema, js.array(item.schema, 1)))
    def check(value: Any, path: KeyPath) -> Any:
        if _as_list(value) == []:
            raise _expected(path, "a path or a list of some", value)
        return [item(value, path)] if _as_list(value) is None else list_of(item)(value, path)

    return check


@_taking(js.TEXT)
def text(value: Any, path: KeyPath) -> str:
    written = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(written, str) or not written:
        raise _expected(path, "text", value)
    if min(written) < " ":
        raise _expected(path, "free of control characters (write paths with / or \\\\)", value)
    return written


class Key(NamedTuple):
    """A key that is absent or null takes its default. A default of None means that it is off."""

    check: Check
    default: Any = None

    @property
    def schema(self) -> Json:
        worth_showing = self.default not in (None, {}, [])
        return {**self.check.schema, **({"default": self.default} if worth_showing else {})}


def section(**keys: Key) -> Check:
    @_taking(js.closed({name: key.schema for name, key in keys.items()}))
    def check(value: Any, path: KeyPath) -> Json:
        if not isinstance(value, Mapping):
            raise _expected(path, "an object with keys such as " + next(iter(keys)), value)
        for name in value:
            if name not in keys:
                where = f"'{spell(path)}'" if path else "a recipe"
                raise fault((*path, name), f"{where} has no key '{name}'{_nearest(name, keys)}")
        given = {n: key.default if value.get(n) is None else value[n] for n, key in keys.items()}
        return {n: v if v is None else keys[n].check(v, (*path, n)) for n, v in given.items()}

    return check


def _nearest(name: object, known: Mapping[str, Key]) -> str:
    return suggestion(str(name), known) or "; it has " + ", ".join(known)


def switched(check: Check) -> Check:
    """A section that may also be true, for its defaults, or false."""
    return Check(
        lambda value, path: None if value is False else check({} if value is True else value, path),
        js.either(js.FLAG, check.schema),
    )


_COORDINATE = number(-1e9, 1e9)
_UNIT, _UP_AXIS = choice("mm", "cm", "m"), choice("y", "z")
_SHARE, _PATHS, _SIDE = number(0, 1), one_or_more(text), number(1, 16384, int)
_LENGTH = number(1e-3, 1e6)


@_taking(js.array(js.either(_COORDINATE.schema, js.array(_COORDINATE.schema, 1)), 1, 16))
def _rigid(value: Any, path: KeyPath) -> list[float]:
    rows = _as_list(value) or []
    flat = [cell for row in rows for cell in _as_list(row) or [row]]
    matrix: list[float] = list_of(_COORDINATE, 16)(flat, path)
    if math.dist(matrix[12:], (0, 0, 0, 1)) > 1e-3:
        raise _expected(path, "a 4x4 in rows, of which the last is 0, 0, 0, 1", value)
    return matrix


_VECTOR = list_of(_COORDINATE, 3)
_TURNING = section(axis=Key(_VECTOR, (0, 0, 1)), offset=Key(_VECTOR, (0, 0, 0)))
_SYMMETRIES = section(
    symmetries_discrete=Key(list_of(_rigid)), symmetries_continuous=Key(list_of(_TURNING))
)


def symmetries(value: Any, path: KeyPath) -> Json:
    """The two keys of BOP's models_info.json, without those that are empty."""
    return {key: listed for key, listed in _SYMMETRIES(value, path).items() if listed}


_MODEL = section(
    path=Key(text),
    label=Key(text),
    bop_id=Key(number(0, 999_999, int)),
    unit=Key(_UNIT),
    up_axis=Key(_UP_AXIS),
    mesh_up_axis=Key(_UP_AXIS),
    package_paths=Key(_PATHS),
    symmetries=Key(Check(symmetries, _SYMMETRIES.schema)),
)


@_taking(js.either(text.schema, {**_MODEL.schema, "required": ["path"]}))
def _model(value: Any, path: KeyPath) -> Json:
    entry: Json = _MODEL(value if isinstance(value, Mapping) else {"path": text(value, path)}, path)
    if entry["path"] is None:
        raise fault(path, f"'{spell(path)}' needs a 'path'")
    return entry


_WEIGHT = number(0, 1e9)
_WEIGHTS = section(**{name: Key(_WEIGHT, 0) for name in SPLITS})
_LISTED_WEIGHT = js.either(_WEIGHT.schema, js.TEXT, {"type": "null"})


@_taking(js.either(js.array(_LISTED_WEIGHT, 1, len(SPLITS)), js.TEXT, _WEIGHTS.schema))
def _split(value: Any, path: KeyPath) -> Json:
    shares = value.split(",") if isinstance(value, str) else _as_list(value)
    try:
        if shares is not None and 1 <= len(shares) <= len(SPLITS):
            value = {n: float(s) if isinstance(s, str) else s for n, s in zip(SPLITS, shares)}
    except ValueError:
        pass
    if not isinstance(value, Mapping):
        raise _expected(path, "the shares of train, val and test, such as [80, 10, 10]", value)
    weights = _WEIGHTS(value, path)
    total = sum(weights.values())
    if not total:
        raise _expected(path, "shares of which one is above 0", value)
    # In per cent, so that 8,1,1 and 0.8,0.1,0.1 are one recipe.
    return {n: w and max(round(100 * w / total, 2), 0.01) for n, w in weights.items()}


def keys_or(check: Check) -> Check:
    """An object whose keys something else checks."""
    return Check(
        lambda value, path: dict(value) if isinstance(value, Mapping) else check(value, path),
        js.either(check.schema, {"type": "object"}),
    )


_LAYER = section(
    name=Key(text),
    textures=Key(_PATHS),
    texture_size=Key(span(1e-3, 1e6), 2),
    rows=Key(list_of(_LENGTH, 2)),
    share=Key(span(0, 1), 1),
    patch_size=Key(_LENGTH, 8),
)
_SCATTER = section(
    **{"class": Key(text)},
    density=Key(span(1e-9, 1e4)),
    spacing=Key(number(0, 1e6)),
    grid=Key(list_of(_LENGTH, 2)),
    jitter=Key(_SHARE),
    region=Key(list_of(_COORDINATE, 4)),
    slope_deg=Key(span(0, 90)),
    height=Key(span(-1e9, 1e9)),
    layers=Key(list_of(text)),
    radius=Key(_LENGTH),
    scale=Key(span(1e-3, 1e3), 1),
)
_VIEWPOINT = section(
    height=Key(span(1e-3, 1e5), 1.6),
    elevation_deg=Key(span(-90, 90), (0, 20)),
    azimuth_deg=Key(span(-360, 360)),
)
_TERRAIN = section(
    size=Key(_LENGTH, 100),
    samples=Key(number(2, 4097, int), 257),
    height=Key(span(0, 1e5), (2, 6)),
    scale=Key(span(1e-3, 1e6), (40, 80)),
    layers=Key(list_of(_LAYER), [{"name": "ground"}]),
    scatters=Key(list_of(_SCATTER), []),
    viewpoints=Key(list_of(_VIEWPOINT), [{}, {"height": (10, 25), "elevation_deg": (50, 90)}]),
    roam=Key(_SHARE, 0.4),
)

read_keys = section(
    format=Key(number(FORMAT, FORMAT, int), FORMAT),
    models=Key(one_or_more(_model)),
    unit=Key(_UNIT),
    up_axis=Key(_UP_AXIS),
    objects=Key(
        section(
            count=Key(span(1, MOST_OBJECTS, int), (7, 13)),
            kinds=Key(span(1, MOST_OBJECTS, int)),
            scale=Key(span(1e-3, 1e3), 1),
        ),
        {},
    ),
    distractors=Key(
        section(
            count=Key(span(0, MOST_OBJECTS, int), (2, 7)),
            size=Key(span(0.01, 100), (0.4, 1.0)),
            models=Key(_PATHS),
        ),
        {},
    ),
    empty_share=Key(_SHARE, 0.05),
    placement=Key(
        section(
            mode=Key(choice("resting", "flying", "pile", "bin"), "resting"),
            density=Key(span(0.01, 1), (0.3, 0.55)),
            upright_share=Key(_SHARE),
        ),
        {},
    ),
    materials=Key(
        section(
            recolor_share=Key(_SHARE),
            texture_share=Key(_SHARE, 0),
            metal_share=Key(_SHARE, 0),
            roughness=Key(span(0, 1)),
        ),
        {},
    ),
    ground=Key(
        section(share=Key(_SHARE), size=Key(span(1, 100), (1.1, 3)), textures=Key(_PATHS)), {}
    ),
    backgrounds=Key(_PATHS),
    lights=Key(
        section(
            key=Key(span(0, 1000), (1.3, 3.6)),
            ambient=Key(span(0, 1000), (0.2, 0.65)),
            elevation_deg=Key(span(1, 90), (25, 80)),
            warmth=Key(span(-1, 1), (-0.4, 0.6)),
            softness=Key(span(1, 16), 1),
            sun_share=Key(_SHARE, 0),
            environments=Key(_PATHS),
        ),
        {},
    ),
    camera=Key(
        section(
            width=Key(_SIDE),
            height=Key(_SIDE),
            fov_x_deg=Key(span(1, 160)),
            centre_shift=Key(number(0, 0.5)),
            calibration=Key(keys_or(text)),
            elevation_deg=Key(span(-90, 90), (22, 80)),
            azimuth_deg=Key(span(-360, 360), (0, 360)),
            roll_deg=Key(span(-180, 180), (-12, 12)),
            framing=Key(span(0.05, 100)),
            distance=Key(span(1e-6, 1e6)),
        ),
        {},
    ),
    noise=Key(
        switched(
            section(
                shot=Key(span(0, 1), (0.002, 0.03)),
                read=Key(span(0, 1), (0, 0.004)),
                vignetting=Key(span(0, 1), (0, 0.35)),
                baseline=Key(span(1e-6, 1e3)),
                disparity_step=Key(span(0, 100)),
                min_depth=Key(span(0, 1e9), 0),
                max_depth=Key(span(0, 1e9), 10000),
                grazing_deg=Key(span(0, 90)),
                edge_step=Key(span(0, 1), 0.05),
                edge_dropout=Key(span(0, 1)),
                range_noise=Key(span(0, 1e3)),
            )
        )
    ),
    mirrors=Key(
        switched(
            section(
                count=Key(span(0, 8, int), (1, 2)),
                width=Key(span(0.01, 100), (0.6, 1.1)),
                height=Key(span(0.01, 100), (0.4, 0.7)),
                azimuth_deg=Key(span(-180, 180), (-55, 55)),
                tilt_deg=Key(span(-45, 45), (0, 12)),
                dirt=Key(span(0, 1), (0, 0.15)),
                frame_share=Key(_SHARE, 0.7),
            )
        )
    ),
    terrain=Key(_TERRAIN),
    quality=Key(keys_or(choice("plain", "fast", "high", "best")), "fast"),
    views=Key(number(1, MOST_VIEWS, int), 1),
    split=Key(_split, (80, 10, 10)),
    clip=Key(
        switched(
            section(
                orbit_deg=Key(span(-90, 90), (-1.5, 1.5)),
                speed=Key(span(0, 10)),
                spin_deg=Key(span(0, 180)),
            )
        )
    ),
)
