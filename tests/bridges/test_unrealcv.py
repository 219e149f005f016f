"""UnrealCV's commands: through the real package, and byte for byte on a socket."""

import itertools
import re
import struct
import time
import warnings

import cv2
import numpy as np
import pytest
import unrealcv
from unrealcv.api import UnrealCv_API

import lenscast
from support import FLAT_LIGHT, eventually, exit_status
from support.unrealcv_wire import MAGIC, Wire, axes, decode, frame, frames

MIRROR_Y = np.array([1, -1, 1])

# Camera 0 has f = 32. The box's face is 200 cm ahead, 50 to 150 cm right and 0 to 50 cm up.
SCENE = {
    "lights": FLAT_LIGHT,
    "objects": [
        {"name": "box", "shape": "box", "size": (0.02, 1, 0.5), "position": (2.01, -1, 0.25)}
        | {"color": (1, 0, 0)},
        {"name": "coffee mug", "shape": "sphere", "position": (-5, 0, 0)},
    ],
    "cameras": {
        "front": {"width": 64, "height": 48, "fov_x_deg": 90, "axes": "ros"},
        "back door": {"width": 32, "height": 24, "eye": (0, 0, 0), "target": (-1, 0, 0)},
    },
}
BOX = np.zeros((48, 64), bool)
BOX[16:24, 40:56] = True


@pytest.fixture(scope="module")
def shots(tmp_path_factory):
    return tmp_path_factory.mktemp("unrealcv").resolve() / "shots"


@pytest.fixture(scope="module")
def owner(environment, shots):
    with lenscast.launch(workers=2, timeout=120, unrealcv_port=0, unrealcv_dir=shots) as owner:
        yield owner
        eventually(lambda: owner.stats()["sessions"] == 1 and owner.stats()["reply_mb"] == 0)
    assert exit_status(owner) == 0


@pytest.fixture
def level(owner):
    world = owner.world("default")
    world.load(SCENE)
    return world


@pytest.fixture
def wire(owner, level):
    with Wire(owner) as wire:
        yield wire


