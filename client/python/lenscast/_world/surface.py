"""Mirrors, portals and monitors. docs/surfaces.md explains their keys."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .._frame.truth import SurfaceView, read_view
from .._json import Json
from .captures import CameraLike, Captures, Quality, camera_param, without_none

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..keys import SurfaceKeys


class _World(Protocol):
    _captures: Captures

    def _call(self, method: str, **params: object) -> Json: ...
    def update(self, objects: Mapping[str, Any], /) -> int: ...


class Surface:
    """A handle on the surface of one name. Made by `World.surface` and `World.surfaces`.

    It holds nothing else, so each call is about the world as it is then. An edit returns the
    world's new revision.
    """

    def __init__(self, world: _World, name: str) -> None:
        self.name = name
        self._world = world

    def settings(self) -> Json:
        """Its keys, and whether it is `linked` to the target or camera that it needs."""
        (listed,) = self._call("surface.list")["surfaces"]
        return {**listed["settings"], "linked": listed["linked"]}

    def update(self, **keys: Unpack[SurfaceKeys]) -> int:
        """Change the keys that are given. None restores a key's default."""
        return self._world.update({self.name: {"surface": keys}})

    def activate(self) -> int:
        """Make a horror mirror or portal show its stand-in and its delay."""
        return self.update(active=True)

    def deactivate(self) -> int:
        """Make it truthful again, with the `show_only` that it had."""
        return self.update(active=False)

    def shutdown(self) -> int:
        """Show its own material until `initialise`."""
        return self.update(running=False)

    def initialise(self) -> str:
        """Start it again.

        Returns:
            `success`, or why not: `invalid_surface_mesh`, `budget_exceeded`,
            `no_render_target_pool` or `manager_unavailable`.
        """
        return str(self._call("surface.initialise")["status"])

    def capture_now(self) -> int:
        """Have adaptive streams draw it afresh in their next frame, whatever its interval."""
        return int(self._call("surface.capture_now")["revision"])

    def view(self, camera: CameraLike | None = None) -> SurfaceView:
        """Its score and tier for a camera, or else in this client's adaptive streams."""
        params = {} if camera is None else {"camera": camera_param(camera)}
        return read_view(self._call("surface.view", **params))

    def picture(
        self, camera: CameraLike | None = None, *, quality: Quality | None = None
    ) -> NDArray[np.uint8]:
        """What it shows, over the camera's whole image. A monitor needs no camera."""
        params = without_none(passes=["rgb"], surface=self.name, quality=quality)
        frames = self._world._captures.one([] if camera is None else [camera], params, None)
        assert isinstance(frames, list)
        return frames[0]["rgb"]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Surface) and (self._world, self.name) == (other._world, other.name)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"<Surface {self.name!r}>"

    def _call(self, method: str, **params: object) -> Json:
        return self._world._call(method, name=self.name, **params)
