"""MujocoRenderer, held against mujoco.Renderer."""

import os

import numpy as np
import pytest

from lenscast import bridges
from support import ROOT, eventually, is_running, raises
from support.mujoco_users import servers_below

with pytest.MonkeyPatch.context() as patch:
    patch.setenv("MUJOCO_GL", "egl")
    mujoco = pytest.importorskip("mujoco")
pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("error::lenscast.bridges.BridgeWarning")]

HEIGHT, WIDTH = 90, 120


@pytest.fixture
def simulation():
    model = mujoco.MjModel.from_xml_path(str(ROOT / "examples/workbench.xml"))
    model.vis.quality.offsamples, model.vis.quality.shadowsize = 0, 1024
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 20)
    return model, data


@pytest.fixture
def both(simulation, client):
    model, _ = simulation
    with mujoco.Renderer(model, HEIGHT, WIDTH) as theirs:
        with bridges.MujocoRenderer(model, HEIGHT, WIDTH, client=client) as ours:
            yield theirs, ours


def images(renderer):
    renderer.enable_depth_rendering()
    renderer.disable_segmentation_rendering()  # Which leaves depth on.
    depth = renderer.render()
    renderer.enable_segmentation_rendering()
    mask = renderer.render()
    renderer.disable_segmentation_rendering()
    return renderer.render(), depth, mask


def assert_alike(both):
    wanted, got = map(images, both)
    assert [(a.shape, a.dtype) for a in got] == [(a.shape, a.dtype) for a in wanted]
    assert all(a.flags.writeable and a.flags.c_contiguous for a in got)
    assert np.abs(got[0].astype(int) - wanted[0]).mean() < 3
    assert np.isclose(got[1], wanted[1], 2e-3).mean() > 0.99
    assert (got[2] == wanted[2]).all(axis=2).mean() > 0.995
    assert np.array_equal(both[0].scene.flags, both[1].scene.flags)
    return got


def test_it_has_every_public_name(both):
    theirs, ours = both
    assert {name for name in dir(theirs) if name[0] != "_"} <= set(dir(ours))
    assert (ours.model, ours.height, ours.width) == (theirs.model, HEIGHT, WIDTH)


def test_each_way_to_give_a_camera(both, simulation):
    tracking, option = mujoco.MjvCamera(), mujoco.MjvOption()
    tracking.type, tracking.trackbodyid = mujoco.mjtCamera.mjCAMERA_TRACKING, 5
    option.sitegroup[0] = 0
    for arguments in ((), ("front",), (np.int64(1),), (tracking, option)):
        for renderer in both:
            renderer.update_scene(simulation[1], *arguments)
        assert_alike(both)


def test_the_scene_may_be_changed_before_it_is_drawn(both, simulation):
    for renderer in both:
        renderer.update_scene(simulation[1], "front")
        scene = renderer.scene
        place = np.full(3, 0.1), np.array([0.3, -0.3, 0.5]), np.eye(3).ravel()
        mujoco.mjv_initGeom(scene.geoms[scene.ngeom], 6, *place, np.float32([1, 0, 1, 1]))
        added = scene.geoms[scene.ngeom]
        # mjv_initGeom leaves these as it finds them.
        added.segid, added.objid, added.objtype, added.category = scene.ngeom, 0, 0, 4
        scene.ngeom += 1
        scene.flags[mujoco.mjtRndFlag.mjRND_SKYBOX] = 0
    red, green, _ = assert_alike(both)[0].astype(int).transpose(2, 0, 1)
    assert ((red > 60) & (green < 20)).sum() > 100
    for id_colors in (0, 1):
        for renderer in both:
            renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SEGMENT] = 1
            renderer.scene.flags[mujoco.mjtRndFlag.mjRND_IDCOLOR] = id_colors
        assert (both[0].render() == both[1].render()).all(axis=2).mean() > 0.995


def test_out_is_filled_and_earlier_pictures_stay(both, simulation):
    _, ours = both
    ours.update_scene(simulation[1], "front")
    first, out = ours.render(), np.zeros((WIDTH, HEIGHT, 3)).transpose(1, 0, 2)
    assert ours.render(out=out) is out
    ours.update_scene(simulation[1], "wrist")
    assert not np.array_equal(ours.render(), out) and np.array_equal(first, out)


def test_a_scene_that_was_never_updated_is_black(both):
    assert not both[1].render().any()


@pytest.mark.parametrize(("camera", "diverged"), [(-1, False), ("front", False), ("front", True)])
def test_poses_that_are_not_computed_or_lost_show_nothing(both, simulation, camera, diverged):
    model, data = simulation
    if diverged:
        data.cam_xpos[:] = np.nan
    else:
        data = mujoco.MjData(model)
    for renderer in both:
        renderer.update_scene(data, camera)
    wanted, got = map(images, both)
    assert [(a.shape, a.dtype) for a in got] == [(a.shape, a.dtype) for a in wanted]
    assert np.allclose(got[1], wanted[1], 2e-3) and np.array_equal(got[2], wanted[2])


def test_a_font_scale_is_taken_with_a_warning(simulation, client):
    larger = mujoco.mjtFontScale.mjFONTSCALE_300
    with pytest.warns(bridges.BridgeWarning, match="no text"):
        bridges.MujocoRenderer(simulation[0], font_scale=larger, client=client).close()


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        (lambda r, data: r.update_scene(data, "fron"), ValueError, 'camera "fron" does not exist'),
        (lambda r, data: r.update_scene(data, 2), ValueError, r"out of range \[-1, 2\)"),
        (lambda r, data: r.update_scene(data, -2), ValueError, "out of range"),
        (lambda r, _: r.render(out=np.zeros((3, 3))), ValueError, "out.shape"),
        (lambda r, _: type(r)(r.model, 10, 641), ValueError, "width 641 > framebuffer width 640"),
        (lambda r, _: type(r)(r.model, 481, 10), ValueError, "height 481 > framebuffer height"),
        (lambda r, _: (r.close(), r.close(), r.render()), RuntimeError, "after close"),
    ],
)
def test_mistakes_raise_what_mujoco_raises(both, simulation, mistake, kind, words):
    for renderer in both:
        with pytest.raises(kind, match=words):
            mistake(renderer, simulation[1])


def test_stereo_is_refused(both, simulation):
    both[1].update_scene(simulation[1])
    both[1].scene.stereo = mujoco.mjtStereo.mjSTEREO_SIDEBYSIDE
    with raises("invalid_argument", "stereo"):
        both[1].render()


def test_renderers_share_a_server_that_stops_with_the_last(simulation):
    model, data = simulation
    before = set(servers_below(os.getpid()))
    first, second = (bridges.MujocoRenderer(model, 240, 320) for _ in range(2))
    (pid,) = set(servers_below(os.getpid())) - before
    first.close()
    second.update_scene(data)
    picture = second.render()
    second.close()
    assert not is_running(pid) and picture.std() > 10


def test_a_world_goes_with_its_renderer_and_comes_back_after_a_reconnection(simulation, launch):
    model, data = simulation
    client = launch()
    worlds = client.stats()["worlds"]
    renderer = bridges.MujocoRenderer(model, 24, 32, client=client)
    renderer.update_scene(data)
    picture = renderer.render()
    client._connection.give_up()
    client.reconnect()
    assert np.array_equal(renderer.render(), picture)
    del renderer
    eventually(lambda: client.stats()["worlds"] == worlds)