@pytest.fixture
def api(owner, level):
    """It must never warn that the server lacks a command."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        api = UnrealCv_API(owner.stats()["unrealcv_port"], "127.0.0.1", (64, 48))
        yield api
    api.client.disconnect()


def test_api_pictures(api, shots):
    assert api.obj_dict == {"box": [0, 0, 255], "coffee%20mug": [0, 255, 0]}
    assert api.cam[0] == {"location": [0, 0, 0], "rotation": [0, 0, 0], "fov": "90.000000"}
    for mode in ("png", "bmp"):  # Both come back as B, G, R.
        assert (api.get_image(0, "lit", mode)[BOX] == (0, 0, 255)).all()
        assert np.array_equal(api.get_image(0, "seg", mode), BOX[..., None] * (255, 0, 0))
        assert np.array_equal(api.get_image(0, "normal", mode), BOX[..., None] * (128, 128, 0))
    assert np.array_equal(api.get_mask(api.get_image(0, "object_mask"), "box") > 0, BOX)
    assert np.allclose(api.get_depth(0), np.where(BOX, 200, 65504)[..., None], atol=1e-3, rtol=0)
    assert [image.shape for image in api.get_image_multicam([0, 1])] == [(48, 64, 3), (24, 32, 3)]
    assert np.allclose(api.get_image_multimodal(0)[20, 48], (0, 0, 255, 200))
    wanted = {1: {"object_mask": {"mode": "png", "inverse": False}}}
    assert tuple(api.get_img_batch(wanted)[1]["object_mask"]["img"][12, 16]) == (0, 255, 0)
    assert api.save_image(0, "depth", "api.npy") == "api.npy"
    assert np.array_equal(np.load(shots / "api.npy") < 1000, BOX)


def test_api_objects(api, level):
    assert api.get_obj_bounds("box") == [200, 50, 0, 202, 150, 50]
    api.set_obj_location("box", [1e-05, 20, -30.5])
    api.set_obj_rotation("box", [40, 270, 20])  # Roll, yaw and pitch.
    api.set_obj_scale("box", [2, 3, 4])
    assert api.build_pose_dic(["box"]) == {"box": [0, 20, -30.5, 20, -90, 40]}
    assert api.get_obj_scale("box") == [2, 3, 4]
    corners = {tuple(vertex) for vertex in api.get_vertex_locations("box")}
    assert corners == {(), *itertools.product((-1, 1), (-50, 50), (-25, 25))}
    assert api.get_obj_size("box") == [4, 300, 200]
    assert api.get_obj_uclass("box") == "StaticMeshActor"

    api.destroy_obj("box")
    assert api.set_new_obj("CubeActor", "crate", (250, 0, 0)) == "crate"
    assert api.get_obj_pose("crate") == [250, 0, 0, 0, 0, 0]
    assert level.annotation_color("crate") == tuple(api.obj_dict["crate"])
    assert list(level.objects()) == ["coffee mug", "crate"]
    api.set_hide_objects(["crate"])
    assert api.get_depth(0).min() == 65504
    api.set_show_obj("crate")
    assert np.count_nonzero(np.isclose(api.get_depth(0), 200)) == 16 * 16


def test_api_cameras(api):
    assert api.get_camera_list() == ["front", "back%20door"]
    assert re.fullmatch(r"FusionCameraActor_\d+", api.set_new_camera())
    api.set_new_obj("FusionCameraActor", "drone", (1, 2, 3))
    assert [api.cam[i]["location"] for i in (2, 3)] == [[0, 0, 0], [1, 2, 3]]
    api.set_obj_location("drone", (4, 5, 6))
    api.set_cam_rotation(3, [10, 20, 30])
    api.set_cam_fov(3, 45)
    assert (api.get_cam_pose(3), api.get_cam_fov(3)) == ([4, 5, 6, 10, 20, 30], "45.000000")
    assert api.get_obj_uclass("drone") == "FusionCameraActor"
    api.destroy_obj("drone")
    assert api.get_camera_num() == 3

    api.set_cam_pose(0, [0, 100, 25, 0, 0, 0])
    assert api.move_cam_forward(0, 0, 100) is False  # No collision.
    assert api.move_cam_forward(0, 0, 500) is True
    assert api.get_cam_location(0) == [190, 100, 25]
    api.set_pause()
    assert api.get_is_paused()
    api.set_resume()
    assert not api.get_is_paused()


@pytest.mark.once
def test_unix_mode_and_plus_annotation(owner, level, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)  # It waits 2 s for a socket file.
    api = unrealcv.UnrealCvPlusAPI(owner.stats()["unrealcv_port"], "127.0.0.1", (1, 1), "unix")
    with pytest.warns(UserWarning, match="2.0.0"):
        api.clear_world_annotation()
    assert level.annotation_colors() == {}
    assert api.client.request("vget /object/box/color") == "(R=0,G=0,B=0,A=255)"
    api.annotate_object("coffee%20mug")
    assert level.annotation_colors() == {"coffee mug": (0, 255, 0)}
    api.annotate_world()
    assert level.annotation_color("box") == (0, 0, 255)
    assert [api.set_annotation_cache_enabled(on) for on in (True, False)] == [True, False]
    assert api.clear_annotation_cache() == "ok"
    api.client.disconnect()


EXCHANGES = """
vget /cameras -> front back%20door |
vget /objects   -> box coffee%20mug |
vget /camera/1/rotation -> 0.000 180.000 0.000
vget /camera/1/size -> 32 24
vset /camera/1/pose +.5 -5.25 -1e-05 -90 30 0 -> ok
vget /camera/1/pose -> 0.500 -5.250 0.000 -90.000 30.000 0.000
vset /camera/1/horizontal_fieldofview 75 -> ok
vget /camera/1/horizontal_fieldofview -> 75.000
vget /camera//fov -> 90.000000
vget /camera/2/location -> error Invalid sensor id
vget /camera/2/lit png -> error Invalid sensor id
vset /camera/2/ortho_width 1 -> error Invalid sensor id
vset /camera/2/fov 1 -> error Argument Invalid
vget /camera/2/size -> error Argument Invalid
vset /camera/1/moveto 0 0 0 -> error MoveTo only supports the player camera with id 0
vget /camera/0/lit npy -> error Invalid filename type, filename npy
vget /camera/0/lit a.jpg -> error Invalid filename type, filename a.jpg
vget /camera/0/depth png -> error Invalid filename type, filename png
vget /object/BOX/location -> 201.000 100.000 25.000
vget /object/box/bounds -> 200.00 50.00 0.00 202.00 150.00 50.00
vget /object/box/mobility -> Movable
vset /object/box/color 1 258 3 -> ok
vget /object/box/color -> (R=1,G=2,B=3,A=255)
vget /object/nothing/color -> error Cannot find object
vget /object/front/color -> error front is a camera, which has no body
vset /object/box/name box -> The name has already been set
vset /objects/spawn Dragon box -> error Failed to spawn box, object exists.
vset /objects/spawn Dragon -> error Can not find a class with name 'Dragon'
vset /objects/spawn_cube a/b -> a/b
vget /object/a/b/uclass_name -> CubeActor
vset /objects/spawn SphereActor é -> é
vget /object/é/bounds -> -50.00 -50.00 -50.00 50.00 50.00 50.00
vset /viewmode Object_Mask -> ok
vget /viewmode -> object_mask
vset /viewmode XRay -> error Can not set ViewMode to xray
vget /unrealcv/echo 1:2 -> 1:2
vget /unrealcv/version -> 1.1.0
vget /scene/name -> Lenscast
vget /level/name -> default
vbatch none -> ok
vbatch -2 -> ok
"""


def test_reply_texts(wire):
    assert wire.greeting == b"connected to Lenscast"
    for line in EXCHANGES.strip().splitlines():
        command, reply = line.removesuffix("|").split(" -> ")
        assert wire.ask(command) == reply, command
    assert wire.ask("vset /object/box/name a/b") == (
        "error Renaming an object to overwrite an existing object is not allowed: a/b"
    )
    assert wire.ask("vset /camera/0/projection_type Fish") == (
        "error Can not support camera mode Fish, available options are perspective and orthographic"
    )
    assert re.fullmatch(r"CubeActor_\d+", wire.ask("vset /objects/spawn_cube box"))
    lines = wire.ask("vget /object/box/vertex_location").splitlines(keepends=True)
    assert "-1.00000     50.00000     25.00000\n" in lines
    assert wire.ask("vget /unrealcv/help").splitlines()[::2] == (
        wire.ask("vget /unrealcv/commands").splitlines()
    )


def test_refusals_change_nothing(wire, level):
    revision = level.capture("back door").revision
    numbers = ("5.", "nan", "inf", "0x1", "1e", "", "1 2")
    for command in ("", "vget", "vget /Objects", *(f"vset /camera/0/fov {n}" for n in numbers)):
        assert wire.ask(command) == f"error No handler found for URI '{command}'"
    for command in (
        "vrun setres 640x480w",
        "DisableAllScreenMessages",
        "vbp box jump",
        "vset /action/game/level Two",
        "vget /camera/0/optical_flow bmp",
        "vset /camera/0/exposure_bias 1",
        "vget /camera/0/lit_shared",
    ):
        assert wire.ask(command).startswith(f"error Only Unreal Engine can run '{command}'")
    for command, cause in {
        "vset /camera/0/fov 180": "179.999",
        "vset /camera/0/size 0 4": "0x4",
        "vset /camera/0/size 16384 16384": "at most",
        "vset /camera/0/ortho_width -1": "at least",
        "vset /object/box/scale 1 0 1": "zero",
        "vset /object/box/location 1e999 0 0": "too large",
        "vset /objects/spawn_cube " + "x" * 256: "255 bytes",
        "vget /unrealcv/echo " + "x" * 100_000: "4096 bytes",
        "vbatch 99999999999999999999": "16384",
    }.items():
        assert re.match(f"error .*{cause}", wire.ask(command))
    wire.send(frame(b"0:vset /objects/spawn_cube \xff\0"))
    assert wire.read() == b"0:error No handler found for URI 'vset /objects/spawn_cube ??'"
    assert level.capture("back door").revision == revision


def test_mangled_commands_each_get_a_reply(wire):
    random = np.random.default_rng(9)
    values = ["0", "1", "7", "-3.5", "1e11", "1e-30", "", "box", "front", "png", "%20", "a/b", "é"]
    forms = [f for f in wire.ask("vget /unrealcv/commands").splitlines() if "[" in f]
    forms = [form for form in forms if not re.search("vbatch|spawn ", form)]
    commands = [
        re.sub(r"\[\w+\]", lambda _: random.choice(values), form)
        for form in random.choice(forms, 1500)
    ]
    assert all(wire.batch(*commands))


def test_file_formats(wire):
    bmp, png, npy = wire.batch(
        *(f"vget /camera/0/{k}" for k in ("seg bmp", "seg png", "depth npy"))
    )
    header = struct.pack(
        "<2sIIIIiiHH6I", b"BM", 12342, 0, 54, 40, 64, -48, 1, 32, 0, 0, 1024, 1024, 0, 0
    )
    pixels = np.where(BOX[..., None], (255, 0, 0, 255), (0, 0, 0, 255)).astype(np.uint8)
    assert bmp == header + pixels.tobytes()
    assert png[16:26] == struct.pack(">IIBB", 64, 48, 8, 6)
    assert np.array_equal(unrealcv.util.read_png(png), pixels[..., [2, 1, 0, 3]])
    text = b"{'descr': '<f4', 'fortran_order': False, 'shape': (48, 64), }"
    assert npy[: -4 * 48 * 64] == b"\x93NUMPY\1\0\x46\0" + text.ljust(69) + b"\n"
    for old in ("plane_depth", "vis_depth"):
        assert np.array_equal(wire.picture(old), decode(npy))


def test_poses_mean_what_they_do_in_unreal(wire, level):
    """A cube in front of a camera, both turned at random, against rays cast in Unreal's axes."""
    level.remove("box", "coffee mug")
    wire.ask("vset /objects/spawn_cube cube")
    random = np.random.default_rng(4)
    for _ in range(6):
        eye, view, turn = random.uniform(-1, 1, (3, 3)) * [[500] * 3, *[(89, 179, 179)] * 2]
        centre = eye + (180, 30, -20) @ axes(*view)
        wire.do(
            "vset /camera/0/pose {} {} {} {} {} {}".format(*eye, *view),
            "vset /object/cube/location {} {} {}".format(*centre),
            "vset /object/cube/rotation {} {} {}".format(*turn),
        )
        assert np.allclose(wire.numbers("vget /camera/0/pose"), [*eye, *view], atol=1e-3)
        assert np.allclose(wire.numbers("vget /object/cube/rotation"), turn, atol=1e-3)
        pose = level.capture("front").camera.pose
        assert np.allclose(pose[:3, 3], eye * MIRROR_Y / 100)
        assert np.allclose(pose[:3, :3].T, axes(*view)[[1, 2, 0]] * MIRROR_Y * [[1], [-1], [1]])

        v, u = np.mgrid[:48, :64] + 0.5
        rays = np.dstack([u**0, (u - 32) / 32, (24 - v) / 32]) @ axes(*view) @ axes(*turn).T
        start = axes(*turn) @ (eye - centre)
        enter, leave = ((side * np.sign(rays) - start) / rays for side in (-50, 50))
        hit = leave.min(2) - enter.max(2) > 0.1
        depth = wire.picture("depth")
        assert hit.sum() > 200 and (depth[leave.min(2) - enter.max(2) < -0.1] == 65504).all()
        assert np.allclose(depth[hit], enter.max(2)[hit], atol=0.1)
        normals = -(np.sign(rays) * (enter == enter.max(2, keepdims=True))) @ axes(*turn)
        assert np.mean(abs(wire.picture("normal") - 127.5 * (normals + 1))[hit] < 0.51) > 0.99


