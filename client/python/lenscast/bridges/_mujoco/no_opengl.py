"""Stand-ins for the OpenGL contexts that libraries make before they call MuJoCo's renderer."""

from __future__ import annotations

import importlib
import importlib.util
import sys
import warnings
from contextlib import nullcontext
from types import ModuleType
from typing import Any

# Importing any of these would load a driver.
_CLASSES = {
    "mujoco.egl": "GLContext",
    "mujoco.glfw": "GLContext",
    "mujoco.osmesa": "GLContext",
    "dm_control._render.pyopengl.egl_renderer": "EGLContext",
    "dm_control._render.pyopengl.osmesa_renderer": "OSMesaContext",
    "robosuite.renderers.context.egl_context": "EGLGLContext",
    "robosuite.renderers.context.glfw_context": "GLFWGLContext",
    "robosuite.renderers.context.osmesa_context": "OSMesaGLContext",
}


class NoContext:
    def __init__(self, *size: Any, **keys: Any) -> None:
        pass

    def make_current(self) -> None:
        pass

    def as_current(self) -> nullcontext[None]:
        return nullcontext()

    def free(self) -> None:
        pass


def install() -> None:
    """Each library may have been imported already, or not yet."""
    for name, kind in _CLASSES.items():
        setattr(sys.modules.setdefault(name, ModuleType(name)), kind, NoContext)
    importlib.import_module("mujoco")
    for name, module in list(sys.modules.items()):
        if name == "mujoco" or (name.startswith("mujoco.") and name.endswith(".gl_context")):
            vars(module)["GLContext"] = NoContext
    if importlib.util.find_spec("dm_control"):
        _install_in_dm_control()


def _install_in_dm_control() -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It looks for a display.
        render: Any = importlib.import_module("dm_control._render")
    base: Any = importlib.import_module("dm_control._render.base").ContextBase
    executor = importlib.import_module("dm_control._render.executor").PassthroughRenderExecutor

    class Renderer(base):  # type: ignore[misc]
        def __init__(self, max_width: int, max_height: int) -> None:
            super().__init__(max_width, max_height, executor)

        def _platform_init(self, *size: int) -> None:
            pass

        _platform_make_current = _platform_free = _platform_init

    render.Renderer = Renderer
