"""Ids and depth against an independent ray caster, and against geometry done by hand."""

import numpy as np
import pytest

from lenscast import Camera
from oracle.raycast import CUBE, assert_agrees, random_rotation, rays, rigid
from support import CAMERA, FLAT_LIGHT, QUAD, SQUARE, WALL, pinhole, rectangle

MAP_ORIGIN = np.array([512_345.678, 5_412_345.678, 321.5])


def random_objects(random, origin=(0, 0, 0)):
    objects = []
    for index in range(9):
        soup = random.uniform(-0.6, 0.6, (18, 3)).astype(np.float32)
        geometry = [
            {"shape": "box", "size": random.uniform(0.1, 1, 3)},
            {"shape": "plane", "size": random.uniform(0.2, 2, 2)},
            {"mesh": {"vertices": soup, "faces": np.arange(18).reshape(6, 3)}},
        ][index % 3]
        pose = rigid(random_rotation(random), origin + random.uniform(-1, 1, 3))
        scale = random.uniform(0.5, 1.5, 3) * random.choice([-1, 1], 3)
        objects.append({"name": f"thing{index}", **geometry, "pose": pose, "scale": scale})
    return objects


def random_camera(random, origin=(0, 0, 0)):
    """It is sometimes among the objects, so that the near plane cuts them."""
    width, height = random.integers(50, 130, 2)
    fx = random.uniform(40, 160)
    cx, cy = random.uniform(0.3, 0.7, 2) * (width, height)
    K = [[fx, random.uniform(-20, 20), cx], [0, fx * random.uniform(0.7, 1.4), cy], [0, 0, 1]]
    rotation = random_rotation(random)
    pose = rigid(rotation, origin - rotation[:, 2] * random.uniform(0.5, 4))
    return Camera(width, height, K=K, pose=pose, near=random.choice([0.01, 0.4]))


def check_random_views(world, seed, origin=(0, 0, 0)):
    random = np.random.default_rng(seed)
    objects = random_objects(random, origin)
    world.load({"objects": objects})
    cameras = [random_camera(random, origin) for _ in range(2)]
    frames = world.capture(cameras)
    assert sum(assert_agrees(f, objects, c) for f, c in zip(frames, cameras)) > 500


def check_huge_plane(world):
    ground = [{"name": "ground", "shape": "plane", "size": (2000, 2000), "pose": rigid()}]
    world.load({"objects": ground})
    for target in ((1, 0.3, 0.08), (0.1, -0.2, 0), (3, 4, -50)):
        camera = Camera(320, 240, eye=(0.3, -0.2, 0.1), target=target)
        assert assert_agrees(world.capture(camera), ground, camera) > 30_000