def test_size_fov_and_projection(wire, level):
    def seen():
        rows, columns = np.nonzero(wire.picture("seg").any(2))
        return columns.min(), columns.max() + 1, rows.min(), rows.max() + 1

    wire.do("vset /camera/0/size 128 40")
    assert seen() == (80, 112, 4, 20)
    wire.do("vset /camera/0/ortho_width 640", "vset /camera/0/projection_type ORTHOGRAPHIC")
    assert seen() == (74, 94, 10, 20)
    wire.do(f"vset /camera/0/fov {np.degrees(2 * np.arctan(2))}", "vset /object/front/name eye")
    assert seen() == (74, 94, 10, 20)
    wire.do("vset /camera/0/projection_type perspective")
    assert seen() == (72, 88, 12, 20)
    level.add_camera("fish", lenscast.Camera(16, 16, lens="fisheye", fov_x_deg=200))
    assert wire.ask("vget /cameras") == "eye back%20door fish "
    assert wire.ask("vget /camera/2/fov") == "200.000000"
    assert "fisheye" in wire.ask("vset /camera/2/size 8 8")
    assert wire.picture("lit", 2).shape == (16, 16, 3)


def test_there_is_always_a_world_and_a_camera(owner, wire, level):
    level.delete()
    assert wire.batch("vget /objects", "vget /cameras") == [b"", b"PawnSensor "]
    assert (wire.picture("depth") == np.full((480, 640), 65504)).all()
    level = owner.world("default")
    assert not level.cameras()
    name = wire.ask("vset /cameras/spawn")
    assert list(level.cameras()) == ["PawnSensor", name]


