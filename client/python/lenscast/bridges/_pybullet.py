"""A mirror of a running PyBullet simulation."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

import numpy as np
import pybullet
from numpy.typing import ArrayLike, NDArray

from .._assets.arrays import numbers
from .._camera.camera import Camera
from .._camera.poses import look_at
from .._errors import BadModelError, InvalidArgumentError, NotFoundError
from .._json import Json
from .._world.captures import DEFAULT_PASSES, Cameras, Passes
from .._world.world import World
from ._bridge import Bridge, paint, warn

Floats = NDArray[np.float64]

_SOFT_BODY = 3
_ENDLESS = 2000.0  # Metres across an infinite plane.


class Visual(NamedTuple):
    """A row of getVisualShapeData."""

    body: int
    link: int
    type: int
    dimensions: tuple[float, float, float]
    file: bytes
    position: tuple[float, ...]
    quat_xyzw: tuple[float, ...]
    rgba: tuple[float, ...]
    texture: int


class _Body(NamedTuple):
    """What PyBullet said of a body, and for each of its objects the name, link and local pose."""

    said: tuple[Any, ...]
    names: list[str]
    links: list[int]
    offsets: list[Floats]


class _NotMirroredError(Exception):
    pass


class PybulletBridge(Bridge):
    """Puts the visual shapes of all bodies into a world, and keeps up with them.

    An object is called `BODY#ID/LINK/N`, for the body's Nth shape. Its label is the body's name.

    Args:
        client: What `pybullet.connect` returned, or a `BulletClient`.
        prefix: Goes before the names of objects, so that simulations can share a world.
    """

    def __init__(self, world: World, client: Any = 0, *, prefix: str = "") -> None:
        super().__init__(world, prefix)
        self._client = client
        self._bodies: dict[int, _Body] = {}
        with self._all_or_nothing():
            self.step()

    def step(self, cameras: Cameras = (), passes: Passes = DEFAULT_PASSES, **options: Any) -> Any:
        """Send every pose, and capture, in one `World.step`. PyBullet has no clock, so give `time`.

        Bodies that were added, removed or recoloured go first.

        Returns:
            A frame for a camera or a camera's name, a list for a list, and [] for none.
        """
        self._check_open()
        if not self._ask("isConnected"):
            raise InvalidArgumentError(f"PyBullet's client {self._client} is not connected")
        self._follow_bodies()
        names, states, offsets = [], [], []
        for number, body in self._bodies.items():
            if body.names:
                links = self._link_states(number)
                names += body.names
                states += [links[link + 1] for link in body.links]
                offsets += body.offsets
        poses = _link_poses(states) @ np.reshape(offsets, (-1, 4, 4))
        return self.world.step(names=names, poses=poses, cameras=cameras, passes=passes, **options)

    @staticmethod
    def camera(width: int, height: int, view: ArrayLike, projection: ArrayLike) -> Camera:
        """The camera that these arguments of `getCameraImage` describe."""
        lens, to_camera = _gl_matrix("projection", projection), _gl_matrix("view", view)
        perspective = np.array_equal(lens[3], (0, 0, -1, 0))
        if not perspective and not np.array_equal(lens[3], (0, 0, 0, 1)):
            raise InvalidArgumentError("projection is neither perspective nor orthographic")
        if not np.allclose(to_camera[3], (0, 0, 0, 1)) or not np.linalg.det(to_camera):
            raise InvalidArgumentError("view must be a rotation and a translation")
        a, b = lens[2, 2:]
        if perspective:
            shift, near, far = -lens[:2, 2], b / (a - 1), b / min(a + 1, -1e-9)
        else:
            shift, near, far = lens[:2, 3], (b + 1) / a, (b - 1) / a
        size = Camera(width, height)
        to_pixels = np.array([[size.width, 0, size.width - 1], [0, -size.height, size.height - 1]])
        K = np.eye(3)
        K[:2] = to_pixels / 2 @ np.vstack([np.column_stack([lens[:2, :2] * (1, -1), shift]), K[2]])
        kind = "pinhole" if perspective else "orthographic"
        pose = np.linalg.inv(to_camera)
        return Camera(width, height, K=K, lens=kind, pose=pose, axes="opengl", near=near, far=far)

    def links(self, instance: ArrayLike) -> NDArray[np.int32]:
        """The link for each id of an `instance` pass: -1 for a base, and where `bodies` is -1."""
        return self._origin(instance, 2)

    def _ask(self, function: str, *arguments: Any, **keys: Any) -> Any:
        if isinstance(self._client, int):
            return getattr(pybullet, function)(*arguments, **keys, physicsClientId=self._client)
        return getattr(self._client, function)(*arguments, **keys)

    def _link_states(self, body: int) -> list[tuple[float, ...]]:
        """From the base on: the centre of mass in the world, and in the link."""
        base = self._ask("getBasePositionAndOrientation", body)
        states = [base + self._ask("getDynamicsInfo", body, -1)[3:5]]
        if count := self._ask("getNumJoints", body):
            states += self._ask("getLinkStates", body, range(count), computeForwardKinematics=1)
        return [sum(state[:4], ()) for state in states]

    def _follow_bodies(self) -> None:
        present = [self._ask("getBodyUniqueId", n) for n in range(self._ask("getNumBodies"))]
        for number in self._bodies.keys() - present:
            self._drop(self._bodies.pop(number).names)
        for number in present:  # A new body can take the number of one that has gone.
            flags = pybullet.VISUAL_SHAPE_DATA_TEXTURE_UNIQUE_IDS
            said = self._ask("getBodyInfo", number), self._ask("getVisualShapeData", number, flags)
            old = self._bodies.get(number)
            if old is None or old.said != said:
                new = self._bodies[number] = self._show(number, said)
                self._drop(set(old.names if old else ()) - set(new.names))

    def _show(self, number: int, said: tuple[Any, ...]) -> _Body:
        base_name, body_name = (name.decode(errors="replace") for name in said[0])
        label = body_name or "body"
        body = _Body(said, [], [], [])
        if self._ask("getDynamicsInfo", number, -1)[10] == _SOFT_BODY:
            warn(f"a soft body cannot be mirrored, so no pass shows {label}#{number}")
            return body
        visuals = [Visual(*row) for row in said[1]]
        links = _link_poses(self._link_states(number))
        for index, visual in enumerate(visuals):
            link = base_name
            if visual.link >= 0:
                link = self._ask("getJointInfo", number, visual.link)[12].decode(errors="replace")
            name = f"{self._prefix}{label}#{number}/{link}/{index}"
            offset = _matrices(np.array([visual.position + visual.quat_xyzw]))[0]
            try:
                if visual.type == pybullet.GEOM_PLANE:
                    offset = offset @ self._plane_turn(visual)
                keys = {
                    **self._describe(visual),
                    "label": label,
                    "pose": links[visual.link + 1] @ offset,
                }
                self._put(name, keys, number, visual.link)
            except (_NotMirroredError, NotFoundError, BadModelError) as error:
                warn(f"no pass shows {name}: {error}")
                continue
            body.names.append(name)
            body.links.append(visual.link)
            body.offsets.append(offset)
        if any(self._has_lost_its_frame(visual, links[visual.link + 1]) for visual in visuals):
            warn(
                f"the capsules of {label}#{number} may be misplaced: PyBullet does not report "
                "where MJCF's fromto puts them. Use pos and quat there, or MuJoCo"
            )
        return body

    def _describe(self, visual: Visual) -> Json:
        first, second, _ = visual.dimensions
        # Like PyBullet's, a camera inside a shape sees out of it.
        keys = {**paint(visual.rgba), "double_sided": False}
        shapes = {
            pybullet.GEOM_BOX: ("box", visual.dimensions),
            pybullet.GEOM_SPHERE: ("sphere", [2 * first] * 3),
            pybullet.GEOM_CYLINDER: ("cylinder", (2 * second, 2 * second, first)),
            pybullet.GEOM_CAPSULE: ("capsule", (2 * second, 2 * second, first + 2 * second)),
            pybullet.GEOM_PLANE: ("plane", (_ENDLESS, _ENDLESS)),
        }
        if visual.type in shapes:
            keys["shape"], keys["size"] = shapes[visual.type]
            if min(keys["size"]) <= 0:
                raise _NotMirroredError("its size is 0")
            return keys
        if visual.type != pybullet.GEOM_MESH or not visual.file:
            raise _NotMirroredError(
                "PyBullet does not hand back height fields or meshes made of arrays"
            )
        path = os.fsdecode(visual.file)
        # White is also what PyBullet says when it was given no colour.
        if visual.texture >= 0 or (min(keys["color"]) == 1 and not path.lower().endswith(".stl")):
            keys["color"] = None
        # PyBullet ignores COLLADA's up axis.
        return {**keys, "model": path, "scale": visual.dimensions, "up_axis": "z"}

    def _plane_turn(self, visual: Visual) -> Floats:
        """Only a plane's collision shape tells its normal."""
        for shape in self._ask("getCollisionShapeData", visual.body, visual.link):
            if shape[2] == pybullet.GEOM_PLANE:
                return np.array(look_at((0, 0, 0), shape[3], None))
        raise _NotMirroredError(
            "PyBullet does not report the normal of a plane that is only visual"
        )

    def _has_lost_its_frame(self, visual: Visual, link_pose: Floats) -> bool:
        """Whether a capsule that is said to lie at its link's origin sticks out of the link."""
        if visual.type != pybullet.GEOM_CAPSULE or any(visual.position + visual.quat_xyzw[:3]):
            return False
        low, high = np.array(self._ask("getAABB", visual.body, visual.link))
        length, radius, _ = visual.dimensions
        ends = link_pose[:3, 3] + np.outer((-length / 2, length / 2), link_pose[:3, 2])
        collides = (high - low).min() > radius
        return bool(collides and ((ends < low) | (ends > high)).any())


def _link_poses(states: list[tuple[float, ...]]) -> Floats:
    """PyBullet places a link by its centre of mass, and its shapes from the link's own frame."""
    centre, inertial = map(_matrices, np.hsplit(np.reshape(states, (-1, 14)), 2))
    return centre @ np.linalg.inv(inertial)


def _matrices(rows: Floats) -> Floats:
    """(N, 4, 4) from rows of a position and a quaternion, x y z w."""
    quaternions = rows[:, 3:] / np.linalg.norm(rows[:, 3:], axis=1, keepdims=True)
    cross = np.cross(np.eye(3), quaternions[:, None, :3])
    matrices = np.tile(np.eye(4), (len(rows), 1, 1))
    matrices[:, :3, :3] += 2 * (quaternions[:, 3, None, None] * cross + cross @ cross)
    matrices[:, :3, 3] = rows[:, :3]
    return matrices


def _gl_matrix(key: str, value: ArrayLike) -> Floats:
    wanted = f"{key} must be 16 numbers, column by column, as PyBullet gives them"
    array = numbers(value, key, wanted)
    if array.shape != (16,):
        raise InvalidArgumentError(wanted)
    return array.astype(float).reshape(4, 4).T
