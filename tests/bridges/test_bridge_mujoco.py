"""The MuJoCo bridge, held against MuJoCo's own renderer."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from lenscast import bridges
from support import FLAT_LIGHT, raises

with pytest.MonkeyPatch.context() as patch:
    patch.setenv("MUJOCO_GL", "egl")
    mujoco = pytest.importorskip("mujoco")
pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("error::lenscast.bridges.BridgeWarning")]

WIDTH, HEIGHT = 160, 120
# No multisampling, round shapes as fine as Lenscast's, and surfaces in exactly their own colour.
SETTINGS = """<statistic extent="2"/><visual><map zfar="20"/>
  <quality offsamples="0" shadowsize="0" numslices="64" numstacks="32" numquads="1"/>
  <headlight ambient="1 1 1" diffuse="0 0 0" specular="0 0 0"/></visual>"""
WEDGE = 'vertex="0 0 0  .5 0 0  0 .3 0  .1 .1 .4" face="0 2 1  0 1 3  0 3 2  1 2 3"'
HAS_PROJECTIONS = hasattr(mujoco, "mjtProjection")
PARALLEL = 'projection="orthographic"' if HAS_PROJECTIONS else 'orthographic="true"'
ZOO = f"""
<asset><mesh name="wedge" {WEDGE} scale="1 1.5 1"/>
  <hfield name="hills" nrow="3" ncol="4" size=".5 .4 .3 .1" elevation="0 3 1 0 2 9 0 4 1 0 5 2"/>
</asset>
<worldbody>
  <geom name="floor" type="plane" size="0 0 1"/>
  <geom type="plane" size=".3 .2 1" pos="-1 1 .5" euler="70 0 20" contype="0" conaffinity="0"/>
  <geom type="hfield" hfield="hills" pos=".9 .8 .2" euler="0 0 25"/>
  <geom name="hidden" size=".3" pos="0 -1 1" group="3" contype="0" conaffinity="0"/>
  <geom size=".3" pos="0 -1 1" rgba="1 1 1 0" contype="0" conaffinity="0"/>
  <body name="ball" pos="-.9 0 .6"><freejoint/><geom name="skin" size=".2"/>
    <site size=".05 .05 .3" type="box"/></body>
  <body pos="-.3 0 .6" euler="20 30 0"><freejoint/><geom type="ellipsoid" size=".1 .2 .3"/></body>
  <body name="tool" pos=".3 0 .6" euler="0 40 10"><freejoint/>
    <geom type="capsule" fromto="0 0 0 .1 .1 .3" size=".07"/>
    <geom type="cylinder" size=".15 .05" pos="0 0 -.1"/></body>
  <body name="wedge" pos="-.2 .6 .5" euler="10 0 40"><freejoint/>
    <geom type="mesh" mesh="wedge"/></body>
  <body name="head" pos="1 -.9 .8"><joint axis="0 0 1" springref="25" stiffness="300"/>
    <geom type="box" size=".1 .15 .2"/><camera name="eye" xyaxes="1 1 0 -.3 .3 1" fovy="70"/></body>
  <camera name="front" pos=".3 -2.4 1.5" xyaxes="1 .1 0 0 .5 1"/>
  <camera name="chase" mode="targetbody" target="wedge" pos="-1.5 -1.5 2"/>
  <camera name="sensor" pos="0 -2.4 1.5" xyaxes="1 0 0 0 .5 1" resolution="320 240"
    sensorsize=".004 .003" focal=".0036 .004" principal=".0003 -.0002"/>
  <camera name="plan" pos="0 -2 3" xyaxes="1 0 0 0 1 .7" fovy="2.5" {PARALLEL}/>
</worldbody>"""


def load(xml):
    model = mujoco.MjModel.from_xml_string(f"<mujoco>{SETTINGS}{xml}</mujoco>")
    return model, mujoco.MjData(model)


def render(model, data, cameras):
    """For each camera, MuJoCo's picture, depth buffer and geom ids."""
    with mujoco.Renderer(model, HEIGHT, WIDTH) as renderer:
        for camera in cameras:
            renderer.update_scene(data, camera)
            renderer.disable_segmentation_rendering()
            rgb = renderer.render()
            renderer.enable_depth_rendering()
            depth = renderer.render()
            renderer.enable_segmentation_rendering()
            ids, types = renderer.render().transpose(2, 0, 1)
            yield rgb, depth, np.where(types == int(mujoco.mjtObj.mjOBJ_GEOM), ids, -1)


def assert_same_labels(bridge, model, data, names):
    frames = bridge.step([bridge.camera(name, WIDTH, HEIGHT) for name in names])
    for name, frame, (_, depth, geoms) in zip(names, frames, list(render(model, data, names))):
        same = bridge.geoms(frame["instance"]) == geoms
        assert np.count_nonzero(~same) <= 4, name
        assert len(np.unique(geoms)) >= 7, name
        error = np.abs(frame["depth"] / depth - 1)[same & (geoms >= 0)]
        if name != "plan" or HAS_PROJECTIONS:  # Old ones get this depth wrong.
            assert np.percentile(error, 90) < 2e-4 and error.max() < 0.01, name
        assert frame.time == data.time


