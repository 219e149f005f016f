"""A renderer that is used like `mujoco.Renderer`."""

from __future__ import annotations

from functools import partial
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from ..._errors import ClosedError, InvalidArgumentError, suggestion
from ..._session.client import Client
from .. import _servers
from .._bridge import warn
from .._private_world import PrivateWorld
from .buffers import Drawing
from .mirror import Mirror
from .scene import is_blank

_SEGMENT = int(mujoco.mjtRndFlag.mjRND_SEGMENT)
_FONT_SCALE = mujoco.mjtFontScale.mjFONTSCALE_150
_CHANNELS = {"rgb": (3,), "depth": (), "instance": (2,)}


class RendererClosedError(ClosedError, RuntimeError):
    """MuJoCo's renderer raises a RuntimeError."""


class MujocoRenderer:
    """Has the methods and results of `mujoco.Renderer`, and needs no OpenGL.

    Args:
        max_geom: The most geoms that `scene` holds.
        font_scale: No text is drawn, so another than MuJoCo's default gives a `BridgeWarning`.
        client: A session on the server that draws. Renderers that are given none share a server,
            which is launched for the first and stops with the last.
    """

    def __init__(
        self,
        model: Any,
        height: int = 240,
        width: int = 320,
        max_geom: int = 10000,
        font_scale: Any = _FONT_SCALE,
        *,
        client: Client | None = None,
    ) -> None:
        self._scene = mujoco.MjvScene(model, max_geom)
        for side, size in (("width", width), ("height", height)):
            most = getattr(model.vis.global_, f"off{side}")
            if size > most:
                raise InvalidArgumentError(
                    f"Image {side} {size} > framebuffer {side} {most}. Raise the model's "
                    f'<visual><global off{side}="{size}"/></visual>'
                )
        if font_scale != _FONT_SCALE:
            warn("Lenscast draws no text, so font_scale changes nothing")
        self._model, self._height, self._width = model, height, width
        self._option = mujoco.MjvOption()
        self._pass = "rgb"
        fill = partial(Mirror, model=model)
        self._world: PrivateWorld[Mirror] | None = PrivateWorld(_servers.find(client), fill)

    @property
    def model(self) -> Any:
        return self._model

    @property
    def scene(self) -> Any:
        """The `MjvScene` that `render` draws. Its flags may be set, and geoms added to it."""
        return self._scene

    @property
    def height(self) -> int:
        return self._height

    @property
    def width(self) -> int:
        return self._width

    def enable_depth_rendering(self) -> None:
        self._pass = "depth"

    def disable_depth_rendering(self) -> None:
        if self._pass == "depth":
            self._pass = "rgb"

    def enable_segmentation_rendering(self) -> None:
        self._pass = "instance"

    def disable_segmentation_rendering(self) -> None:
        if self._pass == "instance":
            self._pass = "rgb"

    def update_scene(self, data: Any, camera: Any = -1, scene_option: Any = None) -> None:
        """Fill `scene`. `camera` is a name, an id, -1 for the free camera, or an `MjvCamera`."""
        if not isinstance(camera, mujoco.MjvCamera):
            camera = self._camera(camera)
        option, everything = scene_option or self._option, mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(self._model, data, option, None, camera, everything, self._scene)

    def render(self, *, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Draw `scene`, into `out` if that is given.

        Returns:
            Colours, (height, width, 3). Or metres of depth, (height, width), with the far plane's
            where there is nothing. Or each pixel's object id and `mjtObj`, (height, width, 2),
            with -1 for nothing.
        """
        if self._world is None:
            raise RendererClosedError("render cannot be called after close.")
        shape = (self._height, self._width, *_CHANNELS[self._pass])
        if out is not None and out.shape != shape:
            raise InvalidArgumentError(f"Expected `out.shape == {shape}`, not {out.shape}")
        if is_blank(self._scene):
            far = np.float32(self._scene.camera[0].frustum_far)
            nothing = {"rgb": np.uint8(0), "depth": far, "instance": np.int32(-1)}
            image = np.full(shape, nothing[self._pass])
        else:
            image = self._draw(self._world.mirror())
        if out is None:
            return image
        np.copyto(out, image, casting="unsafe")
        return out

    def close(self) -> None:
        """Free the renderer's world on the server."""
        self._world = None

    def __enter__(self) -> MujocoRenderer:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _camera(self, wanted: str | int) -> Any:
        model, camera = self._model, mujoco.MjvCamera()
        index = wanted
        if isinstance(index, str):
            index = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, index)
            if index < 0:
                hint = suggestion(str(wanted), [model.camera(n).name for n in range(model.ncam)])
                raise InvalidArgumentError(f'The camera "{wanted}" does not exist{hint or "."}')
        if not -1 <= index < model.ncam:
            raise InvalidArgumentError(f"The camera id {index} is out of range [-1, {model.ncam}).")
        if index < 0:
            mujoco.mjv_defaultFreeCamera(model, camera)
        else:
            camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, index
        return camera

    def _draw(self, mirror: Mirror) -> NDArray[Any]:
        scene, size = self._scene, (self._width, self._height)
        if self._pass == "rgb":
            return Drawing(mirror, scene, *size).read(["rgb"])["rgb"]
        flags = scene.flags.copy()
        scene.flags[_SEGMENT] = True  # So that, as in MuJoCo's, glass has depth too.
        try:
            image = mirror.capture(scene, *size, [self._pass])[self._pass]
        finally:
            scene.flags[:] = flags
        if self._pass == "instance":
            return mirror.segmentation(image)
        return np.where(image > 0, image, np.float32(scene.camera[0].frustum_far))
