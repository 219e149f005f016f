"""UsdPreviewSurface as glTF's materials. See openusd.org/release/spec_usdpreviewsurface.html."""

from __future__ import annotations

import copy
import math
from typing import Any, NamedTuple

import numpy as np
from pxr import Sdf, UsdGeom, UsdShade

from ..._json import Json
from ..territory import Territory
from .glb import GREY, Glb, plain_material
from .job import Job
from .usd_images import Band, Images

_CLAMP, _MIRROR, _REPEAT = 33071, 33648, 10497
_WRAPS = {"black": _CLAMP, "clamp": _CLAMP, "mirror": _MIRROR}
_MOST_UV_SETS = 2

Tints = dict[str, tuple[float, ...]]  # What a point instancer gives one instance, by primvar.


class Material(NamedTuple):
    number: int
    uv_sets: tuple[str, ...] = ("st",)  # These are the names of primvars.
    colors: str | None = None
    fallback: tuple[float, ...] = GREY  # Where a mesh lacks `colors`.


class _Input(NamedTuple):
    """Its value is `factor`, times `bands` if it has a texture."""

    factor: list[float]
    bands: list[Band | None]
    texture: Any = None
    primvar: str | None = None


def shared_path(prim: Any) -> Any:
    """The same in every instance."""
    return (prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim).GetPath()


def bound_material(prim: Any) -> Any:
    binding = UsdShade.MaterialBindingAPI(prim)
    purposes = (UsdShade.Tokens.preview, UsdShade.Tokens.full)
    return next(filter(None, (binding.ComputeBoundMaterial(one)[0] for one in purposes)), None)


def _kind(shader: Any) -> str:
    """MaterialX has the same nodes under longer names."""
    return str(shader.GetShaderId() or "").removeprefix("ND_").split("_")[0] if shader else ""


