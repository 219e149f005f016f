"""Keypoints follow the link, node or skin that they lie on."""

import numpy as np
import pytest

import lenscast
from oracle.raycast import rigid
from support import ASSETS, needs_assets, raises
from support.model_files import Gltf
from support.urdfs import BOX, joint, origin, turn, write

CAMERA = lenscast.Camera(160, 120, position=(0, 0, -12))


def found(world, camera=CAMERA):
    """Each keypoint's place in the world, and its visibility."""
    frame = world.capture(camera, [], object_info="amodal")
    pose, points = frame.camera.pose, frame.objects["it"].keypoints.values()
    return np.array([pose[:3, :3] @ p.position + pose[:3, 3] for p in points]), [
        p.visibility for p in points
    ]


def moved(transform, points):
    return np.asarray(points) @ transform[:3, :3].T + transform[:3, 3]


@pytest.mark.parametrize("seed", range(4))
def test_keypoints_follow_links_whether_they_name_them_or_lie_on_them(
    client, world, tmp_path, seed
):
    random = np.random.default_rng(seed)
    body, at_rest, now, angles = f'<link name="0">{BOX}</link>', [np.eye(4)], [np.eye(4)], {}
    for i in range(1, 5):
        placing, text = origin(random.uniform(0.4, 0.6, 3), random.uniform(-0.4, 0.4, 3))
        angles[f"j{i}"] = random.uniform(-2, 2)
        body += f'<link name="{i}">{BOX}</link>' + joint(f"j{i}", i - 1, i, inside=text)
        at_rest.append(at_rest[-1] @ placing)
        now.append(now[-1] @ placing @ rigid(turn((1, 0, 0), angles[f"j{i}"]), (0, 0, 0)))
    local = random.uniform(-0.12, 0.12, (5, 3))  # Some inside their box, and some just off it.
    keypoints = {f"on {i}": moved(at_rest[i], local[i]) for i in range(5)}
    keypoints |= {f"named {i}": {"link": str(i), "position": local[i]} for i in range(5)}
    pose, scale = rigid(turn((0, 1, 0), 0.5), (0.1, 0.2, 0.3)), (1.5, 1, 0.5)
    model = write(tmp_path / "r.urdf", body)
    world.spawn("it", model=model, pose=pose, scale=scale, joints=angles, keypoints=keypoints)
    expected = moved(pose, [moved(now[i], local[i]) * scale for i in range(5)] * 2)
    np.testing.assert_allclose(found(world)[0], expected, atol=1e-9)

    world.save(tmp_path / "saved.lenscast")
    (other := client.world()).load(tmp_path / "saved.lenscast")
    np.testing.assert_allclose(found(other)[0], expected, atol=1e-9)


def test_a_keypoint_is_covered_once_its_link_turns_it_away(world, tmp_path):
    body = f'<link name="a"/><link name="b">{BOX}</link>' + joint("j", "a", "b")
    world.spawn("it", model=write(tmp_path / "r.urdf", body), keypoints={"k": (0, 0, -0.1)})
    near = lenscast.Camera(160, 120, position=(0, 0, -1))
    assert found(world, near)[1] == [2]
    world.update({"it": {"joints": {"j": np.pi}}})
    assert found(world, near)[1] == [1]


def test_a_named_link_must_exist(world, tmp_path):
    world.spawn("it", model=write(tmp_path / "r.urdf", f'<link name="a">{BOX}</link>'))
    with raises("not_found", "keypoint 'k': there is no link 'b'; it has a"):
        world.update({"it": {"keypoints": {"k": {"link": "b"}}}})
    with raises("not_found", "not a URDF robot"):
        world.spawn("box", shape="box", keypoints={"k": {"link": "a"}})
    with raises("invalid_argument", "'k': .*link"):
        world.update({"it": {"keypoints": {"k": {"position": (0, 0, 0)}}}})


