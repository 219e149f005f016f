"""A scene's geoms as pieces: meshes that each have a scale and a pose.

Most geoms are one piece. A capsule whose length changes from frame to frame, as a tendon's does, is
three, and lines and the edges and vertices of flexes are many, so that none needs a new mesh.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..._json import Json
from .assets import Assets, Source
from .cameras import Eye
from .scene import GEOM, OBJECT, Array

# A piece's row: its scale, position and rotation, as they lie in an mjvGeom, and if it is visible.
PLACING = ("scale", "pose", "visible")
SCALE, POSITION, ROTATION, VISIBLE = slice(0, 3), slice(3, 6), slice(6, 15), 15
UNPLACED = np.array([1e-3] * 3 + [0] * 3 + [1, 0, 0, 0, 1, 0, 0, 0, 1] + [0], "f4")

_NAMES = {code: name for name, code in GEOM.items()}
_SCALED = ("sphere", "cylinder", "box", "plane", "arrow", "arrow1", "arrow2", "triangle")
_SMALLEST, _LARGEST = 1e-8, 1e8  # Metres.
_SUMS = np.array([(1e-3 / _LARGEST**2, 0)] * 6 + [(0, 1)] * 9 + [(0, 0)], "f4")
_PLACED_BY_MUJOCO = [OBJECT[name] for name in ("geom", "site", "tendon", "skin", "flex")]
_LINE_PIECES = 8  # Each is as wide as its own depth calls for.
_CORNERS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
_BOX_EDGES = _CORNERS[[(a, a | bit) for bit in (1, 2, 4) for a in range(8) if not a & bit]]
_LINE_EDGES = np.array([[(0, 0, n), (0, 0, n + 1)] for n in range(_LINE_PIECES)]) / _LINE_PIECES

Placer = Callable[[Any, Array, "Eye | None"], None]  # Completes pieces' rows, given the scene.


class Deformable(NamedTuple):
    """A piece whose vertices are the scene's."""

    piece: int
    topology: Json  # The same object, while its faces and texture coordinates are the same.
    arrays: tuple[str, str]  # The scene's positions and normals.
    span: slice


