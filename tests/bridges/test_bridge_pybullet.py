"""The PyBullet bridge, held against PyBullet's own renderer and ray casts."""

import numpy as np
import pytest

from lenscast import Camera, bridges
from support import FLAT_LIGHT, raises

pb = pytest.importorskip("pybullet")
bullet_client = pytest.importorskip("pybullet_utils.bullet_client")
DATA = pytest.importorskip("pybullet_data").getDataPath()
pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("error::lenscast.bridges.BridgeWarning")]

WIDTH, HEIGHT, NEAR, FAR = 160, 120, 0.1, 20
VIEW = pb.computeViewMatrix((1.2, -2.2, 1.6), (0, 0, 0.3), (0, 0, 1))
LENS = pb.computeProjectionMatrix(-0.06, 0.05, -0.04, 0.045, NEAR, FAR)  # Off centre.
OFF_CENTRE = '<origin xyz=".1 -.05 .15" rpy=".3 .2 .5"/>'
INERTIA = '<mass value="1"/><inertia ixx=".1" iyy=".1" izz=".1" ixy="0" ixz="0" iyz="0"/>'
CRANE = f"""<robot name="crane">
  <link name="foot"><inertial>{OFF_CENTRE}{INERTIA}</inertial>
    <visual><origin xyz="0 0 .1" rpy="0 0 .4"/><geometry><box size=".5 .3 .2"/></geometry></visual>
    <visual><origin xyz="0 0 .5"/><geometry><box size=".1 .1 .6"/></geometry></visual></link>
  <link name="jib"><inertial>{OFF_CENTRE}{INERTIA}</inertial>
    <visual><origin xyz=".1 0 0" rpy=".2 0 0"/>
      <geometry><mesh filename="wedge.obj" scale="1.2 .5 .8"/></geometry></visual></link>
  <link name="hook"><inertial>{INERTIA}</inertial>
    <visual><geometry><mesh filename="wedge.dae"/></geometry></visual></link>
  <joint name="slew" type="continuous"><parent link="foot"/><child link="jib"/>
    <origin xyz="0 0 .8"/><axis xyz="0 .6 .8"/></joint>
  <joint name="hang" type="fixed"><parent link="jib"/><child link="hook"/>
    <origin xyz="-.5 0 0"/></joint></robot>"""