def test_mounted_cameras_and_renaming(wire, level):
    level.spawn("cart", shape="box", size=(0.1,) * 3, position=(0, 1, 0), rpy_deg=(0, 0, 90))
    level.spawn(
        "screen", shape="plane", position=(0, 0, 9), surface={"mode": "mirror", "hidden": ["cart"]}
    )
    level.add_camera("ride", lenscast.Camera(8, 8, parent="cart", position=(1, 0, 0), axes="ros"))
    assert wire.ask("vget /camera/2/pose") == "0.000 -200.000 0.000 0.000 -90.000 0.000"
    level.capture("front")  # The client now knows the old names.
    wire.do(
        "vset /camera/2/location 50 0 0",
        "vset /object/cart/name wagon",
        "vset /object/box/name red%20box",
        "vset /object/wagon/location 0 -100 70",
    )
    assert wire.ask("vget /camera/2/pose") == "50.000 0.000 70.000 0.000 -90.000 0.000"
    assert wire.ask("vget /objects") == "red%20box coffee%20mug wagon screen "
    assert np.array_equal(level.capture("front").mask("red box"), BOX)
    assert level.objects()["red box"].id == 1


def test_robots_and_terrains(wire, level, tmp_path):
    (tmp_path / "arm.urdf").write_text(
        """<robot name="arm"><link name="base"/><link name="hand"><visual><origin xyz="1 0 0"/>
        <geometry><box size="0.2 0.2 0.2"/></geometry></visual></link>
        <joint name="turn" type="continuous"><parent link="base"/><child link="hand"/>
        <axis xyz="0 0 1"/></joint></robot>"""
    )
    level.spawn("arm", model=tmp_path / "arm.urdf", position=(0, 0, 1))
    level.add_camera("wrist", lenscast.Camera(8, 8, parent="arm", link="hand", axes="ros"))
    wire.do("vset /camera/2/location 50 0 100")
    level.update({"arm": {"joints": {"turn": np.pi / 2}}})
    assert wire.ask("vget /camera/2/pose") == "0.000 -50.000 100.000 0.000 -90.000 0.000"
    assert list(wire.numbers("vget /object/arm/bounds")) == [-10, -110, 90, 10, -90, 110]
    vertices = wire.numbers("vget /object/arm/vertex_location").reshape(-1, 3)
    assert np.allclose(abs(vertices - (0, -100, 0)), 10)

    level.add_terrain("land", heights=np.full((3, 3), -2.0), size=(20, 20))
    assert wire.ask("vget /object/land/mobility") == "Static"
    wire.do("vget /object/land/vertex_location", "vset /camera/0/moveto 0 0 -900")
    assert wire.ask("vget /camera/0/location") == "0.000 0.000 -190.000"


