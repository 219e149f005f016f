"""URDF robots: against forward kinematics written here, the ray caster, and MuJoCo's reader."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lenscast
from oracle.raycast import CUBE, assert_agrees, cast, rays, rigid
from support import ASSETS, FLAT_LIGHT, assert_same_pixels, needs_assets, raises, write_halves
from support.model_files import collada
from support.urdfs import BOX, FRONT, joint, origin, turn, with_mesh, words, write, write_cube

PANDA = ASSETS / "robots" / "moveit_resources_panda_description" / "urdf" / "panda.urdf"
ABOVE = lenscast.Camera(96, 72, eye=(0.3, -2.4, 1.5), target=(0, 0, 0))


@pytest.fixture
def slider(tmp_path):
    """A box that slides along X, and one that mimics it along Y, twice as far and from 0.1."""
    mimic = '<axis xyz="0 1 0"/><mimic joint="x" multiplier="2" offset="0.1"/>'
    limit = '<limit lower="-1" upper="2"/>'
    return write(
        tmp_path / "slider.urdf",
        f'<link name="base"/><link name="a">{BOX}</link><link name="b">{BOX}{BOX}</link>'
        + joint("x", "base", "a", "prismatic", limit)
        + joint("y", "base", "b", "prismatic", mimic),
    )


class RandomRobot:
    """A tree of boxes, with its links and joints in no order."""

    def __init__(self, random, count):
        self.links, elements = [], []
        for index in range(count):
            visuals, inside = [], ""
            for _ in range(random.integers(0, 3) + (index == 0)):
                pose, text = origin(random.uniform(-0.2, 0.2, 3), random.uniform(-3, 3, 3))
                size = random.uniform(0.1, 0.3, 3)
                visuals.append((pose, size))
                inside += f'<visual>{text}<geometry><box size="{words(size)}"/></geometry></visual>'
            elements.append(f'<link name="l{index}">{inside}</link>\n')
            parent = random.integers(index) if index else None
            kind = random.choice(["fixed", "revolute", "continuous", "prismatic"])
            pose, text = origin(random.uniform(-0.3, 0.3, 3), random.uniform(-3, 3, 3))
            axis = random.normal(size=3)
            self.links.append((parent, kind, pose, axis, visuals))
            if index:
                text += f'<axis xyz="{words(axis)}"/>'
                elements.append(joint(f"j{index}", f"l{parent}", f"l{index}", kind, text))
        self.text = "".join(random.permutation(elements))
        self.movable = [f"j{i}" for i, link in enumerate(self.links) if i and link[1] != "fixed"]

    def poses(self, base, values):
        poses = [base]
        for index, (parent, kind, pose, axis, _) in enumerate(self.links[1:], 1):
            value = values.get(f"j{index}", 0)
            slide = rigid(None, value * axis / np.linalg.norm(axis))
            motion = slide if kind == "prismatic" else rigid(turn(axis, value))
            poses.append(poses[parent] @ pose @ motion)
        return poses


@pytest.mark.parametrize(("seed", "count"), [(0, 4), (1, 8), (2, 20)])
def test_random_robots_follow_their_kinematics_in_every_pass(world, tmp_path, seed, count):
    random = np.random.default_rng(seed)
    robot = RandomRobot(random, count)
    base, _ = origin((0.1, 0, 0.2), random.uniform(-3, 3, 3))
    parts = world.spawn("r", model=write(tmp_path / "r.urdf", robot.text), pose=base).parts
    values = {}
    for chosen in (robot.movable, robot.movable[::2]):  # The others keep their values.
        change = {name: random.uniform(-0.5, 0.5) for name in chosen}
        values.update(change)
        world.update({"r": {"joints": change}})
    poses, told = robot.poses(base, values), world.robot("r")
    assert told.joints == values
    assert list(told.links) == parts
    for index, pose in enumerate(poses):
        assert np.allclose(told.links[f"l{index}"], pose, atol=1e-12)

    boxes = [
        {"pose": pose @ own, "size": size, "part": parts.index(f"l{index}") + 1}
        for index, (pose, link) in enumerate(zip(poses, robot.links))
        for own, size in link[4]
    ]
    frame = world.capture(ABOVE, ["depth", "instance", "part"], object_info="amodal")
    numbers = np.array([0, *(box["part"] for box in boxes)])
    truth = cast(boxes, ABOVE, rays(ABOVE))
    assert np.count_nonzero(frame["part"] != numbers[truth.instance]) <= 2
    assert np.count_nonzero(frame["instance"] != (truth.instance > 0)) <= 2
    assert assert_agrees({"instance": truth.instance, "depth": frame["depth"]}, boxes, ABOVE) > 50
    assert frame.objects["r"].amodal_pixels == np.count_nonzero(frame["instance"])
    corners = np.concatenate(
        [(CUBE["vertices"] * b["size"]) @ b["pose"][:3, :3].T + b["pose"][:3, 3] for b in boxes]
    )
    low, high = world.objects()["r"].bounds
    assert (corners >= low - 1e-6).all() and (corners <= high + 1e-6).all()


def test_several_visuals_of_a_link_are_in_place_under_one_number(world, tmp_path):
    write_cube(tmp_path / "meshes" / "cube.STL")
    Image.new("RGB", (2, 2), (0, 255, 255)).save(tmp_path / "cyan.png")
    shapes = {
        (255, 0, 0): ('<box size="0.4 0.4 0.2"/>', '<material name="red"/>'),
        (0, 255, 0): (
            '<mesh filename="meshes/cube.STL" scale="0.4 -0.4 0.4"/>',
            '<material name="green"><color rgba="0 1 0 1"/></material>',
        ),
        (0, 0, 255): ('<cylinder radius="0.2" length="0.6"/>', '<material name="blue"/>'),
        (0, 255, 255): (
            '<sphere radius="0.25"/>',
            '<material name=""><texture filename="cyan.png"/></material>',
        ),
        (255, 255, 0): (
            '<capsule radius="0.2" length="0.4"/>',
            '<material name=""><color rgba="1 1 0 1"/></material>',
        ),
    }
    visuals = "".join(
        f'<visual><origin xyz="{0.6 * i - 1.2} 0 0"/><geometry>{shape}</geometry>{paint}</visual>'
        for i, (shape, paint) in enumerate(shapes.values())
    )
    named = [("red", "1 0 0 1"), ("blue", "0 0 1 1")]
    red, blue = (f'<material name="{n}"><color rgba="{c}"/></material>' for n, c in named)
    body = f'{red}<link name="root"/><link name="all">{visuals}</link>{blue}'
    path = write(tmp_path / "r.urdf", body + joint("j", "root", "all", "fixed"))
    assert world.spawn("r", model=path).parts == ["root", "all"]
    world.configure(lights=FLAT_LIGHT)
    camera = lenscast.Camera(51, 11, lens="orthographic", view_width=5.1, position=(0, 0, -3))
    frame = world.capture(camera, ["rgb", "depth", "part"])
    centres = (5, slice(13, 38, 6))
    assert frame["rgb"][centres].tolist() == [list(color) for color in shapes]
    assert frame["depth"][centres] == pytest.approx([2.9, 2.8, 2.7, 2.75, 2.6], abs=1e-3)
    assert set(np.unique(frame["part"])) == {0, 2}


def test_meshes_keep_their_own_materials_and_side_files(world, tmp_path):
    for folder in ("one", "two"):
        (tmp_path / folder).mkdir()
        write_halves(tmp_path / folder)
    Image.new("RGB", (4, 4), (0, 255, 0)).save(tmp_path / "two" / "red.png")
    white = '<material name="w"><color rgba="1 1 1 1"/></material>'
    body = "".join(
        f'<visual><origin xyz="0 {y} 0"/><geometry><mesh filename="{folder}/halves.obj"/>'
        f"</geometry>{white}</visual>"
        for folder, y in (("one", -0.5), ("two", 0.5))
    )
    world.spawn("r", model=write(tmp_path / "r.urdf", f'<link name="a">{body}</link>'))
    world.configure(lights=FLAT_LIGHT)
    rgb = world.capture(FRONT)["rgb"]
    assert rgb[[22, 22, 49, 49], [45, 50, 45, 50]].tolist() == [
        [255, 0, 0],
        [0, 0, 255],
        [0, 255, 0],
        [0, 0, 255],
    ]


def test_collada_meshes_take_their_unit_and_not_their_up_axis(world, tmp_path):
    for name, asset in (("z", ""), ("y", '<unit meter="0.5"/><up_axis>Y_UP</up_axis>')):
        text = collada(asset or "<up_axis>Z_UP</up_axis>")
        (tmp_path / f"{name}.dae").write_bytes(text if isinstance(text, bytes) else text.encode())
    plain = world.spawn("plain", model=tmp_path / "z.dae").bounds
    robot = world.spawn("r", model=write(tmp_path / "r.urdf", with_mesh("y.dae"))).bounds
    assert np.allclose(robot, plain / 2)


def test_mimic_joints_follow_unless_they_are_set_too(world, slider):
    world.spawn("r", model=slider)
    robot = world.robot("r")
    assert (robot.joints, robot.mimics) == ({"x": 0, "y": 0.1}, {"y": "x"})
    assert robot.limits == {"x": (-1, 2), "y": (-np.inf, np.inf)}
    assert robot.parents == {"base": None, "a": "base", "b": "base"}
    for change, y in (({"x": 3}, 6.1), ({"y": 1, "x": 0.5}, 1), ({"y": 2}, 2), ({"x": 0}, 0.1)):
        world.update({"r": {"joints": change}})
        assert world.robot("r").links["b"][1, 3] == pytest.approx(y)


def test_a_chain_of_mimics_composes(world, tmp_path):
    mimic = '<mimic joint="{}" multiplier="{}" offset="{}"/>'.format
    body = f'<link name="0">{BOX}</link>' + "".join(f'<link name="{i}"/>' for i in (1, 2, 3))
    body += joint("c", 0, 1, inside=mimic("b", 3, 1)) + joint("b", 0, 2, inside=mimic("a", -2, 5))
    path = write(tmp_path / "r.urdf", body + joint("a", 0, 3))
    world.spawn("r", model=path, joints={"a": 1})
    assert world.robot("r").joints == {"a": 1, "b": 3, "c": 10}


def test_cameras_ride_on_links_now_and_in_held_states(world, slider):
    pose, _ = origin((1, 2, 3), (0.3, 0.2, 0.1))
    world.spawn("r", model=slider, pose=pose, scale=2, joints={"x": 0.25})
    own = rigid(turn((1, 1, 0), 1), (0, 0, -1))
    world.add_camera("wrist", lenscast.Camera(16, 12, parent="r", link="a", pose=own))
    assert world.cameras()["wrist"].link == "a"
    with world.hold() as before:
        world.update({"r": {"joints": {"x": 1}}})
        for options, x in (({}, 2), ({"at": before}, 0.5)):
            placed = world.capture("wrist", **options).camera.pose
            assert np.allclose(placed, pose @ rigid(None, (x, 0, 0)) @ own)


def test_flow_follows_joints(world, slider):
    world.spawn("r", model=slider, joints={"x": -0.5, "y": 0.5})
    with world.hold() as before:
        world.update({"r": {"joints": {"x": -0.3, "y": 0.5}}})
        frame = world.capture(FRONT, ["flow", "part", "depth"], at=before)
    moved, still = (frame["part"] == number for number in (2, 3))
    assert moved.any() and still.any()
    assert frame["flow"][moved][:, 0] == pytest.approx(
        FRONT.K[0, 0] * 0.2 / frame["depth"][moved], abs=1e-3
    )
    assert np.abs(frame["flow"][still]).max() < 1e-3


def test_a_link_is_coloured_as_one_part(world, slider):
    world.spawn("r", model=slider, joints={"x": 0.4})
    world.set_annotation_mode("proxy")
    assert world.set_annotation_color("r", (9, 8, 7), part=3) == 2
    assert world.annotation_color("r", part=3) == (9, 8, 7)
    frame = world.capture(FRONT, ["part", "instance_color"])
    assert np.array_equal((frame["instance_color"] == (9, 8, 7)).all(axis=-1), frame["part"] == 3)


def test_a_saved_world_keeps_joints_and_cameras_on_links(client, world, slider, tmp_path):
    world.spawn("gone", model=slider)
    world.spawn("r", model=slider, joints={"x": 0.3, "y": -0.4})
    world.remove("gone")
    world.add_camera("c", lenscast.Camera(32, 24, parent="r", link="b", position=(0, 0, -2)))
    world.save(tmp_path / "w.lenscast")
    other = client.world()
    other.load(tmp_path / "w.lenscast")
    assert other.robot("r").joints == {"x": 0.3, "y": -0.4}
    assert_same_pixels(*(each.capture("c", ["rgb", "part"]) for each in (world, other)))


@pytest.mark.parametrize(
    ("robot", "mesh", "reference", "paths"),
    [
        ("pkg/urdf/r.urdf", "pkg/meshes/c.stl", "package://pkg/meshes/c.stl", []),
        ("pkg/urdf/r.urdf", "other/meshes/c.stl", "package://other/meshes/c.stl", []),
        ("a/b/c/d/r.urdf", "ws/src/x/pkg/c.stl", "package://pkg/c.stl", ["ws"]),
        ("a/b/c/d/r.urdf", "ws/pkg/c.stl", "package://pkg/c.stl", ["ws/pkg"]),
        ("bullet/r.urdf", "bullet/meshes/c.stl", "package://meshes/c.stl", []),
        ("pkg/urdf/r.URDF", "pkg/Mes hé/c.stl", "..\\mes hé\\C.STL", []),
        ("pkg/r.urdf", "pkg/a b.stl", "file://{}/pkg/a%20b.stl", []),
        ("a/b/c/d/r.urdf", "far/c.stl", "{}/far/c.stl", ["far"]),
    ],
)
def test_meshes_are_found(world, tmp_path, robot, mesh, reference, paths):
    write_cube(tmp_path / mesh, 2)
    write(tmp_path / robot, with_mesh(reference.format(tmp_path)))
    scene = {"objects": [{"name": "r", "model": robot, "package_paths": paths}]}
    (tmp_path / "scene.json").write_text(json.dumps(scene))
    world.load(tmp_path / "scene.json")
    assert world.objects()["r"].bounds.tolist() == [[-1] * 3, [1] * 3]


def test_packages_are_found_by_their_declared_name_and_through_ros(world, tmp_path, monkeypatch):
    write_cube(tmp_path / "copy-main" / "visual" / "c.stl", 2)
    (tmp_path / "copy-main" / "package.xml").write_text("<package><name>arm</name></package>")
    write_cube(tmp_path / "opt" / "share" / "hand" / "visual" / "c.stl", 4)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "opt"))
    for package, half in (("arm", 1), ("hand", 2)):
        path = tmp_path / "copy-main" / "a" / "b" / "c" / f"{package}.urdf"
        write(path, with_mesh(f"package://{package}/visual/c.stl"))
        assert world.spawn(package, model=path).bounds[1].tolist() == [half] * 3


@pytest.mark.parametrize("folder", ["arm", "renamed"])
def test_a_missing_package_does_not_get_anothers_mesh(world, tmp_path, folder):
    write_cube(tmp_path / "a/b" / folder / "meshes/base.stl", 2)
    write_cube(tmp_path / "far/hand/meshes/base.stl", 4)
    body = with_mesh("package://hand/meshes/base.stl").replace('"a"', '"b"')
    body += with_mesh("package://arm/meshes/base.stl") + joint("j", "a", "b")
    path = write(tmp_path / "a/b" / folder / "urdf/r.urdf", body)
    with raises("not_found", "line 3: cannot find the package 'hand'"):
        world.spawn("r", model=path)
    assert world.spawn("r", model=path, package_paths=[tmp_path / "far"]).bounds.max() == 2


def test_macros_in_a_plugins_settings_do_not_hide_the_meshes(world, tmp_path):
    write_cube(tmp_path / "c.stl", 2)
    body = '<gazebo><xacro:if value="1"/></gazebo>' + with_mesh("c.stl")
    assert world.spawn("r", model=write(tmp_path / "r.urdf", body)).bounds.max() == 1


def test_quaternions_are_read_from_version_1_1(world, tmp_path):
    def spawn(name, version, keys):
        body = TWO + joint("j", "a", "b", "fixed", f'<origin xyz="1, 2, 3" {keys}/>')
        path = write(tmp_path / f"{name}.urdf", body)
        path.write_text(path.read_text().replace('name="r"', f'name="r" {version}'))
        world.spawn(name, model=path)
        return world.robot(name).links["b"]

    quaternion = f'quat_xyzw="{words(np.sin(0.4) * np.array((0.6, 0, 0.8)))} {np.cos(0.4)}"'
    expected = rigid(turn((0.6, 0, 0.8), 0.8), (1, 2, 3))
    np.testing.assert_allclose(spawn("new", 'version="1.1"', quaternion), expected, atol=1e-12)
    with pytest.warns(lenscast.ModelWarning, match="line 3: 'quat_xyzw' is left out"):
        assert np.array_equal(spawn("old", "", quaternion), rigid(None, (1, 2, 3)))
    for keys, cause in ((f'{quaternion} rpy="0 0 0"', "not both"), ('quat_xyzw="0 0 0 0"', "zero")):
        with raises("bad_model", cause):
            spawn("bad", 'version="1.1"', keys)


def test_a_texture_that_meshes_share_is_stored_once(world, tmp_path):
    write_halves(tmp_path)
    noise = np.random.default_rng(0).integers(256, size=(256, 256, 3), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / "red.png")
    body = ""
    for index in range(8):
        (tmp_path / f"{index}.obj").write_bytes((tmp_path / "halves.obj").read_bytes())
        body += f'<visual><geometry><mesh filename="{index}.obj"/></geometry></visual>'
    world.spawn("r", model=write(tmp_path / "r.urdf", f'<link name="a">{body}</link>'))
    world.save(tmp_path / "saved.lenscast")
    with zipfile.ZipFile(tmp_path / "saved.lenscast") as saved:
        assert 1 < sum(entry.file_size for entry in saved.infolist()) / (4 * 256 * 256) < 2


def test_a_robot_cannot_upload_distant_files(world, tmp_path):
    write_cube(tmp_path / "secret" / "c.stl")
    for reference in ("../../../../secret/c.stl", f"file://{tmp_path}/secret/c.stl"):
        path = write(tmp_path / "a/b/c/d/r.urdf", with_mesh(reference))
        with raises("not_found", "line 3: .* far from the robot; add its folder to package_paths"):
            world.spawn("r", model=path)
    with raises("not_found", "cannot find the package 'secret'"):
        world.spawn("r", model=write(path, with_mesh("package://secret/c.stl")))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: ("\n  " + text).encode(),
        lambda text: text.encode() + b"\0",
        lambda text: text.encode("utf-16"),
        lambda text: text.replace('"?>', '" encoding="ISO-8859-1"?>').encode("latin-1"),
        lambda text: text.replace('"?>', '" encoding="windows-1252"?>').encode("cp1252"),
    ],
)
def test_files_as_people_save_them(world, tmp_path, save):
    write_cube(tmp_path / "é.stl")
    path = write(
        tmp_path / "r.urdf", with_mesh("é.stl", 'scale=" 2\t2 +2e0 "').replace('"a"', '"ü"')
    )
    path.write_bytes(save(path.read_text("utf-8")))
    spawned = world.spawn("r", model=path)
    assert (spawned.parts, spawned.bounds[1].tolist()) == (["ü"], [1, 1, 1])


@pytest.mark.parametrize(
    ("declared", "real"), [("", "latin-1"), ("utf-16", "utf-8"), ("gb2312", "gbk")]
)
def test_text_that_cannot_be_read_as_declared_is_refused_with_the_cause(
    world, tmp_path, declared, real
):
    path = write(tmp_path / "r.urdf", f'<link name="ü">{BOX}</link>')
    text = path.read_text("utf-8").replace(
        '"?>', f'" encoding="{declared}"?>' if declared else '"?>'
    )
    path.write_bytes(text.encode(real))
    with raises("bad_model", "save it as UTF-8"):
        world.spawn("r", model=path)


def test_an_encoding_that_is_not_read_is_named_once_the_text_needs_it(world, tmp_path):
    write_cube(tmp_path / "c.stl")
    path = write(tmp_path / "r.urdf", with_mesh("c.stl"))
    path.write_text(path.read_text().replace('"?>', '" encoding="Shift_JIS"?>'))
    assert len(world.spawn("ascii", model=path).parts) == 1
    path.write_bytes(path.read_text().replace('name="a"', 'name="腕"').encode("shift_jis"))
    with raises("bad_model", "encoding that it declares.*save it as UTF-8"):
        world.spawn("r", model=path)


TWO = f'<link name="a">{BOX}</link><link name="b"/>'


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<xacro:include filename="a.xacro"/>', "xacro robot.urdf.xacro > robot.urdf"),
        (with_mesh("$(find arm)/c.stl"), "macros must be expanded"),
        (TWO + joint("j", "a", "b", inside='<origin xyz="0 0 ${h}"/>'), "line 3: this is a xacro"),
        (TWO + joint("j", "a", "b", inside='<origin xyz="0 0 1e10"/>'), "must be within 1e+09"),
        ("<link", "/r.urdf: line 3: it is not XML"),
        ("", "no <link>"),
        ('<link name="a"/>', "no link of the robot has a <visual>"),
        (TWO, "no joint connects the links 'a' and 'b'"),
        (TWO + '<link name="a"/>', "a second link 'a'"),
        (TWO + joint("j", "a", "c"), "child of joint 'j', 'c', is not a link"),
        (TWO + joint("j", "a", "b") + joint("k", "b", "a"), "a loop"),
        (TWO + joint("j", "a", "b") + joint("k", "a", "b"), "line 4: link 'b' is the child of two"),
        (TWO + joint("j", "a", "b", "hinge"), "not 'hinge'"),
        (TWO + joint("j", "a", "b", inside='<axis xyz="0 0 0"/>'), "axis of joint 'j' is zero"),
        (TWO + joint("j", "a", "b", inside='<origin xyz="0 nan 0"/>'), "3 numbers"),
        (TWO + joint("j", "a", "b", inside='<mimic joint="j"/>'), "a ring"),
        ('<link name="a"><visual><geometry><box/></geometry></visual></link>', "needs a 'size'"),
        ('<link name="a"><visual><geometry><cone/></geometry></visual></link>', "box, sphere"),
        (with_mesh("empty.stl"), "line 3: empty.stl: the file is empty"),
        ("<a>" * 70 + "</a>" * 70, "64 deep"),
    ],
)
def test_bad_robots_are_refused_with_the_cause(world, tmp_path, body, message):
    (tmp_path / "empty.stl").touch()
    with raises("bad_model", re.escape(message)):
        world.spawn("r", model=write(tmp_path / "r.urdf", body))


def test_what_is_left_out_warns(world, tmp_path):
    body = with_mesh("c.stl", material='<material name="gold"/>') + '<link name="b"/>'
    write_cube(tmp_path / "c.stl")
    with pytest.warns(lenscast.ModelWarning) as caught:
        world.spawn("r", model=write(tmp_path / "r.urdf", body + joint("j", "b", "a", "floating")))
    assert ["'j' is floating" in str(w.message) or "'gold'" in str(w.message) for w in caught] == [
        True,
        True,
    ]


def test_a_colour_in_bytes_warns(world, tmp_path):
    write_cube(tmp_path / "c.stl")
    body = with_mesh("c.stl", material='<material name="m"><color rgba="200 90 9 1"/></material>')
    with pytest.warns(lenscast.ModelWarning, match="line 3: 'rgba' goes from 0 to 1"):
        world.spawn("r", model=write(tmp_path / "r.urdf", body))


def test_bad_requests_change_nothing(world, slider, tmp_path):
    world.spawn("r", model=slider)
    world.spawn("box", shape="box")
    revision = world.stats()["revision"]
    with raises("not_found", "no movable joint 'z'; it has x, y"):
        world.update({"r": {"joints": {"x": 1, "z": 1}}})
    with raises("not_found", "not a URDF robot"):
        world.update({"r": {"joints": {"x": 1}}, "box": {"joints": {"x": 1}}})
    with raises("invalid_argument", "radians or metres"):
        world.update({"r": {"joints": {"x": None}}})
    with raises("invalid_argument", "not a URDF robot"):
        world.robot("box")
    lost = lenscast.Camera(parent="r", link="hand")
    for call in (
        lambda: world.capture(lost),
        lambda: world.add_camera("c", lost),
        lambda: world.load({"objects": [{"name": "r", "model": slider}], "cameras": {"c": lost}}),
    ):
        with raises("not_found", "no link 'hand'; it has base, a, b"):
            call()
    with raises("invalid_argument", "package_paths needs"):
        world.spawn("s", shape="box", package_paths=[tmp_path])
    with raises("invalid_argument", "no 'groom'"):
        world.spawn("s", model=slider, groom={"count": 10})
    with raises("invalid_surface_mesh", "robot"):
        world.spawn("s", model=slider, surface={})
    assert (world.stats()["revision"], world.robot("r").joints["x"]) == (revision, 0)


@needs_assets
def test_the_panda_stands_assembled_and_moves_as_mujoco_has_it(world):
    mujoco = pytest.importorskip("mujoco")
    text = re.sub(r"<(visual|collision)>.*?</\1>", "", PANDA.read_text(), flags=re.S)
    mass = '<mujoco><compiler boundmass="1" boundinertia="1" fusestatic="false"/></mujoco>'
    model = mujoco.MjModel.from_xml_string(text.replace("</robot>", f"{mass}</robot>"))
    data = mujoco.MjData(model)
    parts = world.spawn("panda", model=PANDA).parts
    random = np.random.default_rng(0)
    values = {f"panda_joint{i}": random.uniform(-1, 0) for i in range(1, 8)}
    values["panda_finger_joint1"] = 0.03
    for name, value in {**values, "panda_finger_joint2": 0.03}.items():
        data.joint(name).qpos = value
    mujoco.mj_kinematics(model, data)
    cameras = [lenscast.Camera(160, 160, eye=(x, -1, 1), target=(0, 0, 0.5)) for x in (-1, 1)]
    frames = world.step(joints={"panda": values}, cameras=cameras, passes=["part", "depth"])
    links = world.robot("panda").links
    for name in parts[1:]:
        body = data.body(name)
        assert np.allclose(links[name], rigid(body.xmat.reshape(3, 3), body.xpos), atol=1e-9)

    # What is drawn for a link lies within its collision mesh, which trimesh reads.
    trimesh = pytest.importorskip("trimesh")
    for name, file in [*((f"panda_link{i}", f"link{i}") for i in range(8)), ("panda_hand", "hand")]:
        low, high = trimesh.load(Path(PANDA.parents[1], f"meshes/collision/{file}.stl")).bounds
        points = np.concatenate(
            [
                f.point_cloud().points[f["part"][f["depth"] > 0] == parts.index(name) + 1]
                for f in frames
            ]
        )
        local = (points - links[name][:3, 3]) @ links[name][:3, :3]
        assert len(local) > 10 and (local > low - 0.01).all() and (local < high + 0.01).all(), name
