"""Of faces that coincide the later object wins, and of faces that are apart the nearer."""

import numpy as np
import pytest
import trimesh

import lenscast
from lenscast import Camera
from oracle.lenses import camera_with, each_lens, moved, on_plane
from oracle.raycast import CUBE, assert_agrees, random_rotation, rigid
from support import FLAT_LIGHT, lumpy_ball
from support.stage import Card, y_up

pytestmark = pytest.mark.own_devices
RED, BLUE, GREEN = (1, 0, 0), (0, 0, 1), (0, 1, 0)
MSAA = {"antialias": "msaa"}
each_kind_of_lens = each_lens("plain", "barrel", "orthographic")


@pytest.fixture(scope="module", params=["cpu", "cpu-as-gpu"])
def device(request):
    with lenscast.launch(device=request.param, workers=1, timeout=120) as client:
        yield client


@pytest.fixture
def world(device):
    with lenscast.connect(*device.address, timeout=120) as session:
        world = session.world()
        world.configure(lights=FLAT_LIGHT)
        yield world


def soup(triangles):
    vertices = np.reshape(triangles, (-1, 3))
    return {"vertices": vertices, "faces": np.arange(len(vertices)).reshape(-1, 3)}


def inner(random, triangles):
    """A triangle within each, which shares none of its corners."""
    weights = 0.7 * np.eye(3) + 0.3 * random.dirichlet((4, 4, 4), (len(triangles), 3))
    return weights @ triangles


def placed(random, triangles, pose):
    """The keys of an object with those triangles at `pose`, in a frame and a scale of its own."""
    frame = rigid(random_rotation(random), random.uniform(-1, 1, 3))
    scale = random.choice([-1, 1], 3) * random.uniform(0.5, 2, 3)
    own = moved(np.linalg.inv(frame), triangles) / scale
    return {"mesh": soup(own), "pose": pose @ frame, "scale": scale}


def views(random, lens, pose=None, count=3):
    pose = np.eye(4) if pose is None else pose
    for eye in random.uniform((-3, -3, 0.8), (3, 3, 3), (count, 3)):
        yield camera_with(lens, pose=pose @ Camera(eye=eye, target=(0, 0, 0)).pose)


def assert_blue_never_shows(world, cameras, loser="first", winner="later"):
    for camera in cameras:
        frame = world.capture(camera, ["rgb", "instance"])
        assert frame.mask(winner).sum() > 100 and not frame.mask(loser).any()
        for rgb in (frame["rgb"], world.capture(camera, "rgb", quality=MSAA)["rgb"]):
            assert rgb[..., 0].max() == 255 and not rgb[..., 2].any()


@each_kind_of_lens
@pytest.mark.parametrize("seed", range(3))
def test_every_triangle_of_a_curved_mesh_ties(world, lens, seed):
    random = np.random.default_rng(seed)
    ball = lumpy_ball(random, (6, 15, 40)[seed])
    triangles = 3 * ball["vertices"][ball["faces"]]
    pose = rigid(random_rotation(random), random.uniform(-1, 1, 3) * 1000**seed)
    world.spawn("first", **placed(random, inner(random, triangles), pose), color=BLUE)
    world.spawn("later", **placed(random, triangles, pose), color=RED)
    assert_blue_never_shows(world, views(random, lens, pose))


@each_kind_of_lens
def test_tiny_triangles_tie_though_rounding_has_tilted_them(world, lens):
    random = np.random.default_rng(3)
    corners = random.uniform(-0.02, 0.02, (20_000, 1, 3)) + random.normal(0, 5e-4, (20_000, 3, 3))
    corners[..., 2] = 0
    world.spawn("first", **placed(random, corners, np.eye(4)), color=BLUE)
    world.spawn("later", shape="plane", size=(9, 9), color=RED)
    close = camera_with(lens, eye=(0.02, -0.05, 0.1), target=(0, 0, 0))
    if lens == "orthographic":
        close = camera_with(lens, K=[[2000, 0, 48], [0, 2000, 36], [0, 0, 1]], pose=close.pose)
    frame = world.capture(close, ["rgb", "instance"])
    assert frame.mask("later").all() and not frame["rgb"][..., 2].any()