class Materials:
    def __init__(self, glb: Glb, job: Job, territories: list[Territory], time: float) -> None:
        self._glb, self._job, self._time = glb, job, time
        self._images = Images(glb, job, territories)
        self._known: dict[object, Material | None] = {}

    def add(self, material: Any, prim: Any, tints: Tints) -> Material:
        """Without a preview surface, the prim has its `displayColor`."""
        path = material and shared_path(material.GetPrim())
        if material and path not in self._known:
            shaders = (material.ComputeSurfaceSource(context)[0] for context in ("", "mtlx"))
            surface = next((one for one in shaders if _kind(one) == "UsdPreviewSurface"), None)
            self._known[path] = self._preview(surface) if surface else None
            if not surface:
                self._job.warn("materials without a UsdPreviewSurface give way to displayColor")
        known = self._known.get(path) or self._display(prim)
        if not known.colors:
            return known
        colors = self._primvar(prim, known.colors, tints) or [known.fallback]
        return known if len(colors) > 1 else self._tinted(known, tuple(np.resize(colors[0], 3)))

    def _display(self, prim: Any) -> Material:
        opacity = float(np.mean(self._primvar(prim, "displayOpacity", {}) or [1]))
        if not (known := self._known.get(opacity)):
            index = self._glb.add("materials", plain_material((1, 1, 1), opacity))
            known = self._known[opacity] = Material(index, colors="displayColor")
        return known

    def _primvar(self, prim: Any, name: str, tints: Tints) -> Any:
        primvar = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance(name)
        if (values := primvar.ComputeFlattened(self._time) if primvar else None) is None:
            return [tints[name]] if name in tints else None
        return values if primvar.GetTypeName().isArray else [values]

    def _tinted(self, material: Material, color: tuple[float, ...]) -> Material:
        """One colour is the material's, so that instances which differ in it get their own mesh."""
        if not (known := self._known.get(key := (material.number, color))):
            own = copy.deepcopy(self._glb.document["materials"][material.number])
            factors = own["pbrMetallicRoughness"]
            factors["baseColorFactor"] = [*map(float, color), factors["baseColorFactor"][3]]
            known = self._known[key] = Material(self._glb.add("materials", own), material.uv_sets)
        return known

    def _preview(self, shader: Any) -> Material:
        color = self._input(shader, "diffuseColor", (0.18,) * 3, is_color=True)
        glow = self._input(shader, "emissiveColor", (0, 0, 0), is_color=True)
        opacity = self._input(shader, "opacity", (1,))
        roughness = self._input(shader, "roughness", (0.5,))
        metal = self._input(shader, "metallic", (0,))
        if self._value(shader, "useSpecularWorkflow", 0):
            metal = _Input([0], [None])
        normal = self._input(shader, "normal", (0, 0, 1))
        unused, uv_sets = _Input([1], [None]), list[str]()

        def texture(key: str, *inputs: _Input) -> Json:
            textures = [one.texture for one in inputs if one.texture]
            bands = [band for one in inputs for band in one.bands]
            image = self._images.add(bands) if textures else None
            return {} if image is None else {key: self._texture(textures[0], image, uv_sets)}

        material = plain_material(color.factor, opacity.factor[0], roughness.factor[0])
        material["pbrMetallicRoughness"].update(
            metallicFactor=metal.factor[0],
            **texture("baseColorTexture", color, opacity),
            **texture("metallicRoughnessTexture", unused, roughness, metal),
        )
        material.update(
            emissiveFactor=glow.factor,
            **texture("emissiveTexture", glow),
            **texture("normalTexture", normal),
            **texture("occlusionTexture", self._input(shader, "occlusion", (1,))),
        )
        if (threshold := self._value(shader, "opacityThreshold", 0)) > 0:
            material.update(alphaMode="MASK", alphaCutoff=threshold)
        elif opacity.texture:
            material.update(alphaMode="BLEND")
        index = self._glb.add("materials", material)
        fallback = self._value(self._node(shader, "diffuseColor"), "fallback", GREY)
        return Material(index, tuple(uv_sets) or ("st",), color.primvar, fallback)

    def _source(self, shader: Any, name: str) -> Any:
        """The attribute at the end of an input's connections."""
        given = shader.GetInput(name) if shader else None
        return next(iter(given.GetValueProducingAttributes()), None) if given else None

    def _node(self, shader: Any, name: str) -> Any:
        source = self._source(shader, name)
        is_output = source and UsdShade.Output.IsOutput(source)
        return UsdShade.Shader(source.GetPrim()) if is_output else None

    def _value(self, shader: Any, name: str, default: Any) -> Any:
        value = source.Get(self._time) if (source := self._source(shader, name)) else None
        return default if value is None else value

    def _input(
        self, shader: Any, name: str, default: tuple[float, ...], is_color: bool = False
    ) -> _Input:
        count, node = len(default), self._node(shader, name)
        if _kind(node) == "UsdPrimvarReader" and name == "diffuseColor":
            return _Input([1] * count, [None] * count, primvar=self._value(node, "varname", None))
        if _kind(node) == "UsdUVTexture":
            if file := self._images.read(self._value(node, "file", Sdf.AssetPath())):
                return self._mapped(node, file, self._source(shader, name), name, count, is_color)
            default = GREY if name == "diffuseColor" else default
        elif node:
            self._job.warn(f"shaders of the kind {node.GetShaderId()} are left out")
        factor = np.resize(np.array(self._value(shader, name, default), float), count)
        return _Input(factor.tolist(), [None] * count)

    def _mapped(
        self, node: Any, file: str, output: Any, name: str, count: int, is_color: bool
    ) -> _Input:
        letters = output.GetBaseName() if set(output.GetBaseName()) <= set("rgba") else "rgb"
        channels = ["rgba".index(letter) for letter in (letters * count)[:count]]
        scale, bias = (
            np.resize(np.array(self._value(node, key, default), float), 4)[channels]
            for key, default in (("scale", 1), ("bias", 0))
        )
        factor = np.ones(count)
        if name == "normal" and bias.any():  # Without one it is an ordinary normal map.
            scale, bias = scale / 2, (bias + 1) / 2
        elif name == "normal":
            scale = factor
        elif (
            not bias.any() and (scale.max() <= 1 or name == "emissiveColor") and name != "occlusion"
        ):
            factor, scale = scale, factor
        space = self._value(node, "sourceColorSpace", "auto")
        is_srgb = space == "sRGB" or (is_color and space != "raw")
        bands: list[Band | None] = [
            Band(file, channel, times, plus, is_srgb and channel < 3 and name != "normal", is_color)
            for channel, times, plus in zip(channels, scale, bias)
        ]
        return _Input(factor.tolist(), bands, node)

    def _texture(self, node: Any, image: int, uv_sets: list[str]) -> Json:
        sampler = {
            key: _WRAPS.get(self._value(node, key, ""), _REPEAT) for key in ("wrapS", "wrapT")
        }
        texture = {"source": image, "sampler": self._glb.add("samplers", sampler)}
        info: Json = {"index": self._glb.add("textures", texture)}
        reader = self._node(node, "st")
        if _kind(reader) == "UsdTransform2d":
            info["extensions"] = {"KHR_texture_transform": self._transform(reader)}
            reader = self._node(reader, "in")
        name = str(self._value(reader, "varname", "st"))
        if name not in uv_sets and len(uv_sets) < _MOST_UV_SETS:
            uv_sets.append(name)
        return {**info, "texCoord": uv_sets.index(name) if name in uv_sets else 0}

    def _transform(self, node: Any) -> Json:
        """The same map, in coordinates that run downwards."""
        angle = math.radians(self._value(node, "rotation", 0))
        (x, y), scale = self._value(node, "translation", (0, 0)), self._value(node, "scale", (1, 1))
        offset = (x - scale[1] * math.sin(angle), 1 - y - scale[1] * math.cos(angle))
        return {"offset": offset, "rotation": angle, "scale": list(scale)}