class Pieces:
    """Valid while a scene's geoms keep their types and assets, and those in `sized` their sizes.

    Attributes:
        rows: For each piece, the place of its geom in the scene. They rise.
        sources: For each piece its mesh, or None if it is among the `deformables`.
        sized: For each geom, whether its size is taken to be fixed.
    """

    def __init__(
        self, scene: Any, geoms: Array, assets: Assets, model: Any, earlier: Pieces | None
    ) -> None:
        self.sized = np.isin(geoms["objtype"], (OBJECT["geom"], OBJECT["site"]))
        self.deformables: list[Deformable] = []
        self._assets, self._line_width = assets, model.vis.global_.linewidth
        self._thin = model.stat.extent / 500  # A pixel, where no camera is known.
        self._flexes: dict[object, Json] = {}
        self._old_flexes = earlier._flexes if earlier else {}
        self._placers: list[tuple[slice, Placer]] = []
        self._rows: list[Array] = []
        self._sources: list[Source | None] = []
        self._scales: list[tuple[slice, Array]] = []
        for code in np.unique(geoms["type"]).tolist():
            self._add_kind(
                scene, geoms, _NAMES.get(code, ""), np.flatnonzero(geoms["type"] == code)
            )
        self._grouped = np.concatenate([np.empty(0, np.intp), *self._rows])
        self._order = np.argsort(self._grouped, kind="stable")
        self.rows = self._grouped[self._order]
        self.sources = np.array([*self._sources, None], object)[self._order]
        places = np.argsort(self._order)
        self.deformables = [
            each._replace(piece=int(places[each.piece])) for each in self.deformables
        ]
        self._movers = [(places[span], place) for span, place in self._placers]
        # A piece's row is its geom's times the first of these, plus the second.
        self._factors = np.ones((len(places), 16), np.float32)
        self._terms = np.zeros_like(self._factors)
        self._factors[:, VISIBLE], self._terms[:, VISIBLE] = 0, 1
        for span, scale in self._scales:
            self._factors[places[span], SCALE], self._terms[places[span], SCALE] = 0, scale
        for each in self.deformables:
            self._factors[each.piece], self._terms[each.piece] = 0, [1, 1, 1, *UNPLACED[3:15], 1]
        self._any_decor = not np.isin(geoms["objtype"], _PLACED_BY_MUJOCO).all()

    def place(self, scene: Any, placings: Array, eye: Eye | None) -> Array:
        """(pieces, 16). `placings` has 16 floats for each geom, from its size on."""
        placed: Array = placings.take(self.rows, axis=0)
        placed[:, VISIBLE] = 0
        placed *= self._factors
        placed += self._terms
        for pieces, place in self._movers:
            part = placed[pieces]
            place(scene, part, eye)
            placed[pieces] = part
        if len(placed) and (self._any_decor or not _is_sound(placed)):
            _make_sound(placed)
        return placed

    def _add(
        self, rows: Array, sources: list[Any], scale: Any = None, place: Placer | None = None
    ) -> None:
        span = slice(len(self._sources), len(self._sources) + len(rows))
        self._rows.append(rows)
        self._sources += sources if len(sources) == len(rows) else sources * len(rows)
        if scale is not None:
            self._scales.append((span, scale))
        if place and len(rows):
            self._placers.append((span, place))

    def _add_kind(self, scene: Any, geoms: Array, kind: str, rows: Array) -> None:
        assets, kind = self._assets, "sphere" if kind == "ellipsoid" else kind
        if kind in ("plane", "mesh", "sdf", "hfield"):
            self._add_assets(geoms, kind, rows[geoms["dataid"][rows] >= 0])
            rows = rows[geoms["dataid"][rows] < 0]
        if kind in ("plane", "triangle"):
            self._add(rows, [assets.unit(kind)], place=_flatten)
        elif kind in _SCALED:
            self._add(rows, [assets.unit(kind)])
        elif kind == "capsule":
            self._add_capsules(geoms, rows)
        elif kind == "disc":
            self.sized[rows] = True
            outer, inner = geoms["size"][rows, :2].T
            holes = np.nan_to_num(np.clip(inner / np.maximum(outer, _SMALLEST), 0, 1))
            self._add(rows, [assets.disc(hole) for hole in holes.tolist()], outer[:, None])
        elif kind in ("line", "linebox"):
            edges = _LINE_EDGES if kind == "line" else _BOX_EDGES
            place = partial(self._place_lines, np.tile(edges, (len(rows), 1, 1)), kind == "line")
            self._add(rows.repeat(len(edges)), [assets.unit("line")], place=place)
        elif kind in ("skin", "flex"):
            for row in rows.tolist():
                (self._add_skin if kind == "skin" else self._add_flex)(scene, geoms[row], row)

    def _add_assets(self, geoms: Array, kind: str, rows: Array) -> None:
        assets, numbers = self._assets, geoms["dataid"][rows].tolist()
        if kind == "plane":
            self.sized[rows] = True
            sources: list[Any] = list(map(assets.plane, numbers, geoms["size"][rows]))
        else:
            sources = list(map(assets.field if kind == "hfield" else assets.mesh, numbers))
        drawn = np.array([source is not None for source in sources], bool)
        self._add(rows[drawn], [source for source in sources if source is not None], 1)

    def _add_capsules(self, geoms: Array, rows: Array) -> None:
        size = geoms["size"][rows]
        whole = self.sized[rows] & (size[:, 0] == size[:, 1]) & np.isfinite(size).all(axis=1)
        whole &= size[:, 0] > _SMALLEST
        lengths = np.clip(size[whole, 2] / size[whole, 0], 0, _LARGEST).tolist()
        self._add(rows[whole], list(map(self._assets.capsule, lengths)), size[whole, :1])
        for kind, end in (("tube", 0), ("top", 1), ("bottom", -1)):
            place = partial(_place_end, end) if end else None
            self._add(rows[~whole], [self._assets.unit(kind)], place=place)

    def _add_deformable(
        self, row: int, topology: Json, arrays: tuple[str, str], first: int, count: int
    ) -> None:
        span = slice(3 * first, 3 * (first + count))
        self.deformables.append(Deformable(len(self._sources), topology, arrays, span))
        self._add(np.array([row]), [None])

    def _add_skin(self, scene: Any, geom: Any, row: int) -> None:
        skin = int(geom["objid"])
        first, count = int(scene.skinvertadr[skin]), int(scene.skinvertnum[skin])
        self._add_deformable(row, self._assets.skin(skin), ("skinvert", "skinnormal"), first, count)

    def _add_flex(self, scene: Any, geom: Any, row: int) -> None:
        self.sized[row] = True
        flex, radius = int(geom["objid"]), float(geom["size"][0])
        first, count = int(scene.flexfaceadr[flex]), int(scene.flexfaceused[flex])
        if radius > 0 and geom["dataid"] <= 0 and not (scene.flexskinopt and count):
            vertices = scene.flexvertadr[flex] + np.arange(scene.flexvertnum[flex])
            if scene.flexvertopt:
                place = partial(_place_balls, vertices)
                self._add(np.full(len(vertices), row), [self._assets.unit("sphere")], radius, place)
            if scene.flexedgeopt:
                edges = scene.flexedge.reshape(-1, 2)[scene.flexedgeadr[flex] :]
                place = partial(_place_edges, vertices[edges[: scene.flexedgenum[flex]]])
                rows = np.full(scene.flexedgenum[flex], row)
                self._add(rows, [self._assets.unit("tube")], radius, place)
        if geom["dataid"] >= 0:  # It is those of the flex's faces that have one material.
            first, count = first + int(geom["size"][1]), int(geom["size"][2])
        if count:
            uv = scene.flextexcoord[6 * first : 6 * (first + count) if geom["texcoord"] else 0]
            key = (count, uv.tobytes())
            self._flexes[key] = (
                self._flexes.get(key)
                or self._old_flexes.get(key)
                or {
                    "faces": np.arange(3 * count, dtype="u4").reshape(-1, 3),
                    "uv": uv.reshape(-1, 2).copy() if len(uv) else None,
                }
            )
            arrays = ("flexface", "flexnormal")
            self._add_deformable(row, self._flexes[key], arrays, 3 * first, 3 * count)

    def _place_lines(
        self, edges: Array, own_width: bool, _: Any, part: Array, eye: Eye | None
    ) -> None:
        rotations = part[:, ROTATION].reshape(-1, 3, 3)
        ends = np.einsum("nij,nkj->nki", rotations, edges * part[:, None, SCALE])
        pixels = np.maximum(np.rint((part[:, 0] if own_width else 1.5) * self._line_width), 1)
        _connect(part, ends + part[:, None, POSITION])
        pixel = eye.pixel if eye else self._thin
        if eye and not eye.orthographic:
            pixel *= np.abs((part[:, POSITION] - eye.position) @ eye.forward)
        part[:, 0] = part[:, 1] = pixels * pixel / 2


