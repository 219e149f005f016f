"""A USD stage, as it is at its start time."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pxr import Ar, Gf, Sdf, Tf, Usd, UsdGeom, UsdSkel

from ..._errors import BadModelError, LimitExceededError
from ..territory import USD, Territory, above, is_inside, real
from .glb import Glb
from .job import Job
from .usd_materials import Materials, Tints
from .usd_meshes import Meshes

MOST_PARTS = 1 << 20  # The importer's limit.
_CHILDREN = Usd.TraverseInstanceProxies(Usd.PrimIsActive)
_UNDRAWN = (UsdGeom.Tokens.guide, UsdGeom.Tokens.proxy)


class _Part(NamedTuple):
    name: str
    mesh: int
    matrix: Any  # A Gf.Matrix4d, which acts on rows.


def convert(job: Job) -> Path:
    try:
        return _convert(job)
    except Tf.ErrorException as error:
        causes = dict.fromkeys(each.commentary.strip() for each in error.args)
        cause = " ".join(
            "; ".join(list(causes)[:2]).replace(str(job.source), job.source.name).split()
        )
        raise BadModelError(f"the file is cut short or damaged: {cause:.400}") from None


def _convert(job: Job) -> Path:
    stage = Usd.Stage.Open(str(job.source))
    territories = _check_layers(stage, job)
    time, glb = stage.GetStartTimeCode(), Glb()
    _pose_skins(stage, time)
    meshes = Meshes(glb, Materials(glb, job, territories, time), job, time)
    for part in _bounded(_Walk(meshes, time).parts(stage.GetPseudoRoot(), Gf.Matrix4d(1), {})):
        matrix = [number for row in part.matrix for number in row]
        glb.add("nodes", {"name": part.name, "mesh": part.mesh, "matrix": matrix})
    if "nodes" not in glb.document:
        raise BadModelError("; ".join(["it has no visible meshes", *job.warnings[:3]]))
    up_axis = UsdGeom.GetStageUpAxis(stage).lower()
    return glb.write(job.folder, UsdGeom.GetStageMetersPerUnit(stage), up_axis)


def _pose_skins(stage: Any, time: float) -> None:
    """An instance cannot be edited, so those with skins are made ordinary prims first."""
    stage.SetEditTarget(stage.GetSessionLayer())
    while skinned := [
        instance
        for prototype in stage.GetPrototypes()
        if any(p.HasAPI(UsdSkel.BindingAPI) for p in Usd.PrimRange(prototype, _CHILDREN))
        for instance in prototype.GetInstances()
        if not instance.IsInPrototype()
    ]:
        for instance in skinned:
            instance.SetInstanceable(False)
    for prim in [prim for prim in stage.Traverse() if prim.IsA(UsdSkel.Root)]:
        UsdSkel.BakeSkinning(UsdSkel.Root(prim), Gf.Interval(time, time))


def _check_layers(stage: Any, job: Job) -> list[Territory]:
    """Returns those in which textures may lie."""
    own = Territory(job.source)
    near = [up for folder in own.folders for up in above(folder)[:2]]
    territories = {job.source.parent: own}
    for layer in stage.GetUsedLayers():
        if layer.anonymous:
            continue
        file = Path(Ar.SplitPackageRelativePathOuter(layer.realPath)[0])
        if real(file) != real(job.source):
            job.sources.append(file)
            if not own.holds(file, USD) and not is_inside(real(file), near):
                raise BadModelError(
                    f"its layer {file} is far from it; put an empty package.xml into the folder "
                    "that holds them both"
                )
            territories.setdefault(file.parent, Territory(file))
        named = (file.parent / path for path in layer.GetCompositionAssetDependencies() if path)
        job.sources += [path for path in named if not os.path.exists(path)]
    for error in stage.GetCompositionErrors():
        missing = re.match(r"Could not (?:open asset|load sublayer) @(.*?)@", text := str(error))
        if missing:
            cause = "cannot be read" if os.path.isfile(missing[1]) else "is missing"
            text = f"layer '{missing[1]}' {cause}"
        job.warn(" ".join(text.split()))
    return list(territories.values())


class _Walk:
    def __init__(self, meshes: Meshes, time: float) -> None:
        self._meshes, self._time = meshes, time

    def parts(self, prim: Any, matrix: Any, tints: Tints) -> Iterator[_Part]:
        """`matrix` is that of the prim's parent."""
        if imageable := UsdGeom.Imageable(prim):
            is_hidden = imageable.GetVisibilityAttr().Get(self._time) == UsdGeom.Tokens.invisible
            if is_hidden or imageable.GetPurposeAttr().Get() in _UNDRAWN:
                return
        if xformable := UsdGeom.Xformable(prim):
            local = xformable.GetLocalTransformation(self._time)
            if not all(math.isfinite(number) for row in local for number in row):
                raise BadModelError(f"{prim.GetPath()}: its transform is not finite")
            matrix = local if xformable.GetResetXformStack() else local * matrix
        if instancer := UsdGeom.PointInstancer(prim):
            yield from self._instances(instancer, matrix, tints)
            return
        if prim.IsA(UsdGeom.Gprim) and (mesh := self._meshes.add(prim, tints)) is not None:
            yield _Part(prim.GetName(), mesh, matrix)
        for child in prim.GetFilteredChildren(_CHILDREN):
            # Not IsDefined, which is false of prototypes that are kept under an `over`.
            if child.GetSpecifier() == Sdf.SpecifierDef:
                yield from self.parts(child, matrix, tints)

    def _instances(self, instancer: Any, matrix: Any, tints: Tints) -> Iterator[_Part]:
        stage, time = instancer.GetPrim().GetStage(), self._time
        targets = instancer.GetPrototypesRel().GetForwardedTargets()
        prototypes = [stage.GetPrimAtPath(target) for target in targets]
        numbers = instancer.GetProtoIndicesAttr().Get(time) or []
        places = instancer.ComputeInstanceTransformsAtTime(
            time, time, instancer.ExcludeProtoXform, instancer.IgnoreMask
        )
        if len(places) != len(numbers) or not all(0 <= n < len(prototypes) for n in numbers):
            raise BadModelError(f"the arrays of the point instancer {instancer.GetPath()} disagree")
        shown = instancer.ComputeMaskAtTime(time) or [True] * len(numbers)
        colors = self._colors(instancer, len(numbers))

        @cache
        def parts_of(number: int, *own: tuple[float, ...]) -> list[_Part]:
            prim, given = prototypes[number], tints | dict(zip(colors, own))
            return list(_bounded(self.parts(prim, Gf.Matrix4d(1), given))) if prim else []

        for number, place, is_shown, *own in zip(numbers, places, shown, *colors.values()):
            for part in parts_of(number, *own) if is_shown else ():
                yield part._replace(matrix=part.matrix * place * matrix)

    def _colors(self, instancer: Any, count: int) -> dict[str, list[tuple[float, ...]]]:
        """The primvars that give each instance a colour."""
        return {
            primvar.GetPrimvarName(): list(map(tuple, values))
            for primvar in UsdGeom.PrimvarsAPI(instancer).GetPrimvarsWithValues()
            if primvar.GetTypeName() == Sdf.ValueTypeNames.Color3fArray
            and len(values := primvar.ComputeFlattened(self._time) or ()) == count
        }


def _bounded(parts: Iterator[_Part]) -> Iterator[_Part]:
    for count, part in enumerate(parts):
        if count == MOST_PARTS:
            raise LimitExceededError(f"a model may have {MOST_PARTS} parts")
        yield part