WEDGE = "v 0 0 0\nv .5 0 0\nv 0 .5 0\nv 0 0 .5\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
COLLADA = """<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit meter="0.01"/><up_axis>Y_UP</up_axis></asset><library_geometries>
<geometry id="g"><mesh>
<source id="p"><float_array id="a" count="12">0 0 0 30 0 0 0 20 0 0 0 40</float_array>
<technique_common><accessor source="#a" count="4" stride="3"><param name="X" type="float"/>
<param name="Y" type="float"/><param name="Z" type="float"/></accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices><triangles count="4">
<input semantic="VERTEX" source="#v" offset="0"/><p>0 2 1 0 1 3 0 3 2 1 2 3</p></triangles></mesh>
</geometry></library_geometries><library_visual_scenes><visual_scene id="s"><node id="n">
<instance_geometry url="#g"/></node></visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


@pytest.fixture
def sim():
    simulation = bullet_client.BulletClient(pb.DIRECT)
    simulation.setGravity(0, 0, -9.8)
    yield simulation
    simulation.disconnect()


def add(sim, kind, position=(0, 0, 0), mass=0, inertial=(0, 0, 0), **keys):
    """A body with a collision shape alone, which PyBullet then also draws."""
    shape = sim.createCollisionShape(kind, **keys)
    turn = (0.3, 0.1, 0.2, 0.86**0.5)
    return sim.createMultiBody(mass, shape, -1, position, turn, inertial)


def assert_as_rendered(bridge, sim, least):
    camera = bridge.camera(WIDTH, HEIGHT, VIEW, LENS)
    # PyBullet's software renderer samples each pixel at its lower left corner.
    K = camera.K + np.array([[0, 0, 0.5], [0, 0, -0.5], [0, 0, 0]])
    frame = bridge.step(Camera(**{**camera.to_dict(), "K": K}))
    flags = pb.ER_SEGMENTATION_MASK_OBJECT_AND_LINKINDEX
    images = sim.getCameraImage(WIDTH, HEIGHT, VIEW, LENS, flags=flags)
    buffer, theirs = np.reshape(images[3:], (2, HEIGHT, WIDTH))
    ours = bridge.bodies(frame["instance"]) + ((bridge.links(frame["instance"]) + 1) << 24)
    assert len(np.unique(theirs)) >= least
    assert np.count_nonzero(ours != theirs) <= 4
    depth = NEAR / (1 - buffer * (1 - NEAR / FAR))
    assert np.abs(frame["depth"] / depth - 1)[(ours == theirs) & (ours >= 0)].max() < 2e-3
    return frame


def test_links_and_meshes_are_where_pybullet_draws_them_as_it_runs(world, sim, tmp_path):
    for name, text in (("crane.urdf", CRANE), ("wedge.obj", WEDGE), ("wedge.dae", COLLADA)):
        (tmp_path / name).write_text(text)
    sim.loadURDF(f"{DATA}/plane.urdf")
    crane = sim.loadURDF(str(tmp_path / "crane.urdf"), useFixedBase=True, globalScaling=1.2)
    sim.loadURDF(f"{DATA}/duck_vhacd.urdf", (-0.9, -0.5, 0.5), globalScaling=5)
    add(sim, pb.GEOM_BOX, (0.8, 0, 1), 1, (0.05, 0, 0.1), halfExtents=(0.1, 0.2, 0.15))
    bridge = bridges.PybulletBridge(world, sim)
    before = assert_as_rendered(bridge, sim, 6)
    sim.setJointMotorControl2(crane, 0, pb.VELOCITY_CONTROL, targetVelocity=2)
    for _ in range(80):
        sim.stepSimulation()
    after = assert_as_rendered(bridge, sim, 6)
    assert after.ids == before.ids
    assert (after.mask("crane#1/jib/2") != before.mask("crane#1/jib/2")).sum() > 100
    assert world.objects()["crane#1/foot/1"].label == "crane"
    assert bridge.step(Camera(4, 3), time=1.5).time == 1.5


def test_round_shapes_and_planes_are_where_pybullets_rays_hit(world, sim):
    add(sim, pb.GEOM_PLANE, (0, 0, -0.3), planeNormal=(-0.28, 0.48, 0.83138))
    add(sim, pb.GEOM_SPHERE, (-0.7, 0, 0.5), radius=0.3, collisionFramePosition=(0, 0, 0.1))
    add(sim, pb.GEOM_CAPSULE, (0, 0, 0.5), inertial=(0.1, 0, 0), radius=0.15, height=0.5)
    add(sim, pb.GEOM_CYLINDER, (0.7, 0, 0.5), radius=0.2, height=0.5)
    bridge = bridges.PybulletBridge(world, sim._client)
    frame = bridge.step(bridge.camera(64, 48, VIEW, LENS), ["distance", "instance"])
    origins, directions = (each.reshape(-1, 3) for each in frame.camera.rays())
    hits = sim.rayTestBatch(origins.tolist(), (origins + 8 * directions).tolist())
    theirs, distance = np.array([(hit[0], 8 * hit[2]) for hit in hits]).T
    ours = np.where(frame["distance"] < 8, bridge.bodies(frame["instance"]), -1).ravel()
    assert np.count_nonzero(ours != theirs) <= 6
    for body in range(4):
        error = np.abs(frame["distance"].ravel() - distance)[(ours == body) & (theirs == body)]
        assert len(error) > 30 and np.percentile(error, 90) < 4e-3, body


def test_bodies_come_and_go_and_change_colour(world, sim):
    world.configure(lights=FLAT_LIGHT)
    world.spawn("own", shape="box", position=(0, 0, -50))
    bridge = bridges.PybulletBridge(world, sim, prefix="sim/")
    first = add(sim, pb.GEOM_BOX, halfExtents=(0.3, 0.3, 0.3))
    second = add(sim, pb.GEOM_BOX, (0.8, 0, 0), halfExtents=(0.2, 0.2, 0.2))
    old = assert_as_rendered(bridge, sim, 3)
    sim.changeVisualShape(second, -1, rgbaColor=(1, 0, 0, 1))
    sim.removeBody(first)
    assert sim.loadURDF(f"{DATA}/duck_vhacd.urdf", globalScaling=8) == first
    new = assert_as_rendered(bridge, sim, 3)
    name = f"sim/body#{second}/link0/0"
    assert new.ids[name] == old.ids[name]
    assert np.unique(new["rgb"][new.mask(name)], axis=0).tolist() == [[255, 0, 0]]
    assert len(np.unique(new["rgb"][bridge.bodies(new["instance"]) == first], axis=0)) > 1
    assert set(bridge.bodies(old["instance"]).ravel()) == {-1, first, second}
    sim.resetSimulation()
    assert bridge.step() == []
    assert list(world.objects()) == ["own"]


@pytest.mark.parametrize("orthographic", [False, True])
def test_a_camera_projects_as_its_matrices_do(orthographic):
    lens = np.reshape(LENS, (4, 4)).T
    if orthographic:
        depth = np.array([-2, -FAR - NEAR]) / (FAR - NEAR)
        lens = np.array([(0.5, 0, 0, 0.1), (0, 0.8, 0, -0.2), (0, 0, *depth), (0, 0, 0, 1)])
    camera = bridges.PybulletBridge.camera(WIDTH, HEIGHT, VIEW, lens.T.ravel())
    points = np.random.default_rng(0).uniform(-1, 1, (20, 3))
    x, y, _, w = lens @ np.reshape(VIEW, (4, 4)).T @ np.column_stack([points, np.ones(20)]).T
    expected = np.column_stack([(1 + x / w) * WIDTH, (1 - y / w) * HEIGHT]) / 2 - 0.5
    assert camera.project(points) == pytest.approx(expected, abs=1e-3)
    assert (camera.near, camera.far) == pytest.approx((NEAR, FAR), rel=1e-3)


def test_what_cannot_be_mirrored_is_named_once(world, sim):
    sim.resetSimulation(pb.RESET_USE_DEFORMABLE_WORLD)
    sim.loadSoftBody(f"{DATA}/cloth_z_up.obj", mass=1)
    field = {"heightfieldData": [0, 1, 2, 3], "numHeightfieldRows": 2, "numHeightfieldColumns": 2}
    add(sim, pb.GEOM_HEIGHTFIELD, **field)
    sim.loadMJCF(f"{DATA}/mjcf/ant.xml")
    with pytest.warns(bridges.BridgeWarning) as caught:
        bridge = bridges.PybulletBridge(world, sim)
    for warning, name in zip(caught, ("cloth_z_up#0", "body#1/link0/0", "ant#2")):
        assert name in str(warning.message)
    assert len(caught) == 3
    bridge.step()


def test_bad_input_is_refused(world):
    with raises("invalid_argument", "not connected"):
        bridges.PybulletBridge(world, 99)
    for view, lens, cause in (
        (LENS, LENS, "view"),
        (VIEW, VIEW[:9], "16"),
        (VIEW, [1] * 16, "neit"),
    ):
        with raises("invalid_argument", cause):
            bridges.PybulletBridge.camera(8, 6, view, lens)