def _flatten(_: Any, part: Array, __: Eye | None) -> None:
    part[:, 2] = 1


def _place_end(end: int, _: Any, part: Array, __: Eye | None) -> None:
    radius = (part[:, 0] + part[:, 1]) / 2
    part[:, POSITION] += part[:, 8:15:3] * (end * (part[:, 2] - radius))[:, None]
    part[:, 2] = radius


def _place_balls(vertices: Array, scene: Any, part: Array, _: Eye | None) -> None:
    part[:, POSITION] = scene.flexvert.reshape(-1, 3)[vertices]


def _place_edges(edges: Array, scene: Any, part: Array, _: Eye | None) -> None:
    _connect(part, scene.flexvert.reshape(-1, 3)[edges])


def _connect(part: Array, ends: Array) -> None:
    """Lay tubes between `ends`, (n, 2, 3), by the least turn from Z."""
    along = (ends[:, 1] - ends[:, 0]).astype(float)
    length = np.linalg.norm(along, axis=1)
    x, y, z = along.T / np.maximum(length, 1e-30)
    flipped = z < 1e-9 - 1
    h = np.where(flipped, 0, 1 / np.maximum(1 + z, 1e-9))
    middle = np.where(flipped, -1, 1 - y * y * h)
    rotation = [1 - x * x * h, -x * y * h, x, -x * y * h, middle, y, -x, -y, np.where(length, z, 1)]
    part[:, 2], part[:, POSITION] = length / 2, ends.mean(axis=1)
    part[:, ROTATION] = np.transpose(rotation)


def _is_sound(placed: Array) -> bool:
    """A quick test, for rotations that MuJoCo made. NaN fails it."""
    squares = np.square(placed)
    sums = squares @ _SUMS
    return bool(squares[:, SCALE].min() >= _SMALLEST**2 and np.abs(sums - (0, 3)).max() < 1e-3)


def _make_sound(placed: Array) -> None:
    """Move a matrix's scale and mirroring into the scale, and hide what has no place or size."""
    with np.errstate(all="ignore"):
        axes = placed[:, ROTATION].reshape(-1, 3, 3).transpose(2, 0, 1).astype(float)
        x = axes[0] / np.linalg.norm(axes[0], axis=1, keepdims=True)
        z = np.cross(x, axes[1])
        z /= np.linalg.norm(z, axis=1, keepdims=True)
        rigid = np.stack([x, np.cross(z, x), z])
        bent = ~(np.abs(rigid - axes).max(axis=(0, 2)) < 1e-4)
        placed[bent, SCALE] *= np.einsum("knj,knj->nk", rigid, axes)[bent]
        placed[bent, ROTATION] = rigid.transpose(1, 2, 0).reshape(-1, 9)[bent]
        tiny = np.abs(placed[:, SCALE]) < _SMALLEST
        placed[:, SCALE][tiny] = _SMALLEST
        placed[(tiny.sum(axis=1) > 1) | ~(np.abs(placed) <= _LARGEST).all(axis=1)] = UNPLACED