def play(world, path, gltf, node, target, values, keypoints):
    sampler = {"input": gltf.accessor([0, 1]), "output": gltf.accessor(values)}
    channel = {"sampler": 0, "target": {"node": node, "path": target}}
    gltf["animations"] = [{"samplers": [sampler], "channels": [channel]}]
    path.write_bytes(gltf.glb())
    keys = {"animation": {"clip": 0, "loop": False}, "up_axis": "z", "unit": "cm", "scale": 100}
    world.spawn(
        "it",
        model=path,
        keypoints={str(p): np.divide(p, 100) for p in keypoints},
        double_sided=True,
        **keys,
    )
    world.configure(time=1)
    return found(world)[0]


QUARTER_TURN = [[0, 0, 0, 1], [0, 0, 0.5**0.5, 0.5**0.5]]


def test_keypoints_follow_their_own_node(world, tmp_path):
    gltf = Gltf()
    gltf["nodes"] = [{"mesh": 0}, {"mesh": 0, "translation": [0, 0, 2]}]
    gltf["scenes"] = [{"nodes": [0, 1]}]
    points = play(
        world, tmp_path / "a.glb", gltf, 1, "rotation", QUARTER_TURN, [(2, 2, 3), (2, 2, 5.5)]
    )
    np.testing.assert_allclose(points, [(2, 2, 3), (-2, 2, 5.5)], atol=1e-6)


def test_keypoints_follow_a_morph(world, tmp_path):
    gltf = Gltf()
    gltf.primitive["targets"] = [
        {"POSITION": gltf.accessor([[0, 0, 0], [0, 0, 2], [0, 0, 2], [0, 0, 0]])}
    ]
    points = play(world, tmp_path / "a.glb", gltf, 0, "weights", [0, 1], [(1, 2, 3), (2.5, 2.2, 3)])
    np.testing.assert_allclose(points, [(1, 2, 3), (2.5, 2.2, 4.5)], atol=1e-6)


def test_keypoints_follow_a_skin_whose_rest_is_not_how_it_was_bound(world, tmp_path):
    gltf = Gltf()
    gltf.attributes.update(
        JOINTS_0=gltf.accessor([[0, 0, 0, 0]] * 4, "u1"),
        WEIGHTS_0=gltf.accessor([[1, 0, 0, 0]] * 4),
    )
    gltf["nodes"] = [{"mesh": 0, "skin": 0}, {"translation": [0, 0, 1]}]
    gltf["skins"] = [{"joints": [1]}]
    points = play(
        world, tmp_path / "a.glb", gltf, 1, "rotation", QUARTER_TURN, [(2, 2.5, 4), (3.5, 2, 4.2)]
    )
    np.testing.assert_allclose(points, [(-2.5, 2, 4), (-2, 3.5, 4.2)], atol=1e-6)


@needs_assets
def test_keypoints_on_a_running_fox_go_where_flow_does(world):
    world.spawn("it", model=ASSETS / "gltf/Fox/Fox.glb", scale=0.01)
    camera = lenscast.Camera(160, 120, eye=(2, 0, 0.4), target=(0, 0, 0.4))
    with world.hold() as rest:
        frame = world.capture(camera, ["object_coords", "instance"])
        rows, columns = (places[::40] for places in np.nonzero(frame.mask("it")))
        points = frame["object_coords"][rows, columns] / 0.01
        world.update(
            {"it": {"animation": "Run", "keypoints": {str(i): p for i, p in enumerate(points)}}}
        )
        world.configure(time=0.3)
        flow = world.capture(camera, ["flow"], at=rest)["flow"][rows, columns]
    assert len(flow) > 20 and np.abs(flow).max() > 10
    pixels = camera.project(found(world, camera)[0])
    np.testing.assert_allclose(pixels, np.column_stack([columns, rows]) + flow, atol=0.01)


def test_keypoints_given_at_spawn_follow_their_own_object_and_not_the_first(world):
    world.spawn("first", shape="box", position=(-2, 0, 0))
    world.spawn("it", shape="box", position=(2, 1, 0), keypoints={"corner": (0.5, 0.5, -0.5)})
    np.testing.assert_allclose(found(world)[0], [(2.5, 1.5, -0.5)], atol=1e-6)
