"""A world that shows whatever an mjvScene holds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from ..._errors import ClosedError, Error, InvalidArgumentError
from ..._frame.frame import Frame
from ..._json import Json
from ..._world.captures import Cameras, Passes, image_params
from ..._world.edits import Edits
from ..._world.world import World
from .cameras import Eye, eye_of, scene_camera, scene_scale
from .reader import Reader, Style, View
from .roster import Roster
from .scene import FLAG, Array, eyes_of
from .writer import Writer

T = TypeVar("T")

_ATTEMPTS = 3
_REFUSALS = ("invalid_argument", "name_taken", "not_found", "unknown_model")  # Nothing was applied.
_LIT_BY: WeakKeyDictionary[World, Writer] = WeakKeyDictionary()  # Mirrors may share a world.


class Shot(NamedTuple):
    """A scene as it was when it was read, and its camera."""

    view: View
    camera: Json
    scale: float


class Mirror:
    """Keeps a world like the scenes of one model, and sends what has changed with each capture.

    Args:
        prefix: Goes before the objects' names.
        lights: False leaves the world's settings as they are.
        named: Objects get the model's names and labels. Otherwise they are numbered.
        endless: Infinite planes reach at least a kilometre, for cameras other than the scene's.
        reserved: By kind, the things that get their objects at once: by default all geoms and
            sites. Where faces coincide the later object wins, so these keep MuJoCo's order.
    """

    def __init__(
        self,
        world: World,
        model: Any,
        *,
        look: str = "mujoco",
        prefix: str = "",
        lights: bool = True,
        named: bool = False,
        endless: bool = False,
        reserved: dict[str, Array] | None = None,
    ) -> None:
        if not isinstance(model, mujoco.MjModel):
            raise InvalidArgumentError(f"expected an MjModel, not {model!r}")
        self.world = world
        self.roster = Roster(model, prefix, named)
        self._reader = Reader(model, self.roster, look, lights, endless)
        self._writer = Writer(self.roster)
        reserved = reserved or {"geom": np.arange(model.ngeom), "site": np.arange(model.nsite)}
        for kind, indices in reserved.items():
            self.roster.reserve(kind, indices)
        self._surely_spawned = 0
        self._ids: Array = np.empty(0, np.int64)  # By slot, as far as they are known. They rise.
        self._drawn: Style | None = None
        self._camera: tuple[object, Json, Eye | None] = (None, {}, None)
        self._tables: dict[str, Array] = {}
        self._closed = False

    def capture(self, scene: Any, width: int, height: int, passes: Passes, **options: Any) -> Frame:
        """What `mjr_render` would draw, in one round trip. The options are `World.capture`'s."""
        return self.draw(self.read(scene, width, height), passes, **options)

    def read(self, scene: Any, width: int, height: int) -> Shot:
        """Copy all that is needed of the scene, and send nothing."""
        if not isinstance(scene, mujoco.MjvScene):
            raise InvalidArgumentError(f"expected an MjvScene, not {scene!r}")
        key = (eyes_of(scene).tobytes(), width, height)
        if key != self._camera[0] or scene.enabletransform:
            camera = scene_camera(scene, width, height)
            self._camera = (None if scene.enabletransform else key, camera, eye_of(camera))
        _, camera, eye = self._camera
        view = self._reader.read(
            scene, eye, "opaque" if scene.flags[FLAG["segment"]] else "through"
        )
        return Shot(view, camera, scene_scale(scene))

    def draw(self, shot: Shot, passes: Passes, **options: Any) -> Frame:
        frame: Frame = self.step(shot.view, shot.camera, passes, options)
        if shot.scale != 1 and "depth" in frame:
            frame["depth"][:] *= shot.scale
        return frame

    def view(self, scene: Any, mounts: Array) -> View:
        """The scene for any camera, with labels that stop at transparent geoms."""
        return self._reader.read(scene, None, "stop")._replace(mounts=mounts)

    def step(self, view: View, cameras: Cameras, passes: Passes, options: Json) -> Any:
        """Returns what `World.step` does."""
        timeout = options.pop("timeout", None)
        params = image_params(passes, **options)

        def request(edits: Edits, written: list[Json]) -> Any:
            whole = {**params, "edits": written[0]} if written[0] else params
            return self.world._captures.one(
                cameras, whole, timeout, "world.step", edits.attachments
            )

        frames = update([self], [view], request)
        if len(self._ids) < self._writer.spawned:
            frame = frames[0] if isinstance(frames, list) and frames else frames
            if "instance" in frame:
                self._learn(frame.ids)
        return frames

    def reload(self, kind: str | None = None, index: int = 0) -> None:
        """Read a `texture`, `mesh` or `hfield` again, or by default all of them."""
        self._reader.assets.reload(kind, index)

    def ids(self) -> Array:
        """The id of the object in each of the roster's slots that has one."""
        if len(self._ids) < self._surely_spawned and not self._closed:
            names = map(bytes.decode, self.roster.names[: self._surely_spawned])
            self._learn({name: o.id for name, o in self.world.objects(names, parts=False).items()})
        return self._ids

    def rows(self, instance: ArrayLike) -> Array:
        """For each id, the place of its geom in the scene that was drawn last, or -1."""
        return self._look_up("rows", instance, lambda geoms: np.arange(len(geoms)))

    def segids(self, instance: ArrayLike) -> Array:
        return self._look_up("segids", instance, lambda geoms: geoms["segid"])

    def segmentation(self, instance: ArrayLike) -> Array:
        """MuJoCo's id and type for each id, as `mujoco.Renderer` gives them."""
        return self._look_up("segmentation", instance, _segments)

    def close(self) -> None:
        """Take the objects out of the world, and the classic shading that they brought."""
        if not self._closed:
            self._settle()
            self._closed = True
            if self._writer.spawned:
                self.world.remove(map(bytes.decode, self.roster.names[: self._writer.spawned]))
            if _LIT_BY.get(self.world) is self._writer:
                del _LIT_BY[self.world]
                self.world.configure(classic=None)

    def _learn(self, ids: dict[str, int]) -> None:
        names = self.roster.names[: self._writer.spawned]
        self._ids = np.array([ids[name.decode()] for name in names], np.int64)

    def _look_up(self, table: str, instance: ArrayLike, read: Callable[[Array], Array]) -> Array:
        if not self._drawn:
            raise InvalidArgumentError("nothing has been captured yet")
        if table not in self._tables:
            ids, values = self.ids(), read(self._drawn.geoms)
            by_id = np.full((ids.max(initial=0) + 2, *values.shape[1:]), -1, np.int32)
            by_id[ids[self._drawn.slots]] = values[self._drawn.pieces.rows]
            self._tables[table] = by_id
        return self._tables[table].take(np.asarray(instance), axis=0, mode="clip")

    def _settle(self) -> None:
        """Find out whether a step that failed, or was interrupted, added its objects."""
        if self._surely_spawned < self._writer.spawned:
            last = self.roster.names[self._writer.spawned - 1].decode()
            if last not in self.world.objects(parts=False):
                self._writer.spawned = self._surely_spawned
            self._surely_spawned = self._writer.spawned


