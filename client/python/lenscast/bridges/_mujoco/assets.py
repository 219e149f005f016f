"""The meshes and images that a model's scenes need, kept up with the model."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._assets.uploads import Payload
from ..._json import Json
from ..._world.edits import Edits
from . import meshes, shapes, textures
from .scene import GEOM, Array, pixels_of
from .watch import Watch

_COMPARED_BYTES = 1 << 20
_MOST_SHAPES = 4096  # Tasks draw new sizes without end.


@dataclass(eq=False)
class Source:
    """A mesh or an image that is made only if the session has uploaded none like it."""

    recipe: object
    arrays: Sequence[Array]
    make: Callable[[], Any]  # A mesh's arrays, or pixels.
    deformable: bool = False

    def upload(self, edits: Edits) -> str:
        """Its hash."""
        return edits.upload(self._digest, self._payload)

    @cached_property
    def _digest(self) -> bytes:
        hasher = hashlib.sha256(repr((self.recipe, [each.shape for each in self.arrays])).encode())
        for array in self.arrays:
            hasher.update(array.data)
        return hasher.digest()

    def _payload(self) -> Payload:
        made = self.make()
        if isinstance(made, dict):
            return Payload.of_mesh(made, deformable=self.deformable)
        return Payload.of_pixels("texture", made)


class Assets:
    """Sources by what they are. One stays the same object for as long as its contents do."""

    def __init__(self, model: Any, endless: bool) -> None:
        self._model, self._endless = model, endless
        self._shapes: dict[Hashable, Source] = {}
        self._of_model: dict[Hashable, Any] = {}
        self._watches = {kind: Watch(_COMPARED_BYTES) for kind in ("mesh", "texture")}
        self._watches["rest"] = Watch(math.inf)
        self._settings: tuple[Any, ...] = ()
        self._detail = shapes.Detail(0, 0, 0)
        self._reloaded = False
        self._visual = (model.vis.quality, model.vis.map, model.stat)

    def changed(self) -> bool:
        """Whether the model has changed in a way that its scenes do not show."""
        quality, mapping, stat = self._visual
        settings = (
            quality.numslices,
            quality.numstacks,
            quality.numquads,
            mapping.zfar * stat.extent,
        )
        changed, self._reloaded = self._reloaded or settings != self._settings, False
        self._settings = settings
        for watch in self._watches.values():
            for key in watch.changed():
                self._of_model.pop(key, None)
                changed = True
        if changed:
            self._detail = shapes.Detail(*(max(each, 1) for each in settings[:3]))
            names = ("texid", "texrepeat", "texuniform", "roughness", "metallic")
            materials = [getattr(self._model, f"mat_{name}") for name in names]
            self._watches["rest"].add("materials", materials)
        return changed

    def watch(self) -> None:
        """Begin to watch those that were asked for since `changed`."""
        for watch in self._watches.values():
            watch.plan()

    def reload(self, kind: str | None = None, index: int = 0) -> None:
        """Read a `texture`, `mesh` or `hfield` again, or by default everything."""
        for key in [(kind, index), ("hull", index)] if kind else list(self._of_model):
            self._of_model.pop(key, None)
        self._reloaded = True

    def unit(self, kind: str) -> Source:
        return self._shape(shapes.unit, kind, self._detail)

    def capsule(self, half_length: float) -> Source:
        return self._shape(shapes.capsule, self._detail, half_length)

    def disc(self, inner: float) -> Source:
        return self._shape(shapes.disc, inner)

    def plane(self, number: int, size: Array) -> Source:
        """The model's plane of that number among its planes."""
        model = self._model
        geom = np.flatnonzero(model.geom_type == GEOM["plane"])[number]
        # The scene's sizes are rounded, and could give the grid another number of cells.
        exact = np.array_equal(model.geom_size[geom].astype(np.float32), size)
        sizes = tuple((model.geom_size[geom] if exact else size).tolist())
        material, far = model.geom_matid[geom], self._settings[-1]
        repeats = model.mat_texrepeat[material].tolist() if material >= 0 else (0, 0)
        reach = tuple(shapes.plane_reach(far, r) * (half <= 0) for half, r in zip(sizes, repeats))
        return self._shape(shapes.plane, sizes, reach, self._endless)

    def mesh(self, dataid: int) -> Source | None:
        """Odd numbers are convex hulls."""
        index, is_hull = divmod(dataid, 2)
        if is_hull:
            return self._asset("hull", index, "mesh", meshes.hull_arrays, meshes.hull)
        has_faces = self._model.mesh_facenum[index] > 0
        return (
            self._asset("mesh", index, "mesh", meshes.mesh_arrays, meshes.mesh)
            if has_faces
            else None
        )

    def field(self, index: int) -> Source:
        quads = self._detail.quads
        return self._asset("hfield", index, "rest", meshes.field_arrays, meshes.field, quads)

    def texture(self, index: int, convert: Callable[[Array], Array] | None = None) -> Source:
        key = ("texture", index)
        if key not in self._of_model:
            pixels = pixels_of(self._model, index)
            self._watches["texture"].add(key, [pixels])
            self._of_model[key] = Source("texture", [pixels], lambda: pixels)
        source: Source = self._of_model[key]
        return self._derived(convert, source) if convert else source

    def shifted(self, mesh: Source, shift: tuple[float, ...]) -> Source:
        return self._derived(textures.shifted, mesh, shift)

    def cube_mapped(self, mesh: Source, scale: tuple[float, ...], shape: tuple[int, ...]) -> Source:
        return self._derived(textures.cube_mapped, mesh, scale, shape)

    def skin(self, index: int) -> Json:
        """The arrays of its mesh that do not move."""
        key = ("skin", index)
        if key not in self._of_model:
            faces, uv = arrays = meshes.skin_arrays(self._model, index)
            self._watches["mesh"].add(key, arrays)
            self._of_model[key] = {"faces": faces, "uv": uv if len(uv) else None}
        topology: Json = self._of_model[key]
        return topology

    def _shape(self, make: Callable[..., Json], *arguments: Hashable) -> Source:
        key = (make.__name__, *arguments)
        return self._shapes.get(key) or self._keep(key, Source(key, (), lambda: make(*arguments)))

    def _derived(self, make: Callable[..., Any], base: Source, *arguments: Hashable) -> Source:
        key, recipe = (make, base, *arguments), (make.__name__, base.recipe, *arguments)
        return self._shapes.get(key) or self._keep(
            key, Source(recipe, base.arrays, lambda: make(base.make(), *arguments))
        )

    def _keep(self, key: Hashable, source: Source) -> Source:
        if len(self._shapes) >= _MOST_SHAPES:
            self._shapes.clear()
        self._shapes[key] = source
        return source

    def _asset(
        self,
        kind: str,
        index: int,
        watch: str,
        read: Callable[[Any, int], list[Array]],
        make: Callable[..., Json],
        *more: int,
    ) -> Source:
        key = (kind, index)
        if key not in self._of_model:
            arrays = read(self._model, index)
            self._watches[watch].add(key, arrays)
            self._of_model[key] = Source((kind, *more), arrays, lambda: make(*arrays, *more))
        source: Source = self._of_model[key]
        return source