def test_every_name_is_one_word(wire, level):
    spaces = [c for c in map(chr, range(32, 0x3001)) if c.isspace()]
    names = ["100%", "a%20b", "a b", "Box", " " * 255, *(f"x{c}y" for c in spaces)]
    shapes = [{"name": n, "shape": "box", "position": (i, 0, 0)} for i, n in enumerate(names)]
    level.load({"objects": [*shapes, {"name": "box", "shape": "box", "position": (-1, 0, 0)}]})
    places = [
        wire.numbers(f"vget /object/{w}/location")[0] for w in wire.ask("vget /objects").split()
    ]
    assert places == [*range(0, 100 * len(names), 100), -100]


def test_files_stay_in_the_folder(wire, shots):
    for name in ("a.png", "new/deeper/é.BMP", "back\\slash.png", f"{shots}/whole.png"):
        assert wire.ask(f"vget /camera/0/seg {name}") == name
        assert np.array_equal(decode((shots / name.replace("\\", "/")).read_bytes()).any(2), BOX)
    assert f"\nConfig file: {shots}/unrealcv.ini\nPort: " in wire.ask("vget /unrealcv/status")
    first, second = wire.batch("vget /camera/0/lit", "vget /camera/0/depth")
    assert re.fullmatch(rf"{shots}/\d{{8}}\.png", first.decode())
    assert np.array_equal(np.load(second.decode()) < 1000, BOX)
    wire.batch(
        "vset /camera/0/size 640 480", "vget /camera/0/lit b.png", "vget /camera/1/lit b.png"
    )
    assert decode((shots / "b.png").read_bytes()).shape == (24, 32, 3)

    outside = shots.with_name("shots-too")
    outside.mkdir()
    (shots / "door").symlink_to(outside)
    (shots / "link.png").symlink_to(outside / "x.png")
    (shots / "folder.png").mkdir()
    for name, cause in {
        "../shots-too/x.png": "inside",
        "new\\..\\..\\x.png": "inside",
        f"{outside}/x.png": "inside",
        f"{shots}/../x.png": "inside",
        "C:\\x.png": "inside",
        "door/x.png": "links",
        "link.png": "links",
        "folder.png": "directory",
    }.items():
        assert re.match(f"error .*{cause}", wire.ask(f"vget /camera/1/lit {name}"))
    assert sorted(shots.parent.iterdir()) == [shots, outside]
    assert not [*outside.iterdir(), *shots.glob(".*")]