@each_kind_of_lens
@pytest.mark.parametrize(("lift", "winner"), [(0, 1), (2.5e-6, 1), (1e-5, 0), (1e-4, 0)])
def test_a_small_face_wins_by_order_within_the_tolerance_and_by_depth_beyond_it(
    world, lens, lift, winner
):
    random = np.random.default_rng(4)
    pose = rigid(random_rotation(random), (30, -20, 10))
    card = np.array([[(-1, -1, 0), (1, -1, 0), (1, 1, 0)], [(-1, -1, 0), (1, 1, 0), (-1, 1, 0)]])
    far_off = [[(0, 0, -50), (90, 0, -50), (0, 90, -50)]]  # It has nearly all of the area.
    world.spawn(
        "first", mesh=soup(np.r_[np.add(card, (0, 0, lift)), far_off]), pose=pose, color=BLUE
    )
    world.spawn("later", mesh=soup(np.r_[9 * card, far_off]), pose=pose, color=RED)
    for level in views(random, lens):
        x, y, _ = on_plane(level)
        within = np.maximum(abs(x), abs(y)) < 0.6
        camera = camera_with(lens, pose=pose @ level.pose)
        frame = world.capture(camera, ["rgb", "instance"])
        assert within.sum() > 50 and frame.mask(("first", "later")[winner])[within].all()
        for rgb in (frame["rgb"], world.capture(camera, "rgb", quality=MSAA)["rgb"]):
            assert (rgb[within] == 255 * np.array((BLUE, RED)[winner])).all()


@each_kind_of_lens
def test_a_crowd_of_flush_boxes_and_tiles_is_layered_by_id(world, lens):
    random = np.random.default_rng(5)
    places, sizes = random.uniform(-1.5, 1.5, (60, 2)), random.uniform(0.3, 1.2, (60, 2))
    for number, (place, size) in enumerate(zip(places, sizes), 1):
        kind = (
            {"shape": "plane", "size": size, "position": (*place, 0)},
            {"shape": "box", "size": (*size, 0.1), "position": (*place, -0.05)},
            {"mesh": CUBE, "scale": (*size, 0.2), "position": (*place, -0.1)},
        )[random.integers(3)]
        world.spawn(str(number), **kind, color=(4 * number / 255, 0, 0))
    for camera in views(random, lens):
        x, y, _ = on_plane(camera)
        outside = (abs(np.stack([x, y], -1)[..., None, :] - places) - sizes / 2).max(-1)
        latest = ((outside < 0) * np.arange(1, 61)).max(-1)
        frame = world.capture(camera, ["rgb", "instance"])
        clear = (latest > 0) & (abs(outside).min(-1) > 0.005)
        assert clear.sum() > 500 and np.array_equal(frame["instance"][clear], latest[clear])
        assert np.median(abs(frame["rgb"][..., 0] - 4 * latest)[clear]) == 0


@each_kind_of_lens
@pytest.mark.parametrize("order", [("first", "glass", "later"), ("first", "later", "glass")])
def test_glass_that_is_flush_with_solids_is_seen_only_if_it_is_the_last(world, lens, order):
    looks = {
        "first": {"size": (2.5, 2.5), "color": GREEN, "rpy_deg": (0, 0, 10)},
        "glass": {"size": (2, 2), "color": BLUE, "opacity": 0.7},
        "later": {"size": (5, 5), "color": RED},
    }
    for name in order:
        world.spawn(name, shape="plane", **looks[name])
    shown = (True, False, order[-1] == "glass")  # Red, green and blue.
    for camera in views(np.random.default_rng(10), lens):
        x, y, _ = on_plane(camera)
        within = np.maximum(abs(x), abs(y)) < 0.6
        frame = world.capture(camera, ["rgb", "instance"])
        assert within.sum() > 50 and frame.mask(order[-1])[within].all()
        for rgb in (frame["rgb"], world.capture(camera, "rgb", quality=MSAA)["rgb"]):
            assert ((rgb[within] > 0) == shown).all()

    # In a mirror it is the tracer that labels them.
    world.spawn(
        "mirror", shape="plane", size=(9, 9), position=(0, 0, 2), rpy_deg=(180, 0, 0), surface={}
    )
    camera = camera_with(lens, pose=Camera(eye=(0.3, -1, 1), target=(0, 0, 4)).pose)
    frame = world.capture(camera, ["rgb", "seen_instance"])
    column, row = np.round(camera.project([(0, 0, 4)])[0]).astype(int)
    around = np.s_[row - 2 : row + 3, column - 2 : column + 3]
    assert (frame["seen_instance"][around] == world.objects()[order[-1]].id).all()
    assert ((frame["rgb"][around] > 0) == shown).all()


