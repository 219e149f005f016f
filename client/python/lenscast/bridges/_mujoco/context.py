"""`MjrContext` and the `mjr_` functions, drawing off screen through Lenscast.

Windows, and contexts that were made before the replacement, are left to MuJoCo.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from ..._errors import ClosedError, InvalidArgumentError
from .. import _servers
from .._bridge import warn
from .._private_world import PrivateWorld
from .buffers import Drawing
from .mirror import Mirror
from .scene import is_blank

NativeContext: Any = mujoco.MjrContext
_WINDOW, _OFFSCREEN = (
    int(getattr(mujoco.mjtFramebuffer, f"mjFB_{n}")) for n in ("WINDOW", "OFFSCREEN")
)
_ZERO_NEAR = int(mujoco.mjtDepthMap.mjDEPTH_ZERONEAR)
_GL_RGB = 0x1907


class _Box(NamedTuple):
    left: int
    bottom: int
    right: int
    top: int

    @classmethod
    def of(cls, rect: Any) -> _Box:
        left, bottom = rect.left, rect.bottom
        return cls(left, bottom, left + max(rect.width, 0), bottom + max(rect.height, 0))

    @property
    def shape(self) -> tuple[int, int]:
        return self.top - self.bottom, self.right - self.left

    def overlap(self, other: _Box) -> _Box | None:
        box = _Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))
        return box if min(box.shape) > 0 else None

    def within(self, outer: _Box) -> tuple[slice, slice]:
        rows = slice(self.bottom - outer.bottom, self.top - outer.bottom)
        return rows, slice(self.left - outer.left, self.right - outer.left)


class Context(NativeContext):  # type: ignore[misc]
    """Has the fields of an `MjrContext`, and no OpenGL resources."""

    def __init__(self, model: Any = None, fontscale: int = 0) -> None:
        super().__init__()
        self._model = model
        self._world: PrivateWorld[Mirror] | None = None
        self._window: Any = None
        self._drawn: dict[_Box, Drawing] = {}  # From the first to the last.
        self.fontScale, self.readPixelFormat = int(fontscale), _GL_RGB
        self.windowAvailable = _window_is_current()
        self.currentBuffer = _WINDOW if self.windowAvailable else _OFFSCREEN
        if model is not None:
            self.offWidth, self.offHeight = model.vis.global_.offwidth, model.vis.global_.offheight
            self.offSamples = model.vis.quality.offsamples
            self._has_sky = bool((model.tex_type == int(mujoco.mjtTexture.mjTEXTURE_SKYBOX)).any())

    def free(self) -> None:
        self._model = self._world = self._window = None
        self._drawn.clear()

    def for_window(self) -> Any:
        self._window = self._window or NativeContext(self._model, self.fontScale)
        return self._window

    def render(self, viewport: Any, scn: Any) -> None:
        if self._model is None:
            raise ClosedError("this MjrContext has been freed, or was made without a model")
        box = _Box.of(viewport)
        self._drawn = {old: d for old, d in self._drawn.items() if old.overlap(box) != old}
        if not min(box.shape) or is_blank(scn):
            return
        for drawing in self._drawn.values():
            if not drawing.was_read:
                drawing.read(("rgb", "depth"))
            drawing.detach()
        self._world = self._world or PrivateWorld(
            _servers.find(), partial(Mirror, model=self._model)
        )
        self._drawn[box] = Drawing(self._world.mirror(), scn, *box.shape[::-1], self._has_sky)

    def read_pixels(self, rgb: Any, depth: Any, viewport: Any) -> None:
        if rgb is not None and self.readPixelFormat != _GL_RGB:
            raise InvalidArgumentError("Lenscast reads pixels only as GL_RGB")
        box, images = _Box.of(viewport), {}
        if rgb is not None:
            images["rgb"] = _as_image("rgb", rgb, np.uint8, (*box.shape, 3))
        if depth is not None:
            images["depth"] = _as_image("depth", depth, np.float32, box.shape)
        seen = []
        for drawn, drawing in reversed(self._drawn.items()):
            if part := drawn.overlap(box):
                seen.append((drawn, part, drawing.read(images)))
                if part == box:
                    break
        else:
            for image in images.values():
                image.fill(0)
        for drawn, part, buffers in reversed(seen):
            for name, image in images.items():
                image[part.within(box)] = buffers[name][::-1][part.within(drawn)]
        if depth is not None and self.readDepthMap == _ZERO_NEAR:
            np.subtract(1, images["depth"], out=images["depth"])

    def reload(self, kind: str, index: int) -> None:
        count = getattr(self._model, "ntex" if kind == "texture" else f"n{kind}")
        if not 0 <= index < count:
            raise mujoco.FatalError(f"Invalid {kind} index {index}")
        if self._world:
            self._world.mirror().reload(kind, index)
        if self._window:
            name = "mjr_upload" + {"hfield": "HField"}.get(kind, kind.title())
            NATIVE[name](self._model, self._window, index)


def _window_is_current() -> bool:
    glfw = sys.modules.get("glfw")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It complains if it was never initialised.
        return bool(glfw and glfw.get_current_context())


def _as_image(name: str, array: Any, kind: type, shape: tuple[int, ...]) -> NDArray[Any]:
    size = int(np.prod(shape))
    if not (isinstance(array, np.ndarray) and array.dtype == kind and array.flags.c_contiguous):
        raise InvalidArgumentError(f"{name} must be a contiguous array of {kind.__name__}")
    if array.size < size:
        raise InvalidArgumentError(f"{name} holds {array.size} values, and the viewport {size}")
    return array.reshape(-1)[:size].reshape(shape)


# The parameters have MuJoCo's names, since callers give them by keyword.


def _set_buffer(framebuffer: int, con: Context) -> None:
    con.currentBuffer = _WINDOW if framebuffer == _WINDOW and con.windowAvailable else _OFFSCREEN


def _resize_offscreen(width: int, height: int, con: Context) -> None:
    con.offWidth, con.offHeight = width, height


def _change_font(fontscale: int, con: Context) -> None:
    con.fontScale = int(fontscale)


def _left_out(name: str) -> Callable[..., None]:
    return lambda *arguments, **keys: warn(f"Lenscast draws no text or figures, so not {name}'s")


def _refused(name: str) -> Callable[..., None]:
    def refuse(*arguments: Any, **keys: Any) -> None:
        raise InvalidArgumentError(f"{name} needs OpenGL, which replace_mujoco_renderer took away")

    return refuse


_IN_ANY_BUFFER: dict[str, Callable[..., Any]] = {
    "mjr_setBuffer": _set_buffer,
    "mjr_resizeOffscreen": _resize_offscreen,
    "mjr_uploadTexture": lambda m, con, texid: con.reload("texture", texid),
    "mjr_uploadMesh": lambda m, con, meshid: con.reload("mesh", meshid),
    "mjr_uploadHField": lambda m, con, hfieldid: con.reload("hfield", hfieldid),
}
_OFF_SCREEN: dict[str, Callable[..., Any]] = {
    "mjr_render": lambda viewport, scn, con: con.render(viewport, scn),
    "mjr_readPixels": lambda rgb, depth, viewport, con: con.read_pixels(rgb, depth, viewport),
    "mjr_maxViewport": lambda con: mujoco.MjrRect(0, 0, con.offWidth, con.offHeight),
    "mjr_changeFont": _change_font,
    "mjr_restoreBuffer": lambda con: None,  # Nothing else is ever bound.
    "mjr_finish": lambda: None,  # Reading waits for the picture.
    "mjr_getError": lambda: 0,  # Errors are raised.
    **{
        f"mjr_{n}": _left_out(f"mjr_{n}")
        for n in ("text", "overlay", "label", "figure", "rectangle")
    },
    **{
        f"mjr_{n}": _refused(f"mjr_{n}")
        for n in ("drawPixels", "blitBuffer", "addAux", "setAux", "blitAux")
    },
}
NATIVE = {name: getattr(mujoco, name) for name in (*_IN_ANY_BUFFER, *_OFF_SCREEN)}


def stand_in(name: str) -> Callable[..., Any]:
    """The function that takes the place of one of `NATIVE`."""
    own, native = {**_IN_ANY_BUFFER, **_OFF_SCREEN}[name], NATIVE[name]

    def call(*arguments: Any, **keys: Any) -> Any:
        con = next((a for a in (*arguments, *keys.values()) if isinstance(a, NativeContext)), None)
        if con is None:
            return (native if _window_is_current() else own)(*arguments, **keys)
        if not isinstance(con, Context):
            return native(*arguments, **keys)
        if con.currentBuffer == _OFFSCREEN or name in _IN_ANY_BUFFER:
            return own(*arguments, **keys)
        window = con.for_window()
        keys = {key: window if value is con else value for key, value in keys.items()}
        return native(*(window if value is con else value for value in arguments), **keys)

    call.__name__, call.__doc__ = name, native.__doc__
    return call
