"""A mirror of a running MuJoCo model."""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._camera.camera import Camera
from ..._errors import Error, InvalidArgumentError, NotFoundError, suggestion
from ..._json import Json
from ..._world.captures import DEFAULT_PASSES, Cameras, Passes
from ..._world.world import World
from .._bridge import Bridge, warn
from .cameras import lens_arrays, optics
from .mirror import Mirror
from .pieces import POSITION, ROTATION, UNPLACED
from .reader import View
from .scene import OBJECT, Array

_GROUPS = range(6)
_SHOWN_GROUPS = (0, 1, 2)  # MuJoCo's default.
_ALL = int(mujoco.mjtCatBit.mjCAT_ALL)
_STAGES = ("kinematics", "comPos", "camlight", "flex", "tendon")


class MujocoBridge(Bridge):
    """Puts what MuJoCo would draw of a model into a world, and keeps up with it and its `data`.

    A geom's object has the geom's name, or `geom#ID`. Its label is the name of its body.

    Args:
        groups: The groups of geoms to show.
        site_groups: The groups of sites to show, as `site#ID`.
        prefix: Goes before the names of objects and cameras, so that models can share a world.
        lights: False leaves the world's lights as they are.
        look: `mujoco` for MuJoCo's own pictures, or `physical` for physically based materials.
        camera_size: The width and height of the named cameras, in place of their `resolution`.

    Attributes:
        option: The `MjvOption` that decides what is drawn. It may be changed between steps.
    """

    def __init__(
        self,
        world: World,
        model: Any,
        data: Any,
        *,
        groups: Iterable[int] = _SHOWN_GROUPS,
        site_groups: Iterable[int] = _SHOWN_GROUPS,
        prefix: str = "",
        lights: bool = True,
        look: str = "mujoco",
        camera_size: tuple[int, int] | None = None,
    ) -> None:
        super().__init__(world, prefix)
        # dm_control wraps both.
        self._model, self._data = getattr(model, "ptr", model), getattr(data, "ptr", data)
        model, data = self._model, self._data
        if not (isinstance(model, mujoco.MjModel) and isinstance(data, mujoco.MjData)):
            raise InvalidArgumentError("a MujocoBridge takes a world, an MjModel and its MjData")
        if (len(data.geom_xpos), len(data.qpos)) != (model.ngeom, model.nq):
            raise InvalidArgumentError("data belongs to another model")
        self.option = mujoco.MjvOption()
        self.option.geomgroup[:] = _switches("groups", groups)
        self.option.sitegroup[:] = _switches("site_groups", site_groups)
        shown = (self.option.geomgroup, model.geom_group), (self.option.sitegroup, model.site_group)
        geoms, sites = (np.flatnonzero(on.take(group, mode="clip")) for on, group in shown)
        self._mirror = Mirror(
            world,
            model,
            look=look,
            prefix=prefix,
            lights=lights,
            named=True,
            endless=True,
            reserved={"geom": geoms, "site": sites, "camera": np.arange(model.ncam)},
        )
        self._scene = mujoco.MjvScene(model, model.ngeom + model.nsite + 32 * model.nwrap + 256)
        self._viewpoint = mujoco.MjvCamera()  # It stays, or infinite planes would follow it.
        mujoco.mjv_defaultFreeCamera(model, self._viewpoint)
        self._camera_names = [self._mirror.roster.name_of("camera", n) for n in range(model.ncam)]
        self._mount_names = [f"{prefix}camera#{index}" for index in range(model.ncam)]
        self._unplaced = np.tile(UNPLACED, (model.ncam, 1))
        self._named: dict[int, Camera] = {}  # The world's, by their ids in the model.
        self._own: dict[int, tuple[tuple[Any, ...], object, Camera | None]] = {}  # By `id`.
        self._size: tuple[int | None, int | None] = camera_size or (None, None)
        self._lens_arrays = lens_arrays(model)
        self._lenses = self._read_lenses()
        with self._all_or_nothing():
            self.step()
            self._add_cameras()

    def step(self, cameras: Cameras = (), passes: Passes = DEFAULT_PASSES, **options: Any) -> Any:
        """Send whatever has changed in the model and its data, and capture, in one round trip.

        Returns:
            A frame for a camera or a camera's name, a list for a list, and [] for none.
        """
        view = self._view()
        options.setdefault("time", self._data.time)
        if isinstance(cameras, (Camera, str, dict)) or not isinstance(cameras, Iterable):
            return self._mirror.step(view, self._present(cameras), passes, options)
        return self._mirror.step(view, list(map(self._present, cameras)), passes, options)

    def camera(
        self, camera: str | int, width: int | None = None, height: int | None = None, **keys: Any
    ) -> Camera:
        """One of the model's cameras, by name or id. In `step` it follows the model's.

        Its size is by default its `resolution`, or 640 by 480. `keys` override its `near`, `far`,
        `distortion` and so on.
        """
        names = self._camera_names
        index = names.index(camera) if camera in names else camera
        if not isinstance(index, (int, np.integer)) or not 0 <= index < len(names):
            hint = suggestion(str(camera), names)
            raise NotFoundError(f"the model has no camera {camera!r}{hint}")
        made = self._camera(int(index), width, height, keys)
        self._own[id(made)] = ((int(index), width, height, keys), self._read_lenses(), None)
        weakref.finalize(made, self._own.pop, id(made), None)
        return made

    def geoms(self, instance: ArrayLike) -> NDArray[np.int32]:
        """The geom for each id of an `instance` pass, or -1 if it is none of them."""
        return self._origin(instance, 2)

    def refresh(self) -> None:
        """Read all meshes and textures again. `step` only samples them if they are large."""
        self._mirror.reload()
        self.step()

    def close(self) -> None:
        """Take the mirrored objects and cameras out of the world."""
        self._closed = True
        while self._named:
            self.world.remove_camera(self._prefix + self._camera_names[self._named.popitem()[0]])
        with suppress(Error):
            self._mirror.ids()  # Old frames need them.
        self._mirror.close()

    def _view(self) -> View:
        self._check_open()
        model, data = self._model, self._data
        if not any((data.geom_xmat if model.ngeom else data.xmat)[-1].tolist()):
            for stage in _STAGES:  # Nothing is computed yet, as after mj_resetData.
                getattr(mujoco, f"mj_{stage}")(model, data)
        self._follow_lenses()
        while True:
            scene = self._scene
            mujoco.mjv_updateScene(model, data, self.option, None, self._viewpoint, _ALL, scene)
            if scene.ngeom < scene.maxgeom:
                return self._mirror.view(scene, self._mounts(data))
            self._scene = mujoco.MjvScene(model, 4 * scene.maxgeom)

    def _camera(self, index: int, width: int | None, height: int | None, keys: Json) -> Camera:
        own = self._model.cam_resolution[index].tolist()
        own_width, own_height = own if max(own) > 1 else (640, 480)
        width = Camera(own_width if width is None else width).width
        if height is None:
            height = max(round(width * own_height / own_width), 1)
        height = Camera(width, height).height
        lens = optics(self._model, self._data, index, width, height)
        if keys.keys() & {"fov_x_deg", "fov_y_deg", "view_width"}:
            del lens["K"]
        return Camera(
            width, height, parent=self._mount_names[index], axes="opengl", **{**lens, **keys}
        )

    def _read_lenses(self) -> object:
        mapping, arrays = self._model.vis.map, self._lens_arrays
        return mapping.znear, mapping.zfar, self._model.stat.extent, [a.tobytes() for a in arrays]

    def _present(self, camera: Any) -> Any:
        """One that `camera` made, with the lens that the model now gives it."""
        if id(camera) not in self._own:
            return camera
        arguments, lenses, latest = self._own[id(camera)]
        if lenses != self._lenses:
            latest = self._camera(*arguments)
            self._own[id(camera)] = (arguments, self._lenses, latest)
        return latest or camera

    def _add_cameras(self) -> None:
        for index, name in enumerate(self._camera_names):
            try:
                camera = self._camera(index, *self._size, {})
                self.world.add_camera(self._prefix + name, camera)
                self._named[index] = camera
            except InvalidArgumentError as error:
                warn(f"camera '{name}' needs more keys, through bridge.camera: {error}")

    def _follow_lenses(self) -> None:
        """Named cameras whose lenses have changed go ahead of the step, and nothing waits."""
        if (lenses := self._read_lenses()) == self._lenses:
            return
        for index, old in self._named.items():
            camera = self._named[index] = self._camera(index, *self._size, {})
            if camera != old:
                name, number = self._prefix + self._camera_names[index], self.world._number
                params = {"world": number, "name": name, "camera": camera.to_dict()}
                self.world._connection.post("world.add_camera", params)
        self._lenses = lenses

    def _mounts(self, data: Any) -> Array:
        placed = self._unplaced.copy()
        placed[:, POSITION], placed[:, ROTATION] = data.cam_xpos, data.cam_xmat
        return placed

    def _origin(self, instance: ArrayLike, column: int) -> NDArray[np.int32]:
        model, known = self._model, len(self._origins) // 3 - 1
        ids = self._mirror.ids()[known:].tolist()
        for number, (kind, index) in zip(ids, self._mirror.roster.origins[known:]):
            bodies = {OBJECT["geom"]: model.geom_bodyid, OBJECT["site"]: model.site_bodyid}.get(
                kind
            )
            body = -1 if bodies is None else bodies[index]
            self._origins.extend((number, body, index if kind == OBJECT["geom"] else -1))
        return super()._origin(instance, column)


def _switches(key: str, groups: Iterable[int]) -> Array:
    wanted = list(groups) if isinstance(groups, Iterable) else [None]
    if not all(group in _GROUPS and not isinstance(group, bool) for group in wanted):
        raise InvalidArgumentError(f"{key} must list numbers from 0 to 5, not {groups!r}")
    return np.isin(_GROUPS, wanted)
