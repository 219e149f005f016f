"""Attached cameras, stereo pairs, lidars and point clouds."""

import numpy as np
import pytest
import trimesh

import lenscast
from lenscast import Camera
from oracle.lenses import cluttered, each_lens, moved
from oracle.raycast import random_rotation, rigid
from support import CAMERA, SQUARE_AND_WALL, TINY, pinhole, raises, rectangle


def test_an_attached_camera_follows_its_parents_pose_but_not_its_scale(world):
    random = np.random.default_rng(1)
    mount = rigid(random_rotation(random), (0.1, 0.2, 0.3))
    attached = Camera(16, 12, pose=mount, parent="cart")
    world.spawn("cart", shape="box", scale=(2, -3, 4), visible=False)
    world.add_camera("nose", attached)
    np.testing.assert_allclose(world.cameras()["nose"].pose, mount, atol=1e-12)
    assert world.cameras()["nose"].parent == "cart"
    with world.stream(attached, "depth", fps=200) as frames:
        world.update({"cart": {"pose": (pose := rigid(random_rotation(random), (5e5, 2, 3)))}})
        streamed = next(frame for frame in frames if frame.camera.pose[0, 3] > 100)
    for frame in (streamed, *world.capture([attached, "nose"])):
        assert frame.camera.parent is None
        np.testing.assert_allclose(frame.camera.pose, pose @ mount, atol=1e-9)


def test_flow_moves_an_attached_camera_along(world):
    cart = {"name": "cart", "shape": "box", "visible": False}
    world.load(
        {
            "objects": [*SQUARE_AND_WALL["objects"], cart],
            "cameras": {"nose": pinhole(parent="cart")},
        }
    )
    with world.hold() as before:
        world.update({"cart": {"position": (0.04, 0, 0)}})
        frames = world.capture(["nose", pinhole(parent="cart")], "flow", at=before)
    for frame in frames:
        np.testing.assert_allclose(frame["flow"][..., 0], np.where(rectangle(), -10, -5), atol=1e-4)


def test_a_missing_parent_is_named(world):
    with raises("not_found", "cart"):
        world.capture(Camera(16, 12, parent="cart"))
    world.spawn("cart", shape="box")
    world.add_camera("nose", Camera(16, 12, parent="cart"))
    with world.stream("nose", "depth", fps=200) as frames:
        world.remove("cart")
        with raises("not_found", "cart"):
            list(frames)
    with raises("not_found", "cart"):
        world.capture("nose")


@pytest.mark.once
def test_a_stereo_pair_shares_all_but_its_place():
    camera = Camera(fov_x_deg=70, eye=(0, 0, 1), target=(1, 0, 1), parent="head")
    left, right = camera.stereo(0.12)
    assert left.to_dict() == {**camera.to_dict(), "baseline": 0.12}
    assert {**right.to_dict(), "pose": None} == {**left.to_dict(), "pose": None}
    np.testing.assert_allclose(right.pose, rigid(camera.pose[:3, :3], (0, -0.12, 1)))
    with raises("invalid_argument", "baseline"):
        camera.stereo(0)


def test_a_lidar_sweeps_from_behind_through_the_left_to_the_right(world):
    world.spawn("floor", shape="plane", size=(99, 99))
    world.spawn("post", shape="box", size=(1, 1, 9), position=(0, 3.5, 0))
    world.spawn("van", shape="box", size=(1, 1, 9), position=(5.5, 0, 0))
    sensor = lenscast.lidar([0, 20, -30], steps=10, position=(0, 0, 1), far=4.9)
    frame = world.capture(sensor, ["distance", "instance"])
    post = np.arange(10) == 2  # Columns are 36 degrees apart, from 162 on the left.
    assert np.array_equal(frame["instance"], [2 * post, 2 * post, [1] * 10])
    ranges = [3 * post, 3 / np.cos(np.radians(20)) * post, [2] * 10]
    np.testing.assert_allclose(frame["distance"], ranges, rtol=1e-6)
    np.testing.assert_allclose(frame.point_cloud().points[0], (0, 3, 1), atol=1e-6)
    assert list(world.capture(sensor, [], object_info="visible").objects) == ["floor", "post"]
    with raises("invalid_argument", "lidar"):
        world.capture(sensor, object_info="amodal")
    looking = lenscast.lidar([0], steps=1, fov_x_deg=1, eye=(0, 0, 1), target=(1, 0, 1))
    assert world.capture(looking, "distance")["distance"].tolist() == [[5]]


