"""Whatever MuJoCo draws, held against its own renderer."""

from contextlib import contextmanager

import numpy as np
import pytest

from lenscast import bridges
from support import raises
from support.mujoco_scenes import differences, mujoco, paint, random_camera, random_simulation

pytestmark = pytest.mark.filterwarnings("error::lenscast.bridges.BridgeWarning")

FLAGS = ("SHADOW", "REFLECTION", "ADDITIVE", "SKYBOX", "FOG", "HAZE")
DECOR = ("JOINT", "CAMERA", "LIGHT", "COM", "INERTIA", "CONVEXHULL", "TRANSPARENT", "TEXTURE")


@contextmanager
def comparing(model, data, client):
    with (
        mujoco.Renderer(model, 120, 160) as theirs,
        bridges.MujocoRenderer(model, 120, 160, client=client) as ours,
    ):

        def assert_alike(camera="front", option=None, flipped=()):
            for renderer in (theirs, ours):
                renderer.update_scene(data, camera, option)
                for name in flipped:
                    renderer.scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{name}")] ^= 1
            color, labels = differences(theirs, ours)
            assert color < 1.5 and labels < 0.005

        yield assert_alike


@pytest.mark.parametrize("seed", range(8))
def test_random_models_as_they_move(client, seed):
    random, (model, data) = np.random.default_rng(seed), random_simulation(seed)
    with comparing(model, data, client) as assert_alike:
        for _ in range(3):
            assert_alike(random_camera(random), flipped=random.choice(FLAGS, 2))
            mujoco.mj_step(model, data, 80)


@pytest.mark.once
@pytest.mark.parametrize("name", [*DECOR, "FLEXSKIN", "SKIN", "TENDON", "STATIC"])
def test_options_decide_what_is_drawn(client, name):
    option = mujoco.MjvOption()
    with comparing(*random_simulation(1), client) as assert_alike:
        for _ in range(2):
            option.flags[getattr(mujoco.mjtVisFlag, f"mjVIS_{name}")] ^= 1
            assert_alike(option=option)


@pytest.mark.once
def test_without_culling_a_camera_sees_a_geom_from_within(client):
    model, data = random_simulation(0)
    model.mat_reflectance[:], model.geom_size[3] = 0, 5
    with comparing(model, data, client) as assert_alike:
        assert_alike()
        assert_alike(flipped=["CULL_FACE"])


def reset(random, model):
    """What domain randomisation does."""
    for array in (model.geom_rgba[:, :3], model.mat_rgba[:, :3], model.light_diffuse):
        array[:] = random.uniform(0.1, 0.9, array.shape)
    model.geom_size[1:7] *= random.uniform(0.5, 1.5, (6, 1))
    model.geom_matid[1:] = random.integers(-1, model.nmat, model.ngeom - 1)
    model.mat_texrepeat[:] = random.uniform(0.5, 2, model.mat_texrepeat.shape)
    model.hfield_data[:] = random.random(len(model.hfield_data))
    model.mesh_vert[:] *= random.uniform(0.7, 1.4)
    model.cam_fovy[:] = random.uniform(35, 60)
    paint(random, model)


@pytest.mark.once
def test_a_reset_follows_in_one_round_trip(world, monkeypatch):
    random, (model, data) = np.random.default_rng(0), random_simulation(2)
    bridge = bridges.MujocoBridge(world, model, data, camera_size=(160, 120))
    waits, finish = [], world._connection.finish
    monkeypatch.setattr(
        world._connection, "finish", lambda *call: waits.append(call) or finish(*call)
    )
    for _ in range(3):
        reset(random, model)
        mujoco.mj_step(model, data, 50)
        waits.clear()
        frame = bridge.step("front", ["rgb"])
        assert len(waits) == 1
        with mujoco.Renderer(model, 120, 160) as renderer:
            renderer.update_scene(data, "front")
            assert np.abs(renderer.render().astype(int) - frame["rgb"]).mean() < 1.5


@pytest.mark.once
def test_deforming_and_resetting_leave_nothing_behind(launch):
    client, (model, data) = launch(), random_simulation(3)
    bridge = bridges.MujocoBridge(client.world(), model, data, camera_size=(16, 12))
    figures = []
    for _ in range(3):
        for _ in range(100):
            mujoco.mj_step(model, data)
            bridge.step("front")
        figures.append((client.stats()["memory_mb"], len(bridge.world.objects())))
    assert figures[2] == pytest.approx(figures[1], abs=0.05)


@pytest.mark.once
def test_things_of_no_size_and_a_diverged_simulation_are_no_error(client):
    model, data = random_simulation(4)
    model.geom_size[1, 0] = model.geom_size[2:6] = model.site_size[0] = 0
    with comparing(model, data, client) as assert_alike:
        assert_alike()
    with bridges.MujocoRenderer(model, 24, 32, client=client) as renderer:
        renderer.update_scene(data, "front")
        before = renderer.render()
        for array in (data.geom_xpos, data.geom_xmat, data.light_xdir, data.flexvert_xpos):
            array[-1] = np.nan
        renderer.update_scene(data, "front")
        assert (renderer.render() != before).any()
        mujoco.mj_forward(model, data)
        renderer.update_scene(data, "front")
        assert np.array_equal(renderer.render(), before)


