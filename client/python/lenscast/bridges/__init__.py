"""Mirrors of running simulations. The physics stays in the simulator; Lenscast is its cameras.

bridge = lenscast.bridges.MujocoBridge(world, model, data)
mujoco.mj_step(model, data)
frame = bridge.step("wrist")
"""

import importlib
from typing import TYPE_CHECKING

from ._bridge import BridgeWarning

__all__ = [
    "BridgeWarning",
    "MujocoBatch",
    "MujocoBridge",
    "MujocoRenderer",
    "PybulletBridge",
    "PybulletRenderer",
    "replace_mujoco_renderer",
]
_MODULES = {
    "MujocoBatch": "_mujoco.batch",
    "MujocoBridge": "_mujoco.bridge",
    "MujocoRenderer": "_mujoco.renderer",
    "replace_mujoco_renderer": "_mujoco.replace",
    "PybulletBridge": "_pybullet",
    "PybulletRenderer": "_pybullet_renderer",
}

if TYPE_CHECKING:
    from ._mujoco.batch import MujocoBatch
    from ._mujoco.bridge import MujocoBridge
    from ._mujoco.renderer import MujocoRenderer
    from ._mujoco.replace import replace_mujoco_renderer
    from ._pybullet import PybulletBridge
    from ._pybullet_renderer import PybulletRenderer
else:

    def __getattr__(name):  # Each bridge needs only its own simulator.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        simulator = "mujoco" if "mujoco" in _MODULES[name] else "pybullet"
        try:
            return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)
        except ModuleNotFoundError as error:
            if error.name != simulator:
                raise
            advice = f"{name} needs its simulator: pip install {simulator}"
            raise ModuleNotFoundError(advice, name=simulator) from None