def check_thin_gaps(world):
    for distance in (0.02, 1, 100, 9000):
        cards = [
            {"name": name, "shape": "plane", "size": (9 * z, 9 * z), "position": (0, 0, z)}
            for name, z in (("front", distance), ("behind", distance * 1.001))
        ]
        world.load({"objects": cards})
        frame = world.capture(Camera(64, 48, fov_x_deg=40))
        assert frame.mask("front").all(), distance
        np.testing.assert_allclose(frame["depth"], distance, rtol=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_ids_and_depth_match_the_ray_caster(world, seed):
    check_random_views(world, seed)


@pytest.mark.parametrize("seed", range(100, 103))
def test_map_coordinates_lose_no_precision(world, seed):
    check_random_views(world, seed, MAP_ORIGIN)


def test_a_mesh_whose_own_vertices_are_map_coordinates(world):
    mesh = {**CUBE, "vertices": CUBE["vertices"] + MAP_ORIGIN}
    objects = [{"name": "house", "mesh": mesh, "pose": rigid()}]
    world.load({"objects": objects})
    camera = Camera(160, 120, eye=MAP_ORIGIN + np.array([2, -1.5, 1]), target=MAP_ORIGIN)
    assert assert_agrees(world.capture(camera), objects, camera) > 2000


def test_a_two_kilometre_plane_seen_from_ten_centimetres(world):
    check_huge_plane(world)


@pytest.mark.parametrize("distance", [0.02, 0.1])
def test_a_ten_kilometre_wall_at_arms_length_hides_what_is_behind_it(world, distance):
    for name, z in (("front", distance), ("behind", distance * 1.001)):
        world.spawn(name, shape="plane", size=(1e4, 1e4), position=(0, 0, z))
    assert world.capture(Camera(fov_x_deg=40)).mask("front").all()


def test_the_depth_test_holds_from_centimetres_to_kilometres(world):
    check_thin_gaps(world)


def test_depth_is_right_without_clip_control(launch, monkeypatch):
    monkeypatch.setenv("MESA_EXTENSION_OVERRIDE", "-GL_EXT_clip_control")
    world = launch(device="cpu-as-gpu").world()
    for seed in range(3):
        check_random_views(world, seed)
    check_huge_plane(world)
    check_thin_gaps(world)


@pytest.mark.parametrize("distance", [1, 10, 100, 1000])
@pytest.mark.parametrize("tilt_deg", [30, 88])
def test_tilted_planes_at_any_distance(world, distance, tilt_deg):
    c, s = np.cos(np.radians(tilt_deg)), np.sin(np.radians(tilt_deg))
    pose = rigid([[1, 0, 0], [0, c, -s], [0, s, c]], (0, 0, distance))
    objects = [{"name": "slope", "shape": "plane", "size": (5 * distance,) * 2, "pose": pose}]
    world.load({"objects": objects})
    camera = Camera(160, 120)
    assert assert_agrees(world.capture(camera), objects, camera) > 1000


def test_near_and_far_bound_what_is_seen(world):
    world.spawn("square", **SQUARE)
    world.spawn("wall", **WALL)
    assert world.capture(pinhole(near=2.01)).mask("wall").all()
    frame = world.capture(pinhole(far=3.99))
    assert np.array_equal(frame["instance"], rectangle())
    assert not frame["depth"][~rectangle()].any()


def distance_from_surface(shape, points):
    """For a shape of radius 0.3 that is 1.4 long, if it has a length."""
    radial, axial = np.hypot(points[:, 0], points[:, 1]), np.abs(points[:, 2])
    return {
        "sphere": np.hypot(radial, axial) - 0.3,
        "cylinder": np.maximum(radial - 0.3, axial - 0.7),
        "capsule": np.hypot(radial, np.maximum(axial - 0.4, 0)) - 0.3,
    }[shape]


@pytest.mark.parametrize(
    ("shape", "length"), [("sphere", 0.6), ("cylinder", 1.4), ("capsule", 1.4)]
)
def test_round_shapes_have_their_stated_surface(world, shape, length):
    spawned = world.spawn("it", shape=shape, size=(0.6, 0.6, length))
    np.testing.assert_allclose(spawned.bounds[1], (0.3, 0.3, length / 2), atol=1e-6)
    camera = Camera(eye=(1.5, -1.2, 1.3), target=(0, 0, 0))
    frame = world.capture(camera)
    seen = frame.mask("it")
    points = (rays(camera) * frame["depth"][..., None])[seen]
    points = points @ camera.pose[:3, :3].T + camera.pose[:3, 3]
    assert seen.sum() > 10_000
    assert np.abs(distance_from_surface(shape, points)).max() < 0.0025 * 0.3


def test_all_ways_to_give_a_rotation_agree(world):
    # Roll 90 and then yaw 90 degrees take x to y, y to z and z to x.
    pose = rigid([[0, 0, 1], [1, 0, 0], [0, 1, 0]], (0.1, 0.2, 3))
    position = pose[:3, 3]
    for placing in (
        {"pose": pose},
        {"position": position, "rpy_deg": (90, 0, 90)},
        {"position": position, "quat_xyzw": (1, 1, 1, 1)},
    ):
        box = {"name": "box", "shape": "box", "size": (0.3, 0.6, 0.9)}
        world.load({"objects": [{**box, **placing}]})
        camera = Camera(80, 60)
        assert assert_agrees(world.capture(camera), [{**box, "pose": pose}], camera) > 100
    for key, quarter_turn in (("quat_xyzw", (0, 0, 1, 1)), ("quat_wxyz", (1, 0, 0, 1))):
        turned = world.spawn(key, shape="box", **{key: quarter_turn})
        np.testing.assert_allclose(turned.pose[:3, 0], (0, 1, 0), atol=1e-12)


def test_unit_and_up_axis_apply_to_a_mesh(world):
    mesh = {**CUBE, "vertices": (CUBE["vertices"] + 0.5) * (100, 200, 300)}
    spawned = world.spawn("block", mesh=mesh, unit="mm", up_axis="y")
    np.testing.assert_allclose(spawned.bounds, [(0, -0.3, 0), (0.1, 0, 0.2)], atol=1e-6)


@pytest.mark.parametrize("mode", ["direct", "proxy"])
@pytest.mark.parametrize("rug_is_later", [True, False])
def test_the_later_of_two_coplanar_faces_wins(world, mode, rug_is_later):
    floor = {"name": "floor", "shape": "box", "size": (4, 4, 0.5), "position": (0, 0, -0.25)}
    rug = {"name": "rug", "shape": "plane", "size": (1, 0.7), "rpy_deg": (0, 0, 25)}
    floor["color"], rug["color"] = (0, 0, 1), (1, 0, 0)
    world.set_annotation_mode(mode)
    random = np.random.default_rng(5)
    eyes = random.uniform((-2, -2, 0.3), (2, 2, 2), (6, 3))
    cameras = [Camera(160, 120, eye=eye, target=(0, 0, 0)) for eye in eyes]
    world.load({"objects": [rug]})
    outlines = [frame.mask("rug") for frame in world.capture(cameras)]
    world.load({"lights": FLAT_LIGHT, "objects": [floor, rug] if rug_is_later else [rug, floor]})
    for frame, outline in zip(world.capture(cameras), outlines):
        assert outline.any()
        assert np.array_equal(frame.mask("rug"), outline & rug_is_later)
        assert np.array_equal(frame["rgb"][..., 0] == 255, outline & rug_is_later)


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1), (-1, -1, 1), (-1, -1, -1)])
def test_negative_scale_keeps_the_outside_out(world, scale):
    world.spawn("cube", mesh=CUBE, position=(0, 0, 3), scale=scale, double_sided=False)
    assert world.capture(CAMERA)["depth"][240, 320] == pytest.approx(2.5, rel=1e-4)