def test_a_picture_replaces_an_earlier_one_and_no_other_file(wire, shots):
    pixels = np.full((48, 64, 4), 255, np.uint8)
    np.save(shots / "users.npy", np.ones((48, 64), "<f4"))
    for suffix in ("png", "bmp"):
        cv2.imwrite(str(shots / f"users.{suffix}"), pixels)
    for kind, suffix in (("lit", "png"), ("seg", "bmp"), ("depth", "npy")):
        before = (shots / f"users.{suffix}").read_bytes()
        assert re.match("error .*did not make", wire.ask(f"vget /camera/0/{kind} users.{suffix}"))
        assert (shots / f"users.{suffix}").read_bytes() == before
        for camera in (0, 1, 0):
            assert wire.ask(f"vget /camera/{camera}/{kind} own.{suffix}") == f"own.{suffix}"


def test_framing(owner, wire):
    data = frame("no id") + frame("4294967296:vget /unrealcv/echo a") + frame("7:vget /level/name")
    for byte in data:
        wire.send(bytes([byte]))
    assert [wire.read(), wire.read()] == [b"4294967296:a", b"7:default"]
    for junk in (b"GET / HTTP/1.1\r\n", MAGIC + bytes(4), MAGIC + b"\xff" * 4):
        with Wire(owner) as other:
            other.send(junk)
            assert other.read() is None


def test_a_batch_of_thousands_is_answered_in_order(owner, level):
    client = unrealcv.Client(("127.0.0.1", owner.stats()["unrealcv_port"]))
    assert client.connect()
    commands = []
    for x in range(1000):
        last = "vget /camera/0/depth npy" if x % 10 == 0 else "vget /object/box/location"
        commands += [f"vset /object/box/location {201 + x / 10} 100 25", last]
    replies = client.request(commands)[1::2]
    client.disconnect()
    found = [decode(r).min() + 1 if isinstance(r, bytes) else float(r.split()[0]) for r in replies]
    assert np.allclose(found, 201 + np.arange(1000) / 10)


def test_vbatch_waits_for_its_last_command_and_runs_as_one(owner, wire):
    moves = [f"vset /object/box/location {x} 0 0" for x in range(3000)]
    data = frames(["vbatch 3001", *moves, "vset /object/box/location -1 0 0"])
    wire.send(data[:-1])
    assert wire.read() == b"0:ok"
    with Wire(owner) as other:
        assert other.numbers("vget /object/box/location")[0] == 201
        wire.send(data[-1:])
        while (x := other.numbers("vget /object/box/location")[0]) != -1:
            assert x == 201
    assert [wire.read() for _ in range(3001)] == [b"%d:ok" % (n + 1) for n in range(3001)]


def test_what_was_sent_before_leaving_takes_effect(owner, level, shots):
    commands = ["vget /camera/0/lit bmp"] * 200
    with Wire(owner) as wire:
        wire.send(frames([*commands, "vset /object/box/destroy", "vget /camera/0/lit last.png"]))
    eventually(lambda: owner.stats()["sessions"] == 1)
    assert "box" not in level.objects() and (shots / "last.png").exists()
