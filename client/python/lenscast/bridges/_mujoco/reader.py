"""Reads scenes into views: all that a world must hold to show one, in arrays of its own."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import numpy as np

from ..._errors import InvalidArgumentError
from ..._json import Json
from .._bridge import warn
from .assets import Assets
from .cameras import Eye
from .classic import ClassicLook
from .physical import PhysicalLook
from .pieces import VISIBLE, Pieces
from .roster import Roster
from .scene import FLAG, GEOM, Array, describe, geoms_of, offset_of
from .textures import mapping_of

_SHAPE_FIELDS = ("type", "dataid", "objtype", "objid", "texcoord")
_UNREAD_FIELDS = ("pos", "mat", "camdist", "modelrbound", "transparent")
_FLAT = [GEOM[name] for name in ("triangle", "disc") if name in GEOM]

# What labels do at transparent geoms. MuJoCo's depth passes through them, and its segmentation
# takes even those that cannot be seen for opaque.
Glass = Literal["through", "stop", "opaque"]


class Style(NamedTuple):
    """What does not change as things move. Its arrays have a row for each piece."""

    geoms: Array  # As `describe` gives them.
    pieces: Pieces
    meshes: Array
    slots: Array
    names: Array
    columns: dict[str, Array]
    textures: Array
    hidden: Array  # The places of those pieces.


class View(NamedTuple):
    style: Style
    placed: Array
    vertices: list[tuple[Array, Array]]  # The positions and normals of each deformable piece.
    settings: Json
    mounts: Array | None = None  # Rows as in `placed`, for the objects that cameras hang on.


class Reader:
    """A frame in which things have only moved takes a fixed number of NumPy's calls."""

    def __init__(self, model: Any, roster: Roster, look: str, lights: bool, endless: bool) -> None:
        self._model, self._roster, self._lights = model, roster, lights
        if look not in ("mujoco", "physical"):
            raise InvalidArgumentError(f"look must be 'mujoco' or 'physical', not {look!r}")
        self.assets = Assets(model, endless)
        # Without its lights, the world may have either shading, and only these keys suit both.
        self._look = (ClassicLook if look == "mujoco" and lights else PhysicalLook)(
            model, self.assets
        )
        self._style: Style | None = None
        self._styles: dict[tuple[Glass, bool], Style] = {}  # Of the same geoms, by the flags.
        # Which bytes of the geoms the pieces and the style depend on, and what those held.
        self._shape_mask = self._style_mask = np.empty((0, 0), np.uint32)
        self._shape = self._looks = b""
        self._flexes: tuple[object, ...] = ()

    def read(self, scene: Any, eye: Eye | None, glass: Glass) -> View:
        geoms = geoms_of(scene)
        words = geoms.view(np.uint32).reshape(len(geoms), geoms.itemsize // 4)
        stale = self.assets.changed() or len(words) != len(self._style_mask) or not self._style
        if scene.nflex:
            options = (scene.flexvertopt, scene.flexedgeopt, scene.flexskinopt)
            flexes, self._flexes = self._flexes, (*options, scene.flexfaceused.tobytes())
            stale |= flexes != self._flexes
        if stale or _masked(words, self._style_mask) != self._looks:
            self._restyle(
                scene, geoms, words, stale or _masked(words, self._shape_mask) != self._shape
            )
        flags = scene.flags
        if flags[FLAG["wireframe"]]:
            warn("wireframes cannot be drawn, so surfaces are filled")
        mode = (glass, bool(flags[FLAG["cull_face"]]))
        style = self._styles.get(mode) or self._styles.setdefault(mode, self._in_mode(*mode))
        start = offset_of(geoms.dtype, "size") // 4
        placed = style.pieces.place(scene, words[:, start : start + 16].view(np.float32), eye)
        if len(style.hidden):
            placed[style.hidden, VISIBLE] = 0
        vertices = [
            (
                _coordinates(scene, each.arrays[0], each.span),
                _coordinates(scene, each.arrays[1], each.span),
            )
            for each in style.pieces.deformables
        ]
        settings = self._look.settings(scene, geoms) if self._lights else {}
        self.assets.watch()
        return View(style, placed, vertices, settings)

    def _restyle(self, scene: Any, live: Array, words: Array, reshape: bool) -> None:
        old, self._style = self._style, None  # Until it is whole.
        geoms = describe(live, self._model)
        if reshape or not old:
            pieces = Pieces(scene, geoms, self.assets, self._model, old.pieces if old else None)
            slots, names = self._roster.seat(
                geoms["objtype"][pieces.rows], geoms["objid"][pieces.rows]
            )
            self._shape_mask = _mask(live, _SHAPE_FIELDS, pieces.sized)
            self._shape = _masked(words, self._shape_mask)
        else:
            pieces, slots, names = old.pieces, old.slots, old.names
        mapping = mapping_of(geoms, self._model)
        columns = {
            key: each[pieces.rows] for key, each in self._look.columns(geoms, mapping).items()
        }
        mapping = mapping.rows(pieces.rows)
        meshes = self._look.meshes(pieces.sources, mapping)
        numbers, places = np.unique(mapping.texture, return_inverse=True)
        images = [self.assets.texture(each) if each >= 0 else None for each in numbers.tolist()]
        textures = np.array([*images, None], object)[places]
        # The vertices and edges of a flex have none.
        textures[(geoms["type"][pieces.rows] == GEOM["flex"]) & pieces.sources.astype(bool)] = None
        read = [name for name in live.dtype.names or () if name not in (*_UNREAD_FIELDS, "size")]
        self._style_mask = _mask(live, read, pieces.sized | (geoms["texid"] >= 0))
        self._looks = _masked(words, self._style_mask)
        self._styles = {}
        self._style = Style(
            geoms, pieces, meshes, slots, names, columns, textures, np.empty(0, np.intp)
        )

    def _in_mode(self, glass: Glass, culls: bool) -> Style:
        assert self._style
        solid = glass != "through"
        geoms, rows = self._style.geoms, self._style.pieces.rows
        kinds = geoms["type"][rows]
        sided = (kinds == GEOM["plane"]) & solid | np.isin(kinds, _FLAT) | (not culls)
        columns = {
            **self._style.columns,
            "double_sided": sided,
            "glass": np.full(len(rows), not solid),
        }
        if glass == "opaque":
            columns["opacity"] = np.full(len(rows), np.nan)
        hidden = np.flatnonzero((geoms["segid"][rows] < 0) & solid)
        return self._style._replace(columns=columns, hidden=hidden)


def _mask(geoms: Array, fields: Any, sized: Array) -> Array:
    """All ones in those fields and in the sizes of the `sized`, as far as the last such word."""
    one = np.zeros((2, geoms.itemsize), np.uint8)
    layout: Any = geoms.dtype.fields
    for name in (*fields, "size"):
        kind, offset = layout[name]
        one[int(name == "size") :, offset : offset + kind.itemsize] = 0xFF
    words = one.view(np.uint32)
    return words[sized.astype(np.intp), : np.flatnonzero(words[1])[-1] + 1]


def _masked(words: Array, mask: Array) -> bytes:
    return (words[:, : mask.shape[1]] & mask).tobytes()


def _coordinates(scene: Any, array: str, span: slice) -> Array:
    """A copy, in which what a diverged simulation has lost is at the origin."""
    values: Array = getattr(scene, array)[span].copy()
    if not values @ values < 1e16:
        values[~(np.abs(values) < 1e8)] = 0
    return values.reshape(-1, 3)