def test_a_single_sided_face_is_not_seen_from_behind(world):
    world.spawn("quad", mesh=QUAD, position=(0, 0, 2), scale=0.4)
    assert np.array_equal(world.capture(CAMERA).mask("quad"), rectangle())
    world.update({"quad": {"double_sided": False}})
    assert not world.capture(CAMERA).mask("quad").any()
    world.update({"quad": {"rpy_deg": (180, 0, 0)}})
    assert np.array_equal(world.capture(CAMERA).mask("quad"), rectangle())
    world.update({"quad": {"rpy_deg": (0, 0, 0), "double_sided": None}})
    assert np.array_equal(world.capture(CAMERA).mask("quad"), rectangle())


@pytest.mark.parametrize("geometry", [{"shape": "box"}, {"mesh": CUBE}], ids=["shape", "mesh"])
def test_a_closed_room_is_seen_from_inside(world, geometry):
    world.spawn("room", **geometry, scale=(10, 10, 6))
    np.testing.assert_allclose(world.capture(CAMERA)["depth"], 3, rtol=1e-4)


@pytest.mark.parametrize("size", [(1, 1), (3, 1), (1, 7), (333, 77), (4099, 5)])
def test_any_image_size(world, size):
    objects = [
        {"name": "wall", "shape": "plane", "size": (50, 50), "pose": rigid(position=(0, 0, 4))},
        {"name": "box", "shape": "box", "pose": rigid(position=(0.41, 0.43, 3))},
    ]
    world.load({"objects": objects})
    camera = Camera(*size)
    frame = world.capture(camera)
    assert frame["rgb"].shape == (size[1], size[0], 3)
    assert assert_agrees(frame, objects, camera) > 0
