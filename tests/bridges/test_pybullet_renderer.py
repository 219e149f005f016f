"""PybulletRenderer, held against PyBullet's own getCameraImage."""

import numpy as np
import pytest

from lenscast import bridges
from support import raises

pb = pytest.importorskip("pybullet")
bullet_client = pytest.importorskip("pybullet_utils.bullet_client")
DATA = pytest.importorskip("pybullet_data").getDataPath()
pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("error::lenscast.bridges.BridgeWarning")]

VIEW = pb.computeViewMatrix((1.2, -1.6, 1.1), (0, 0, 0.5), (0, 0, 1))
SHOT = (160, 120, VIEW, pb.computeProjectionMatrix(-0.06, 0.05, -0.04, 0.045, 0.1, 6))
LINKS = pb.ER_SEGMENTATION_MASK_OBJECT_AND_LINKINDEX


@pytest.fixture
def both(client):
    sim = bullet_client.BulletClient(pb.DIRECT)
    sim.loadURDF(f"{DATA}/plane.urdf")
    sim.loadURDF(f"{DATA}/kuka_iiwa/model.urdf")
    sim.loadURDF(f"{DATA}/duck_vhacd.urdf", (-0.5, -0.5, 0.2), globalScaling=5)
    glass = sim.createVisualShape(
        pb.GEOM_BOX, halfExtents=[0.2] * 3, rgbaColor=(0.9, 0.3, 0.1, 0.4)
    )
    sim.createMultiBody(0, -1, glass, (0.6, 0, 0.2))
    with bridges.PybulletRenderer(sim, client=client) as renderer:
        yield sim, renderer
    sim.disconnect()


def assert_alike(both, *arguments, **keys):
    theirs, ours = (each.getCameraImage(*arguments, **keys) for each in both)
    width, height, rgba, depth, mask = ours
    assert (width, height) == theirs[:2]
    assert (rgba.dtype, depth.dtype, mask.dtype) == (np.uint8, np.float32, np.int32)
    same = mask == np.reshape(theirs[4], (height, width))
    assert same.mean() > 0.995
    assert np.percentile(np.abs(depth - np.reshape(theirs[3], same.shape)), 99) < 1e-5
    difference = np.abs(rgba - np.reshape(theirs[2], (height, width, 4)).astype(int))
    for body in np.unique(mask & 0xFFFFFF):
        assert difference[same & (mask & 0xFFFFFF == body)].mean() < 4, body
    return ours


def test_pictures_depth_and_masks(both):
    *_, depth, mask = assert_alike(both, *SHOT)
    assert set(mask.ravel()) == {-1, 0, 1, 2, 3} and (depth[mask < 0] == 1).all()
    both[0].resetJointState(1, 1, 0.8)
    both[0].changeVisualShape(3, -1, rgbaColor=(0, 1, 0, 1))
    both[0].removeBody(2)
    opengl = pb.ER_BULLET_HARDWARE_OPENGL
    assert len(np.unique(assert_alike(both, *SHOT, flags=LINKS, renderer=opengl)[4] >> 24)) > 6
    assert (both[1].getCameraImage(*SHOT, flags=pb.ER_NO_SEGMENTATION_MASK)[4] == -1).all()


def test_the_camera_that_pybullet_takes_when_it_is_given_none(both):
    assert len(np.unique(assert_alike(both, 100, 100)[4])) > 3


def test_each_argument_of_the_light_counts_and_is_kept(both):
    last = assert_alike(both, *SHOT)[2]
    for keys in (
        {"lightDirection": (1, -1, 3)},
        {"lightColor": (1, 0.5, 0.2)},
        {"lightAmbientCoeff": 0.2},
        {"lightDiffuseCoeff": 0.7},
        {"lightSpecularCoeff": 0.1},
        {"shadow": 1, "lightDistance": 5},
        {"lightDistance": 0.5, "shadow": 1},
    ):
        if keys.get("lightDistance", 1) < 1:  # Inside the arm, where PyBullet's shadows break down.
            picture = both[1].getCameraImage(*SHOT, **keys)[2]
        else:
            picture = assert_alike(both, *SHOT, **keys)[2]
        assert not np.array_equal(picture, last), keys
        assert np.array_equal(both[1].getCameraImage(*SHOT)[2], picture)
        last = picture


def test_an_endless_plane_has_pybullets_squares(both):
    both[0].removeBody(0)
    both[0].createMultiBody(0, both[0].createCollisionShape(pb.GEOM_PLANE))
    assert_alike(both, *SHOT)


def test_an_orthographic_depth_buffer_is_linear(both):
    above = pb.computeViewMatrix((0.6, 0, 3), (0.6, 0, 0), (0, 1, 0))
    lens = np.diag([1, 1, -2 / (5 - 1), 1.0])
    lens[3, 2] = -(5 + 1) / (5 - 1)
    depth = both[1].getCameraImage(20, 20, above, lens.ravel())[3]
    assert (depth[10, 10], depth[0, 19]) == pytest.approx(((2.6 - 1) / 4, (3 - 1) / 4), abs=1e-4)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"flags": pb.ER_USE_PROJECTIVE_TEXTURE}, "projects no texture"),
        ({"projectiveTextureView": VIEW}, "projects no texture"),
        ({"renderer": 3}, "ER_TINY_RENDERER"),
        ({"physicsClientId": 77}, "physicsClientId"),
        ({"viewMatrix": VIEW}, "go together"),
        ({"lightDirection": (0, 0, 0)}, "lightDirection"),
        ({"lightColor": (1, 1)}, "lightColor"),
    ],
)
def test_what_cannot_be_done_is_refused(both, keys, words):
    with raises("invalid_argument", words):
        both[1].getCameraImage(8, 8, **keys)