@pytest.mark.once
def test_a_shared_world_has_the_lights_of_the_bridge_that_steps(world):
    world.spawn("own", shape="box", color=(1, 0, 0))
    outside = {"width": 32, "height": 24, "eye": (2, 2, 2), "target": (0, 0, 0)}
    before = world.capture(outside)["rgb"]
    first = bridges.MujocoBridge(world, *random_simulation(1), prefix="a/")
    alone = first.step(outside)["rgb"]
    empty = mujoco.MjModel.from_xml_string("<mujoco/>")
    second = bridges.MujocoBridge(world, empty, mujoco.MjData(empty), prefix="b/")
    assert not np.array_equal(second.step(outside)["rgb"], alone)
    assert np.array_equal(first.step(outside)["rgb"], alone)
    second.close()
    assert np.array_equal(world.capture(outside)["rgb"], alone)
    first.close()
    assert np.array_equal(world.capture(outside)["rgb"], before)


@pytest.mark.once
def test_simulations_in_one_request_have_their_own_colours_and_lights(client):
    simulations = [random_simulation(5) for _ in range(3)]
    batch = bridges.MujocoBatch(client, *zip(*simulations), 160, 120)
    for seed, (model, data) in enumerate(simulations):
        reset(np.random.default_rng(seed), model)
        mujoco.mj_step(model, data, 40 * seed + 1)
    frames = batch.step("front", ["rgb", "instance"])
    for (model, data), rgb, geoms in zip(
        simulations, frames["rgb"], batch.geoms(frames["instance"])
    ):
        with mujoco.Renderer(model, 120, 160) as renderer:
            renderer.update_scene(data, "front")
            assert np.abs(renderer.render().astype(int) - rgb).mean() < 1.5
            renderer.enable_segmentation_rendering()
            ids, types = renderer.render().transpose(2, 0, 1)
        assert (geoms == np.where(types == int(mujoco.mjtObj.mjOBJ_GEOM), ids, -1)).mean() > 0.995
    batch.close()
    with raises("closed"):
        batch.step("front")


@pytest.mark.once
def test_a_mirrored_world_can_be_saved(client, tmp_path):
    model, data = random_simulation(1)
    bridge = bridges.MujocoBridge(client.world(), model, data, camera_size=(80, 60))
    mujoco.mj_step(model, data, 100)
    frame = bridge.step("front")
    bridge.world.save(tmp_path / "world.lenscast")
    loaded = client.world()
    loaded.load(tmp_path / "world.lenscast")
    for name, image in loaded.capture("front").items():
        assert np.allclose(image, frame[name], atol=1e-5), name


@pytest.mark.parametrize("seed", [0, 1])
def test_the_physical_look_has_mujocos_labels_and_textures(world, seed):
    model, data = random_simulation(seed)
    model.vis.headlight.ambient, model.vis.headlight.diffuse = 1, 0
    model.light_active[:] = model.vis.headlight.specular = model.vis.quality.offsamples = 0
    model.mat_emission[:], model.mat_reflectance[:], model.mat_rgba[:] = 0, 0, 1
    model.geom_matid[8:10] = -1  # Their triangles are too large to keep to one face of a cube map.
    bridge = bridges.MujocoBridge(world, model, data, look="physical", camera_size=(160, 120))
    world.configure(lights=[{"type": "ambient", "intensity": 1}])
    frame = bridge.step("front")
    with mujoco.Renderer(model, 120, 160) as renderer:
        renderer.update_scene(data, "front")
        error = np.abs(renderer.render().astype(int) - frame["rgb"]).max(axis=2)
    geoms = bridge.geoms(frame["instance"])
    large = [geom for geom in range(model.ngeom) if (geoms == geom).sum() > 50]
    assert len(large) >= 7
    assert {geom for geom in large if np.median(error[geoms == geom]) > 20} == set()


@pytest.mark.once
def test_physical_lights_shine_from_where_the_model_says(world):
    model = mujoco.MjModel.from_xml_string("""<mujoco><statistic extent="2"/>
      <asset><material name="white"/></asset>
      <worldbody><geom type="plane" size="3 3 1" material="white"/>
      <light pos="1 0 2" dir="0 0 -1" cutoff="20" diffuse=".8 0 0"/>
      <light directional="true" dir="0 .6 -.8" diffuse="0 .5 0"/>
      <light directional="true" diffuse="0 0 1" active="false"/>
      <camera pos="0 0 4" fovy="60"/></worldbody></mujoco>""")
    model.vis.headlight.active = 0
    bridge = bridges.MujocoBridge(world, model, mujoco.MjData(model), look="physical")
    frame = bridge.step(bridge.camera(0, 64))
    places = frame.camera.project([(1, 0, 0), (0, 0, 0)]).round().astype(int)
    lit, unlit = (frame["rgb"][row, column] for column, row in places)
    assert lit[0] > 150 and unlit[0] == lit[2] == 0
    assert lit[1] == unlit[1] == pytest.approx(255 * (0.5 * 0.8) ** (1 / 2.2), abs=3)
    with raises("invalid_argument", "look"):
        bridges.MujocoBridge(world, model, mujoco.MjData(model), look="pretty")