def test_lidars_that_differ_only_in_their_beams_are_told_apart(world, tmp_path):
    def sensor(beams):
        return lenscast.lidar(beams, steps=6, position=(0, 0, 1))

    def assert_ranges(frame, beams):
        ranges = -1 / np.sin(np.radians(beams))
        np.testing.assert_allclose(frame["distance"], np.tile(ranges, (6, 1)).T, rtol=1e-5)
        assert list(frame.camera.elevations_deg) == beams

    world.spawn("floor", shape="plane", size=(99, 99))
    first, second = [-30, -45], [-30, -10]
    for frame, beams in zip(
        world.capture_many([sensor(first), sensor(second)] * 2, "distance"), [first, second] * 2
    ):
        assert_ranges(frame, beams)
    with world.stream(sensor(first), "distance", on_change=True) as stream:
        assert_ranges(stream.get(), first)
        stream.update(sensor(second))
        assert_ranges(stream.get(30), second)
    world.add_camera("named", sensor(first))
    with world.hold() as before:
        world.add_camera("named", sensor(second))
        assert_ranges(world.capture("named", "distance", at=before), first)
    world.save(tmp_path / "a.lenscast")
    world.load(tmp_path / "a.lenscast")
    assert_ranges(world.capture("named", "distance"), second)


@pytest.mark.once
@pytest.mark.parametrize("source", ["distance", "depth"])
@each_lens("prism", "wide fisheye", "orthographic", "panorama", "lidar")
def test_a_point_cloud_lies_on_the_objects(world, lens, source):
    objects, camera = cluttered(world, lens)
    frame = world.capture(camera, [source, "instance", "object_coords", "normal"])
    cloud, (columns, rows) = frame.point_cloud(), frame.point_cloud().pixels.T
    assert len(cloud) == np.count_nonzero(frame[source]) and cloud.colors is None
    for object_id, entry in enumerate(objects, 1):
        points = moved(entry["pose"], frame["object_coords"][rows, columns])
        own = cloud.ids == object_id
        np.testing.assert_allclose(cloud.points[own], points[own], atol=1e-5)
        sides = np.abs(cloud.normals[own] @ entry["pose"][:3, :3])
        np.testing.assert_allclose(sides.max(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(moved(camera.pose, frame.point_cloud("camera").points), cloud.points)


@pytest.mark.once
@pytest.mark.parametrize("east", [0, 5e6])
def test_a_saved_cloud_is_read_back_by_trimesh(world, tmp_path, east):
    world.spawn("square", shape="plane", size=(0.4, 0.4), position=(east, 0, 2), label="card")
    passes = ["rgb", "depth", "instance", "semantic", "normal"]
    frame = world.capture(pinhole(position=(east, 0, 0)), passes)
    frame.point_cloud().save(tmp_path / "nuage é.PLY")
    read = trimesh.load(tmp_path / "nuage é.PLY", process=False)
    np.testing.assert_allclose(
        read.bounds - (east, 0, 2), [(-0.198, -0.198, 0), (0.198, 0.198, 0)], 0, 1e-6
    )
    assert np.array_equal(read.colors[:, :3], frame["rgb"][rectangle()])
    columns = read.metadata["_ply_raw"]["vertex"]["data"]
    assert [set(columns[name]) for name in ("instance", "semantic", "nz")] == [{1}, {1}, {-1}]


@pytest.mark.once
def test_point_clouds_that_are_empty_noisy_or_impossible(world, tmp_path):
    cloud = world.capture(TINY).point_cloud()
    cloud.save(tmp_path / "empty.ply")
    assert b"element vertex 0\n" in (tmp_path / "empty.ply").read_bytes()
    with raises("invalid_argument", "ply"):
        cloud.save(tmp_path / "cloud.pcd")
    with raises("not_found", "depth"):
        world.capture(TINY, "rgb").point_cloud()
    world.load(SQUARE_AND_WALL)
    frame = world.capture(
        CAMERA, ["depth", "depth_noisy"], noise={"max_depth": 3, "edge_dropout": 0}
    )
    assert (len(frame.point_cloud()), len(frame.point_cloud(source="depth_noisy"))) == (
        307_200,
        10_000,
    )