@each_kind_of_lens
def test_a_morphed_face_ties_where_it_has_moved_to(world, tmp_path, lens):
    card = Card()
    shift = [(0, 0, 0.2), (0, 0, 0.8), (0, 0, 0.8), (0, 0, 0.2)]
    card.primitive["targets"] = [{"POSITION": card.accessor(y_up(shift))}]
    card.animate("weights", [0, 2], [0.0, 1.0])
    ramp = [(x, y, 0.25 + 0.15 * x) for x, y in ((-0.9, -0.8), (0.9, -0.7), (0.1, 0.9))]
    world.spawn("first", mesh=soup(ramp), color=BLUE)
    world.spawn("later", model=card.save(tmp_path), animation=0, color=RED, double_sided=True)
    world.configure(time=1)
    assert_blue_never_shows(world, views(np.random.default_rng(6), lens))


@each_kind_of_lens
@pytest.mark.parametrize(("lift", "winner"), [(0, "road"), (-3e-5, "ground")])
def test_the_ground_loses_its_ties_and_hides_what_is_under_it(world, lens, lift, winner):
    x, y = np.meshgrid(np.linspace(-4, 4, 65), np.linspace(-4, 4, 65))
    road = [(x, y, x / 8 + y / 16 + lift) for x, y in ((-2, -2), (2, -2), (0, 2))]
    world.spawn("road", mesh=soup(road), color=RED if winner == "road" else BLUE)
    world.add_terrain("ground", heights=x / 8 + y / 16, size=(8, 8), color=GREEN)
    for camera in views(np.random.default_rng(7), lens):
        frame = world.capture(camera, ["rgb", "instance"])
        middle = tuple(np.round(camera.project([(0, 0, 0)])[0, ::-1]).astype(int))
        around = np.s_[middle[0] - 2 : middle[0] + 3, middle[1] - 2 : middle[1] + 3]
        assert frame.mask(winner)[around].all() and not frame["rgb"][..., 2].any()
        assert winner == "ground" or (frame["rgb"][around] == (255, 0, 0)).all()


@pytest.mark.parametrize("distance", [1e-3, 0.03, 1, 300])
def test_faces_that_cross_meet_where_they_should_however_close_the_camera_is(world, distance):
    random = np.random.default_rng(8)
    objects = [
        {
            "name": str(i),
            "shape": "plane",
            "size": (2e3, 2e3),
            "pose": rigid(random_rotation(random)),
        }
        for i in range(3)
    ]
    world.load({"objects": objects})
    for eye in random.normal(size=(3, 3)) * distance:
        camera = Camera(320, 240, eye=eye, target=(0, 0, 0), near=distance / 50, far=distance * 900)
        assert assert_agrees(world.capture(camera), objects, camera) > 5000


def test_a_tie_leaves_no_fringe_around_what_stands_in_front(world):
    world.spawn("first", shape="plane", size=(3, 3), rpy_deg=(0, 0, 20), color=BLUE)
    world.spawn("later", shape="box", size=(9, 9, 1), position=(0, 0, -0.5), color=RED)
    ball = trimesh.creation.icosphere(1, 0.4)
    world.spawn("ball", mesh=soup(ball.triangles), position=(0, 0, 0.2), color=GREEN)
    assert_blue_never_shows(world, views(np.random.default_rng(9), "plain"))