def test_depth_and_segmentation_are_mujocos_as_the_simulation_runs(world):
    model, data = load(ZOO)
    bridge = bridges.MujocoBridge(world, model, data)
    assert_same_labels(bridge, model, data, ["front", "eye", "sensor", "plan"])
    before = data.geom_xpos.copy(), data.cam_xmat.copy()
    mujoco.mj_step(model, data, 250)
    assert np.abs(data.geom_xpos - before[0]).max() > 0.3
    assert np.abs(data.cam_xmat - before[1])[model.camera("eye").id].max() > 0.1
    assert_same_labels(bridge, model, data, ["front", "eye", "chase"])


def test_changes_to_the_model_show_in_the_next_step(world):
    model, data = load(ZOO)
    bridge = bridges.MujocoBridge(world, model, data, lights=False)
    world.configure(lights=FLAT_LIGHT)
    ids = {name: each.id for name, each in world.objects().items()}
    model.geom("skin").size[0], model.geom("skin").rgba = 0.35, (1, 0, 0, 1)
    frame = bridge.step(bridge.camera("front", 64))
    assert np.unique(frame["rgb"][frame.mask("skin")], axis=0).tolist() == [[255, 0, 0]]
    assert frame.ids == ids
    model.hfield_data[:] = model.hfield_data[::-1].copy()
    mujoco.mj_resetData(model, data)
    assert_same_labels(bridge, model, data, ["front"])


def test_ids_lead_back_to_geoms_and_bodies_and_labels_name_the_bodies(world):
    model, data = load(ZOO)
    world.spawn("own", shape="box", size=[0.3] * 3, position=(0.5, -0.8, 0.15))
    bridge = bridges.MujocoBridge(world, model, data, groups=[0], site_groups=[0], prefix="a/")
    assert (bridge.camera("front").width, bridge.camera("sensor").height) == (640, 240)
    frame = bridge.step("a/sensor", ["instance", "semantic"])
    geoms, bodies = bridge.geoms(frame["instance"]), bridge.bodies(frame["instance"])
    assert np.array_equal(geoms == model.geom("skin").id, frame.mask("a/skin"))
    assert frame.mask("own").any() and (bodies[frame.mask("own")] == -1).all()
    assert set(bodies[frame.mask("a/site#0")]) == {model.body("ball").id}
    assert np.array_equal(model.geom_bodyid[geoms][geoms >= 0], bodies[geoms >= 0])
    for label, body in (("tool", model.body("tool").id), ("world", 0), ("body#2", 2)):
        assert (bodies == body).any()
        assert np.array_equal(frame["semantic"] == frame.labels.index(label) + 1, bodies == body)
    assert "a/hidden" not in frame.ids
    assert bridge.step() == []
    bridge.close()
    assert (list(world.objects()), world.cameras()) == (["own"], {})
    with raises("closed"):
        bridge.step()


@pytest.mark.skipif(not hasattr(mujoco.MjModel, "cam_distortion"), reason="MuJoCo is too old")
@pytest.mark.parametrize("projection", ["perspective", "fisheye"])
def test_distortion_is_opencvs(world, projection):
    model, data = load(f"""<worldbody><geom name="dot" size=".03" pos=".7 -.4 -2"/>
      <camera projection="{projection}" distortion=".2 .05 .01 .02" resolution="160 120"
        sensorsize=".004 .003" focalpixel="150 140" principalpixel="4 -3"/></worldbody>""")
    frame = bridges.MujocoBridge(world, model, data).step("camera#0", ["instance"])
    K = np.array([[150, 0, 79.5 - 4], [0, 140, 59.5 + 3], [0, 0, 1]])
    project = (cv2.fisheye if projection == "fisheye" else cv2).projectPoints
    point, zero, terms = np.array([[[0.7, 0.4, 2]]]), np.zeros(3), np.array([0.2, 0.05, 0.01, 0.02])
    expected = project(point, zero, zero, K, terms)[0].ravel()
    assert np.argwhere(frame.mask("dot")).mean(axis=0)[::-1] == pytest.approx(expected, abs=0.3)


def test_bad_input_leaves_the_world_as_it_was(world):
    model, data = load(ZOO)
    world.spawn("skin", shape="box")
    for arguments, keys, cause in (
        ((data, model), {}, "MjModel"),
        ((model, load("")[1]), {}, "another model"),
        ((model, data), {"groups": [7]}, "groups"),
        ((model, data), {"site_groups": 1}, "site_groups"),
    ):
        with raises("invalid_argument", cause):
            bridges.MujocoBridge(world, *arguments, **keys)
    with raises("name_taken", "skin"):
        bridges.MujocoBridge(world, model, data)
    assert list(world.objects()) == ["skin"]
    bridge = bridges.MujocoBridge(world, model, data, prefix="sim/")
    with raises("not_found", "'front'"):
        bridge.camera("frnot")
    with raises("invalid_argument", "instance"):
        bridge.geoms(np.zeros(3))
    assert bridges.MujocoBridge(world, *load("")).step() == []


def test_without_the_simulator_the_import_says_what_to_install():
    code = "import sys; sys.modules['mujoco'] = None; from lenscast.bridges import MujocoBridge"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install mujoco" in result.stderr.splitlines()[-1]