def _segments(geoms: Array) -> Array:
    """MuJoCo goes by `segid`, so of geoms that share one the last names them all."""
    segids = np.maximum(geoms["segid"], -1) + 1
    numbers, places = np.unique(segids, return_inverse=True)
    table = np.empty((len(numbers), 2), np.int32)
    table[places] = np.column_stack([geoms["objid"], geoms["objtype"]])
    table[numbers == 0] = -1
    return table[places]


def update(
    mirrors: Sequence[Mirror], views: Sequence[View], request: Callable[[Edits, list[Json]], T]
) -> T:
    """Make a request with each mirror's edit, and again if the server has evicted an upload."""
    for attempts_left in reversed(range(_ATTEMPTS)):
        for mirror, view in zip(mirrors, views):
            if mirror._closed:
                raise ClosedError("the mirror is closed")
            mirror.world._line.current()  # A stale handle uploads nothing.
            mirror._settle()
            if view.settings and _LIT_BY.get(mirror.world) is not mirror._writer:
                _LIT_BY[mirror.world] = mirror._writer
                mirror._writer.forget_settings()
        edits = Edits(mirrors[0].world._client._models)
        try:
            written = [mirror._writer.write(view, edits) for mirror, view in zip(mirrors, views)]
            result = edits.send(request, written)
            break
        except BaseException as error:
            code = error.code if isinstance(error, Error) else None
            for mirror in mirrors:
                mirror._writer.forget()
                if code in _REFUSALS:
                    mirror._writer.spawned = mirror._surely_spawned
            if code != "unknown_model" or not attempts_left:
                raise
    for mirror, view in zip(mirrors, views):
        mirror._surely_spawned = mirror._writer.spawned
        if mirror._drawn is not view.style:
            mirror._drawn, mirror._tables = view.style, {}
    return result
