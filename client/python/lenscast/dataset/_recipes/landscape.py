"""An arrangement outdoors: a terrain, what is scattered on it, and cameras above it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._errors import InvalidArgumentError
from ..._json import Json
from ..._world.world import World
from .arrangement import Arrangement
from .cast import sides_of
from .draws import Draws
from .geometry import Geometry
from .library import Model
from .recipe import Recipe, layer_kind
from .views import Lenses, camera_axes

TERRAIN = "terrain"
_RULE = ("spacing", "grid", "jitter", "region", "slope_deg", "height", "layers", "radius")
_TRIES = 200
_FLAT = 0.25  # A model is flat if it is lower than this share of its width.
_LEAST_SLOPE = 0.02  # A thing that fills a pixel is then further from the ground than rounding.
_ROOM = 1.4  # A camera keeps this many times a plant's size away from its stem.


class Landscape:
    def __init__(self, recipe: Recipe, geometry: Geometry, lenses: Lenses) -> None:
        self._lenses = lenses
        self._recipe, self._keys, self._geometry = recipe, recipe.keys[TERRAIN], geometry
        self._distractors = recipe._distractors()

    def lay_out(self, arrangement: Arrangement, empty: bool, draws: Callable[..., Draws]) -> None:
        arrangement.radius = self._keys["size"] / math.sqrt(2)
        self._add_terrain(arrangement, draws("terrain"))
        models = {
            f"scatter_{number}": self._add_scatter(arrangement, number, draws("scatter", number))
            for number in range(1, len(self._keys["scatters"]) + 1)
        }
        self._lift_flat_things(arrangement, models)
        self._add_cameras(arrangement, models, draws("cameras"))
        for name, model in models.items():
            if empty and model.label:
                del arrangement.objects[name]

    def _add_terrain(self, arrangement: Arrangement, draws: Draws) -> None:
        size, samples = self._keys["size"], self._keys["samples"]
        noise: Json = {key: draws.between(self._keys[key]) for key in ("height", "scale")}
        noise.update(seed=draws.next_seed(), samples=samples)
        layers, layer_map = [], np.zeros((samples, samples), np.uint8)
        along = np.linspace(0, size, samples)
        for place, keys in enumerate(self._keys["layers"]):
            textures = list(self._recipe.files[layer_kind(place)].values())
            layer = {"name": keys["name"], "texture": draws.pick(textures)}
            layers.append({**layer, "texture_size": draws.between(keys["texture_size"])})
            covered = np.ones(layer_map.shape, bool)
            if keys["rows"]:
                spacing, width = keys["rows"]
                covered &= np.abs(along % spacing - spacing / 2) <= width / 2
            if keys["share"] != [1, 1]:
                share = draws.between(keys["share"])
                covered &= _patches(along, keys["patch_size"], share, draws)
            layer_map[covered] = place
        terrain = {"size": (size, size), "noise": noise, "layers": layers, "layer_map": layer_map}
        arrangement.objects[TERRAIN] = {"terrain": terrain}

    def _add_scatter(self, arrangement: Arrangement, number: int, draws: Draws) -> Model:
        keys = self._keys["scatters"][number - 1]
        of_class = [model for model in self._recipe.models if model.label == keys["class"]]
        model = draws.pick(of_class or self._distractors)
        rule = {key: keys[key] for key in _RULE if keys[key] is not None}
        rule.update(terrain=TERRAIN, seed=draws.next_seed(), scale_range=keys["scale"])
        if keys["density"]:
            rule["density"] = draws.between(keys["density"])
        sides = sides_of(self._geometry.measure(model))
        arrangement.add(f"scatter_{number}", model, scatter=rule, **sides)
        return model

    def _lift_flat_things(self, arrangement: Arrangement, models: dict[str, Model]) -> None:
        """Instances stand upright, so a slope would bury half of a leaf or a tray's bottom."""
        slope = None
        for name, model in models.items():
            measures = self._geometry.measure(model)
            low, high = measures["low"], measures["high"]
            width = math.dist(low[:2], high[:2])
            # One that reaches well below its origin is meant to be sunk, as a rock is.
            if high[2] - low[2] < _FLAT * width and low[2] > -_LEAST_SLOPE * width:
                slope = self._steepest(arrangement) if slope is None else slope
                reach = math.hypot(*np.abs([low[:2], high[:2]]).max(axis=0))
                lift = max(reach * (slope + _LEAST_SLOPE) - low[2], 0)
                arrangement.objects[name]["position"] = (0, 0, lift)

    def _steepest(self, arrangement: Arrangement) -> float:
        """The tangent of the terrain's steepest slope."""
        along = (np.arange(128) / 128 - 127 / 256) * self._keys["size"]
        points = np.stack(np.meshgrid(along, along), axis=-1).reshape(-1, 2)
        with self._geometry.trial({TERRAIN: arrangement.objects[TERRAIN]}) as world:
            upright = float(world.ground(TERRAIN, points).normal[:, 2].min())
        return math.tan(math.acos(min(upright, 1)))

    def _add_cameras(
        self, arrangement: Arrangement, models: dict[str, Model], draws: Draws
    ) -> None:
        keys, viewpoints = self._recipe.keys["camera"], self._keys["viewpoints"]
        size, views = self._keys["size"], self._recipe.views
        with self._geometry.trial(arrangement.objects) as world:
            for view in range(views):
                # Each split takes the viewpoints in turn, so that each has them all.
                rank = self._recipe.schedule.turn_of(arrangement.index)[1]
                viewpoint = viewpoints[(rank * views + view) % len(viewpoints)]
                lens, aim = self._lenses.draw(draws)
                azimuths = viewpoint["azimuth_deg"] or keys["azimuth_deg"]
                spans = (azimuths, viewpoint["elevation_deg"], keys["roll_deg"])
                axes = camera_axes(*map(draws.between, spans))
                height = draws.between(viewpoint["height"])
                eye = self._free_place(world, models, height, draws)
                clipping = {"near": height / 100, "far": 2 * (size + height)}
                arrangement.cameras.append({**clipping, **lens, "pose": aim.pose(axes, eye)})

    def _free_place(
        self, world: World, models: dict[str, Model], height: float, draws: Draws
    ) -> Sequence[float]:
        """This high above the ground, and inside nothing that is scattered."""
        reach = self._keys["size"] / 2 * self._keys["roam"]
        for _ in range(_TRIES):
            x, y = (draws.between((-reach, reach)) for _ in range(2))
            eye = (x, y, float(world.ground(TERRAIN, [(x, y)]).height[0]) + height)
            named = zip(models.items(), self._keys["scatters"])
            if not any(self._holds(world, *one, keys, eye, height) for one, keys in named):
                return eye
        raise InvalidArgumentError(
            f"a camera finds no room between the scatters at {height:.3g} m; raise its 'height'"
        )

    def _holds(
        self, world: World, name: str, model: Model, keys: Json, eye: Sequence[float], height: float
    ) -> bool:
        measures = self._geometry.measure(model)
        top = _ROOM * measures["high"][2]
        if top * keys["scale"][1] < height:
            return False
        girth = _ROOM * np.abs([*measures["low"][:2], *measures["high"][:2]]).max()
        found = world.instances(name, near=eye if keys["radius"] else None)
        x, y, z = (np.subtract(eye, found.positions) / found.scale[:, None]).T
        return bool(((x * x + y * y < girth * girth) & (z < top)).any())


def _patches(along: NDArray[Any], size: float, share: float, draws: Draws) -> NDArray[np.bool_]:
    """This share of a square grid, in blots of about this size."""
    noise = np.zeros((len(along), len(along)))
    for fineness in (1, 3):
        cells = min(math.ceil(fineness * along[-1] / size), len(along))
        # NumPy's old generator is the one whose stream is fixed.
        octave = np.random.RandomState(draws.next_seed()).random_sample((cells + 2, cells + 2))
        part, whole = np.modf(along / along[-1] * cells)
        low = whole.astype(int)
        for _ in range(2):
            octave = (octave[:, low] * (1 - part) + octave[:, low + 1] * part).T
        noise += octave / fineness
    return np.asarray(noise < np.sort(noise, axis=None)[int(share * (noise.size - 1))])
