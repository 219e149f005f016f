"""Baked models of earlier layouts. What is right is the same world, made now from its files."""

import zipfile

import numpy as np
import pytest

import lenscast
from support import ROOT, assert_same_pixels, urdfs
from support.jointed_arm import arm
from support.model_files import rigged_gltf
from support.raw_client import RawClient
from support.stage import Card

# Each is `furnish`, saved by a release that baked models of that version. Never write one again.
FIXTURES = sorted((ROOT / "tests" / "fixtures").glob("world-1-models-*.lenscast"))
VIEW = lenscast.Camera(160, 120, eye=(0.3, -7, 4), target=(0, 0, 1))
PASSES = ("rgb", "instance", "part", "depth", "normal", "object_coords")


def painted_card():
    """It has something in every field of a material."""
    card = Card()
    checks = np.uint8([[(255, 40, 0, 255), (0, 90, 255, 90)], [(9, 200, 9, 200), (255,) * 4]])
    card["samplers"] = [{"magFilter": 9728, "wrapS": 33648, "wrapT": 33071}]
    shift = {"KHR_texture_transform": {"offset": [0.2, 0.1], "scale": [2, 1.5]}}
    card.attributes.update(
        TEXCOORD_1=card.accessor(Card.UV[::-1]),
        COLOR_0=card.accessor([(1, 1, 1), (1, 0.5, 1), (0.5, 1, 1), (1, 1, 0.5)]),
    )
    card.pbr.update(
        baseColorFactor=[0.9, 0.8, 0.7, 1],
        metallicFactor=0.3,
        roughnessFactor=0.6,
        baseColorTexture=card.texture(checks, sampler=0) | {"extensions": shift, "texCoord": 1},
        metallicRoughnessTexture=card.texture((0, 200, 100)),
    )
    card.material.update(
        alphaMode="MASK",
        alphaCutoff=0.6,
        doubleSided=True,
        emissiveFactor=[0.1, 0.2, 0.3],
        emissiveTexture=card.texture((255, 128, 64)),
        normalTexture=card.texture((190, 128, 230)) | {"scale": 0.7},
        occlusionTexture=card.texture((60, 60, 60)) | {"strength": 0.4},
    )
    return card


def write_models(folder):
    for name, gltf in {"card": painted_card(), "arm": arm(), "rig": rigged_gltf()}.items():
        (folder / f"{name}.glb").write_bytes(gltf.glb())
    sky = b"\x80\x40\x20\x82" * 4 + b"\x20\x40\x80\x80" * 4
    (folder / "sky.hdr").write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 4\n" + sky)
    links = "".join(f'<link name="{name}">{urdfs.BOX}</link>' for name in "abcd")
    place, limit = '<origin xyz="0.25 0 0.05"/>', '<limit lower="-1" upper="2"/>'
    mimic = '<mimic joint="turn" multiplier="-2" offset="0.1"/>'
    joints = [
        urdfs.joint("turn", "a", "b", inside=f'{place}{limit}<axis xyz="0 1 0"/>'),
        urdfs.joint("follow", "b", "c", "continuous", f'{place}{mimic}<axis xyz="0 0 1"/>'),
        urdfs.joint("slide", "c", "d", "prismatic", place + limit),
    ]
    urdfs.write(folder / "robot.urdf", links + "".join(joints))


def furnish(world, folder):
    sun = {"type": "sun", "direction": (0.3, 0.5, -1)}
    world.configure(lights=[sun, {"type": "environment", "image": folder / "sky.hdr"}], time=0.6)
    grass = np.uint8([[(40, 160, 40), (90, 90, 20)]])
    heights = np.arange(12).reshape(3, 4) / -20
    world.add_terrain("ground", heights, size=(9, 9), layers=[{"name": "grass", "texture": grass}])
    world.spawn("card", model=folder / "card.glb", position=(2, 1, 1), rpy_deg=(60, 0, 0))
    hair, bend = {"count": 20, "length": 0.3, "width": 0.04}, {"clip": "bend"}
    world.spawn("arm", model=folder / "arm.glb", animation=bend, groom=hair, position=(-2, 0, 1))
    world.spawn("rig", model=folder / "rig.glb", animation={"clip": 0}, scale=0.3)
    world.update({"rig": {"double_sided": True, "position": (-1, 1.5, 0.3)}})
    world.spawn("robot", model=folder / "robot.urdf", scale=2, position=(0, -2, 1))
    world.step(joints={"robot": {"turn": -0.4, "slide": 0.2}})


def assets_of(path):
    with zipfile.ZipFile(path) as archive:
        return [archive.read(name) for name in archive.namelist() if name.startswith("assets/")]


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_the_models_of_every_release_load_whole(client, world, tmp_path, fixture):
    write_models(tmp_path)
    furnish(world, tmp_path)
    (loaded := client.world()).load(fixture)
    loaded.save(tmp_path / "again.lenscast")
    (again := client.world()).load(tmp_path / "again.lenscast")
    assert loaded.robot("robot").joints == world.robot("robot").joints
    assert [o.parts for o in loaded.objects().values()] == [
        o.parts for o in world.objects().values()
    ]
    for time in (0.6, 1.2):
        right, *frames = (
            each.step(joints={"robot": {"turn": time}}, time=time, cameras=VIEW, passes=PASSES)
            for each in (world, loaded, again)
        )
        assert all(right.mask(name).any() for name in world.objects())
        for frame in frames:
            assert_same_pixels(right, frame)


def test_a_damaged_block_of_an_old_layout_is_refused(server):
    blocks = assets_of(FIXTURES[0].with_name("world-1-models-8.lenscast"))
    robot = next(block for block in blocks if any(block[28:32]))
    links = 16 * int.from_bytes(robot[28:32], "little")
    raw = RawClient(server.address)
    for at, damage in [
        (4, b"\5"),  # Versions that no release wrote.
        (4, b"\x09"),
        (28, b"\xff\xff\xff\xff"),
        (links, b"\xff" * 8),
        (links + 8, b"\xff" * 8),
        (links + 8, b"\1"),  # Too few links for its parts.
        *((at, b"\xff\xff\xff") for at in range(48, 96, 8)),
    ]:
        block = robot[:at] + damage + robot[at + len(damage) :]
        assert raw.refusal("model.upload", block, baked={"attachment": 0}) == "bad_model", at
    assert raw.call("model.upload", robot, baked={"attachment": 0})["parts"] == 4
    raw.file.close()
    raw.socket.close()


def test_the_version_that_is_baked_now_has_a_fixture(world, tmp_path):
    world.spawn(
        "robot", model=urdfs.write(tmp_path / "a.urdf", f'<link name="a">{urdfs.BOX}</link>')
    )
    world.save(tmp_path / "now.lenscast")
    (version,) = {block[4] for block in assets_of(tmp_path / "now.lenscast")}
    fixture = FIXTURES[0].with_name(f"world-1-models-{version}.lenscast")
    assert {block[4] for block in assets_of(fixture)} == {version}
