"""An arrangement from a recipe, a seed and its number, and from nothing else."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

from ..._errors import InvalidArgumentError
from . import placement
from .arrangement import Arrangement
from .cast import Actor, Casting, sides_of, typical_size
from .draws import Draws, stream
from .geometry import Geometry
from .landscape import Landscape
from .piles import Bin, drop, import_mujoco
from .recipe import Recipe
from .scenery import Scenery, bin_thickness
from .views import Ball, Lenses, add_cameras, depth_margin

_SMALL_IMAGE = 640


class Composer:
    def __init__(self, recipe: Recipe, seed: int, geometry: Geometry) -> None:
        self._recipe, self._keys, self._seed = recipe, recipe.keys, seed
        self._geometry = geometry
        self._casting = Casting(recipe, geometry)
        self._scenery = Scenery(recipe)
        self._lenses = Lenses(self._keys["camera"])
        if self._keys["placement"]["mode"] in ("pile", "bin"):
            import_mujoco()

    def compose(self, index: int) -> Arrangement:
        recipe, scenery = self._recipe, self._scenery
        draws = partial(stream, self._seed, index)
        arrangement = Arrangement(index, recipe.schedule.turn_of(index)[0])
        arrangement.settings["quality"] = self._quality()
        # An empty arrangement is laid out and framed as any other, so nothing else gives it away.
        empty = recipe.schedule.is_empty(self._seed, index)
        if self._keys["terrain"]:
            Landscape(recipe, self._geometry, self._lenses).lay_out(arrangement, empty, draws)
        else:
            self._lay_out(arrangement, empty, draws)
        scenery.add_background(arrangement, draws("background"))
        scenery.add_lights(arrangement, draws("lights"))
        if recipe.customise:
            count = len(arrangement.cameras)
            recipe.customise(arrangement, draws("customise"))
            if len(arrangement.cameras) != count:
                raise InvalidArgumentError(f"customise must leave {count} cameras; set 'views'")
        return arrangement

    def _quality(self) -> Any:
        quality, is_small = self._keys["quality"], max(self._recipe.size) <= _SMALL_IMAGE
        if quality == "fast" and is_small and not self._keys["terrain"]:
            return {"preset": quality, "shadow_size": 512}  # Quicker, and only a little softer.
        return copy.deepcopy(quality)

    def _lay_out(self, arrangement: Arrangement, empty: bool, draws: Callable[..., Draws]) -> None:
        scenery = self._scenery
        actors = self._casting.choose_objects(draws("objects"))
        actors += self._casting.choose_distractors(draws("distractors"), typical_size(actors))
        box = self._place(arrangement, actors, empty, draws("placement"))
        balls = self._balls(arrangement, actors)
        materials = draws("materials")
        for actor in actors:
            if not (empty and actor.model.label):
                pose = [list(row) for row in actor.pose]
                look = {**self._casting.look(actor, materials), **sides_of(actor.measures)}
                arrangement.add(actor.name, actor.model, pose=pose, scale=actor.scale, **look)

        reach = max(math.hypot(*ball.centre[:2]) + ball.radius for ball in balls)
        azimuth = self._add_cameras(arrangement, balls, draws("cameras"))
        # The tie rule covers only large faces, so what objects lie on also stays a little away.
        level, margin = 0.0, depth_margin(arrangement.cameras, balls)
        if box:
            scenery.add_bin(arrangement, box, margin, draws("bin"))
            reach, level = max(reach, 1.1 * math.hypot(*box[:2])), -bin_thickness(box)
        elif self._keys["placement"]["mode"] == "flying":
            level = min(ball.centre[2] - ball.radius for ball in balls)
        if self._keys["mirrors"]:
            if box:
                corners = product((-box[0], box[0]), (-box[1], box[1]), (0, box[2]))
                balls += [Ball(corner, 2 * bin_thickness(box), False) for corner in corners]
            mirrors_reach = scenery.add_mirrors(
                arrangement, balls, level, azimuth, draws("mirrors")
            )
            reach = max(reach, mirrors_reach)
        scenery.add_ground(arrangement, reach, level - margin, draws("ground"))

    def _place(
        self, arrangement: Arrangement, actors: Sequence[Actor], empty: bool, draws: Draws
    ) -> Bin | None:
        keys = self._keys["placement"]
        if keys["mode"] == "resting":
            placement.rest(self._geometry, actors, keys, draws)
        elif keys["mode"] == "flying":
            arrangement.motions = placement.fly(self._geometry, actors, self._keys, draws)
        else:
            density, walled = draws.between(keys["density"]), keys["mode"] == "bin"
            return drop(self._geometry, actors, density, walled, empty, draws)
        return None

    def _balls(self, arrangement: Arrangement, actors: Sequence[Actor]) -> list[Ball]:
        """Where the actors are halfway through. Also sets the arrangement's centre and radius."""
        balls = []
        for actor in actors:
            motion = arrangement.motions.get(actor.name)
            half_path = (
                [part * self._recipe.views / 2 for part in motion.step] if motion else [0] * 3
            )
            centre = [at + by for at, by in zip(actor.centre, half_path)]
            balls.append(Ball(centre, actor.radius, actor.model.label is not None))
            if motion:
                balls.append(Ball(centre, actor.radius + math.hypot(*half_path), False))
        framed = [ball for ball in balls if ball.framed]
        arrangement.centre = [(min(a) + max(a)) / 2 for a in zip(*(b.centre for b in framed))]
        arrangement.radius = max(math.dist(b.centre, arrangement.centre) + b.radius for b in framed)
        return balls

    def _add_cameras(self, arrangement: Arrangement, balls: Sequence[Ball], draws: Draws) -> float:
        """Returns the azimuth that the first faces."""
        views, clip = self._recipe.views, self._keys["clip"]
        orbits = [[0.0]] * views
        if clip:
            step = draws.between(clip["orbit_deg"])
            orbits = [[step * frame for frame in range(views + 1)]]
        azimuths = [add_cameras(arrangement, balls, self._lenses, orbit, draws) for orbit in orbits]
        return azimuths[0]
