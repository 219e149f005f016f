"""Programs that draw with MuJoCo. Each needs its own process, since a replacement is for good.

`python mujoco_users.py PROGRAM WHEN OUT [PORT]` saves the program's arrays. Lenscast is put in
`before` or `after` its libraries are imported, or `never`.
"""

import importlib
import os
import sys
import warnings
from pathlib import Path

import numpy as np

import lenscast

WORKBENCH = str(Path(__file__).parents[2] / "examples" / "workbench.xml")
LIBRARIES = ("mujoco", "gymnasium.envs.mujoco.mujoco_rendering", "dm_control.suite")


def environments():
    import gymnasium
    from dm_control import suite

    env = gymnasium.make("Hopper-v5", render_mode="rgbd_tuple", width=96, height=80)
    env.reset(seed=0)
    env.render()
    for _ in range(5):
        env.step(np.ones(3))
    images = dict(zip(("hopper/rgb", "hopper/buffer"), env.render()))
    for name, task in (("cartpole", "swingup"), ("cheetah", "run")):
        env = suite.load(name, task, {"random": 0})
        env.reset()
        env.physics.model.vis.quality.shadowsize = 1024
        images[f"{name}/rgb"] = env.physics.render(80, 96, 0)
        images[f"{name}/depth"] = env.physics.render(80, 96, 0, depth=True)
        images[f"{name}/mask"] = env.physics.render(80, 96, 0, segmentation=True)
    return images


def viewports():
    """The `mjr_` functions themselves, with views that overlap."""
    import mujoco

    model = mujoco.MjModel.from_xml_path(WORKBENCH)
    model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
    data, scene, camera = mujoco.MjData(model), mujoco.MjvScene(model, 100), mujoco.MjvCamera()
    mujoco.mj_forward(model, data)
    opengl = mujoco.GLContext(96, 80)
    opengl.make_current()
    context = mujoco.MjrContext(model, 100)
    mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
    camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
    for index, box in ((0, (0, 0, 96, 80)), (1, (50, 10, 40, 30)), (0, (8, 30, 60, 40))):
        camera.fixedcamid = index
        mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, camera, 7, scene)
        scene.flags[mujoco.mjtRndFlag.mjRND_SEGMENT] = box[0] == 8
        mujoco.mjr_render(viewport=mujoco.MjrRect(*box), scn=scene, con=context)
    rgb, depth = np.empty((70, 90, 3), np.uint8), np.empty((70, 90), np.float32)
    context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
    mujoco.mjr_readPixels(rgb, depth, mujoco.MjrRect(4, 6, 90, 70), context)
    with warnings.catch_warnings(record=True) as caught:
        mujoco.mjr_overlay(0, 0, mujoco.mjr_maxViewport(context), "text", "", context)
    context.free()
    with mujoco.Renderer(model, 60, 80) as renderer:
        renderer.update_scene(data, "front")
        renderer.enable_depth_rendering()
        metres = renderer.render()
    said = [str(warning.message) for warning in caught]
    return {"views/rgb": rgb, "views/reversed": depth, "views/depth": metres, "warnings": said}


def everything():
    return {**viewports(), **environments()}


def hopper():
    import gymnasium

    return gymnasium.make("Hopper-v5", render_mode="rgb_array", width=32, height=24)


def vectors():
    import gymnasium

    alone = hopper()
    alone.reset(seed=1)
    images = {"alone": alone.render()}
    for method in ("fork", "spawn"):
        # A forked child is handed an environment that has drawn already.
        second = (lambda: alone) if method == "fork" else hopper
        envs = gymnasium.vector.AsyncVectorEnv([hopper, second], context=method)
        envs.reset(seed=[1, 1])
        images[method] = np.array(envs.render())
        images[f"{method}/servers"] = servers_below(os.getpid())
        envs.close()
    images["afterwards"] = alone.render()
    return images


def servers_below(pid):
    found = []
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, children.read_text().split()):
            is_server = Path(f"/proc/{child}/comm").read_text().strip() == "lenscast-server"
            found += [child] if is_server else servers_below(child)
    return found


def main(program, when, out, port=None):
    if when == "after":
        for name in LIBRARIES:
            importlib.import_module(name)
    if when != "never":
        from lenscast.bridges import replace_mujoco_renderer

        client = port and lenscast.connect(port=port, token="secret" * 4, shared_memory=False)
        replace_mujoco_renderer(client)
    arrays = globals()[program]()
    maps = Path("/proc/self/maps").read_text()
    np.savez(out, **arrays, driver="libEGL" in maps or "libOSMesa" in maps)


if __name__ == "__main__":
    main(*sys.argv[1:])
