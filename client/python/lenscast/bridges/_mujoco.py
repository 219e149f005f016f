"""A mirror of a running MuJoCo model."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._camera.camera import Camera
from .._errors import InvalidArgumentError, NotFoundError, suggestion
from .._world.captures import DEFAULT_PASSES, Cameras, Passes
from .._world.world import World
from . import _mujoco_views as views
from ._bridge import Bridge, warn
from ._mujoco_shapes import Shape, describe

_GROUPS = range(6)
_SHOWN_GROUPS = (0, 1, 2)  # MuJoCo's default.
_MOST_NAMED = 10  # In one warning.
_MATERIAL = ("rgba", "texid", "texrepeat", "texuniform", "emission", "roughness", "metallic")


class MujocoBridge(Bridge):
    """Puts a model's geoms, cameras and lights into a world, and keeps up with `data`.

    A geom's object has the geom's name, or `geom#ID`. Its label is the name of its body.

    Args:
        groups: The groups of geoms to show.
        site_groups: The groups of sites to show, as `site#ID`.
        prefix: Goes before the names of objects and cameras, so that models can share a world.
        lights: False leaves the world's lights as they are.
    """

    def __init__(
        self,
        world: World,
        model: Any,
        data: Any,
        *,
        groups: Iterable[int] = _SHOWN_GROUPS,
        site_groups: Iterable[int] = (),
        prefix: str = "",
        lights: bool = True,
    ) -> None:
        super().__init__(world, prefix)
        # dm_control wraps both.
        self._model, self._data = getattr(model, "ptr", model), getattr(data, "ptr", data)
        model, data = self._model, self._data
        if not (isinstance(model, mujoco.MjModel) and isinstance(data, mujoco.MjData)):
            raise InvalidArgumentError("a MujocoBridge takes a world, an MjModel and its MjData")
        if (len(data.geom_xpos), len(data.qpos)) != (model.ngeom, model.nq):
            raise InvalidArgumentError("data belongs to another model")
        self._lights = lights
        self._geoms = _members("groups", groups, model.geom_group)
        self._sites = _members("site_groups", site_groups, model.site_group)
        self._camera_names = [self._name("camera", index) for index in range(model.ncam)]
        self._added_cameras: set[str] = set()
        names = [
            *(self._name("geom", index) for index in self._geoms),
            *(f"site#{index}" for index in self._sites),
            *(f"camera#{index}" for index in range(model.ncam)),
        ]
        self._names = [prefix + name for name in names]
        self._warn_of_deformables()
        with self._all_or_nothing():
            self.refresh()

    def step(self, cameras: Cameras = (), passes: Passes = DEFAULT_PASSES, **options: Any) -> Any:
        """Send the poses and time that `data` holds, and capture, in one `World.step`.

        Changes to the model's sizes, colours and materials go first.

        Returns:
            A frame for a camera or a camera's name, a list for a list, and [] for none.
        """
        self._check_open()
        looks = self._read_looks()
        if not np.array_equal(looks, self._looks):
            self._show(np.flatnonzero((looks != self._looks).any(axis=1)), looks)
        options.setdefault("time", self._data.time)
        return self.world.step(
            names=self._names, poses=self._poses(), cameras=cameras, passes=passes, **options
        )

    def camera(
        self, camera: str | int, width: int | None = None, height: int | None = None, **keys: Any
    ) -> Camera:
        """One of the model's cameras, by name or id. It follows the simulation from step to step.

        Its size is by default its `resolution`, or 640 by 480. `keys` override its `near`, `far`,
        `distortion` and so on.
        """
        names = self._camera_names
        index = names.index(camera) if camera in names else camera
        if not isinstance(index, (int, np.integer)) or not 0 <= index < len(names):
            hint = suggestion(str(camera), names)
            raise NotFoundError(f"the model has no camera {camera!r}{hint}")
        own = self._model.cam_resolution[index].tolist()
        own_width, own_height = own if max(own) > 1 else (640, 480)
        width = Camera(own_width if width is None else width).width
        if height is None:
            height = max(round(width * own_height / own_width), 1)
        height = Camera(width, height).height
        optics = views.optics(self._model, self._data, index, width, height)
        if keys.keys() & {"fov_x_deg", "fov_y_deg", "view_width"}:
            del optics["K"]
        parent = f"{self._prefix}camera#{index}"
        return Camera(width, height, parent=parent, axes="opengl", **{**optics, **keys})

    def geoms(self, instance: ArrayLike) -> NDArray[np.int32]:
        """The geom for each id of an `instance` pass, or -1 if it is none of them."""
        return self._origin(instance, 2)

    def refresh(self) -> None:
        """Read again what `step` does not watch: height fields, meshes, pixels, lights, lenses."""
        self._check_open()
        looks = self._read_looks()
        self._show(range(len(looks)), looks)
        poses = self._poses()
        for row, name in enumerate(self._names[len(looks) :], len(looks)):
            self._put(
                name, {"shape": "box", "size": [1e-3] * 3, "visible": False, "pose": poses[row]}
            )
        for index, name in enumerate(self._camera_names):
            try:
                self.world.add_camera(self._prefix + name, self.camera(index))
                self._added_cameras.add(self._prefix + name)
            except InvalidArgumentError as error:
                warn(f"camera '{name}' needs more keys, through bridge.camera: {error}")
        if self._lights:
            self.world.configure(lights=views.lights(self._model, self._data))
        self.world.configure(time=self._data.time)

    def close(self) -> None:
        """Take the mirrored objects and cameras out of the world."""
        while self._added_cameras:
            self.world.remove_camera(self._added_cameras.pop())
        super().close()

    def _name(self, kind: str, index: int) -> str:
        code = getattr(mujoco.mjtObj, f"mjOBJ_{kind.upper()}")
        return str(mujoco.mj_id2name(self._model, code, index) or f"{kind}#{index}")

    def _column(self, source: Any, field: str) -> NDArray[Any]:
        """A field of the geoms that are shown, and then of the sites."""
        geoms = getattr(source, f"geom_{field}")[self._geoms]
        if not hasattr(source, f"site_{field}"):  # Sites had no dataid before they had meshes.
            return np.concatenate([geoms, np.full(len(self._sites), -1)])
        return np.concatenate([geoms, getattr(source, f"site_{field}")[self._sites]])

    def _read_looks(self) -> NDArray[np.float64]:
        """A row for each shape: the fields of `Shape`, and then its material's."""
        model = self._model
        columns = [self._column(model, field) for field in Shape._fields]
        if model.nmat:
            materials = np.column_stack([getattr(model, f"mat_{field}") for field in _MATERIAL])
            columns.append(materials[columns[2]] * (columns[2] >= 0)[:, None])
        return np.column_stack(columns)

    def _show(self, rows: Iterable[int], looks: NDArray[np.float64]) -> None:
        bodies, poses = self._column(self._model, "bodyid"), self._poses()
        for row in rows:
            kind, dataid, matid = looks[row, :3].astype(int).tolist()
            keys = describe(
                self._model, Shape(kind, dataid, matid, looks[row, 3:6], looks[row, 6:10])
            )
            keys.update(label=self._name("body", bodies[row]), pose=poses[row])
            geom = self._geoms[row] if row < len(self._geoms) else -1
            self._put(self._names[row], keys, bodies[row], geom)
        self._looks = looks

    def _poses(self) -> NDArray[np.float64]:
        model, data = self._model, self._data
        if not data.geom_xmat.any():  # Nothing is computed yet, as after mj_resetData.
            for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight):
                stage(model, data)
        poses = np.zeros((len(self._names), 4, 4))
        rotations = np.concatenate([self._column(data, "xmat"), data.cam_xmat])
        poses[:, :3, :3] = rotations.reshape(-1, 3, 3)
        poses[:, :3, 3] = np.concatenate([self._column(data, "xpos"), data.cam_xpos])
        poses[:, 3, 3] = 1
        return poses

    def _warn_of_deformables(self) -> None:
        model = self._model
        drawn = {
            "skin": True,
            "flex": True,
            "tendon": model.wrap_type[model.tendon_adr] != mujoco.mjtWrap.mjWRAP_JOINT,
        }
        for kind, has_shape in drawn.items():
            shown = np.isin(getattr(model, f"{kind}_group"), _SHOWN_GROUPS)
            missing = np.flatnonzero(has_shape & shown & (getattr(model, f"{kind}_rgba")[:, 3] > 0))
            if len(missing):
                names = ", ".join(self._name(kind, index) for index in missing[:_MOST_NAMED])
                more = f" and {len(missing) - _MOST_NAMED} more" * (len(missing) > _MOST_NAMED)
                warn(f"a {kind} cannot be mirrored, so no pass shows {names}{more}")


def _members(key: str, groups: Iterable[int], group_of: NDArray[Any]) -> NDArray[np.intp]:
    wanted = list(groups) if isinstance(groups, Iterable) else [None]
    if not all(group in _GROUPS and not isinstance(group, bool) for group in wanted):
        raise InvalidArgumentError(f"{key} must list numbers from 0 to 5, not {groups!r}")
    return np.flatnonzero(np.isin(np.clip(group_of, 0, _GROUPS[-1]), wanted))
