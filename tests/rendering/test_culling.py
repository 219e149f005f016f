"""Neither the portable code nor testing every triangle changes a byte."""

import numpy as np
import pytest
import trimesh
from PIL import Image

import lenscast
from lenscast import Camera
from oracle.raycast import random_rotation, rigid
from support import ALL_PASSES, DEMO, TABLETOP, assert_same_pixels, lumpy_ball, needs_assets


@pytest.fixture(scope="module")
def servers():
    with (
        lenscast.launch(culling="off", workers=1) as off,
        lenscast.launch(culling="on", workers=1) as on,
        lenscast.launch(culling="portable", workers=1) as portable,
    ):
        yield off, on, portable


def cameras_around(seed, count, distances):
    """From inside the scene to so far that most triangles cover no pixel centre."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        direction = random.normal(size=3)
        direction[2] = abs(direction[2])
        eye = direction / np.linalg.norm(direction) * np.exp(random.uniform(*np.log(distances)))
        width, height = random.integers(20, 240, 2)
        K = [[width, random.uniform(-9, 9), width / 2], [0, width, height / 2], [0, 0, 1]]
        yield Camera(width, height, K=K, eye=eye, target=random.uniform(-0.1, 0.1, 3))


def assert_culling_changes_nothing(servers, scene, cameras, quality=None):
    cameras = list(cameras)
    worlds = [server.world() for server in servers]
    for world in worlds:
        world.load(scene)
    frames = (world.capture_many(cameras, ALL_PASSES, quality=quality) for world in worlds)
    seen = 0
    for plain, *others in zip(*frames):
        for other in others:
            assert_same_pixels(plain, other)
        seen += np.count_nonzero(plain["instance"])
    assert seen > 5000


@pytest.mark.parametrize("seed", range(3))
def test_closed_open_mirrored_and_sliver_meshes(servers, seed):
    random = np.random.default_rng(seed)
    ball = lumpy_ball(random)
    slivers = random.uniform(-0.4, 0.4, (3000, 1, 3)) + random.normal(size=(3000, 3, 3)) * (
        np.exp(random.uniform(-9, -2, (3000, 3, 1)))
    )
    geometries = [
        {"mesh": ball},
        {"mesh": ball, "double_sided": False},
        {"mesh": {**ball, "faces": ball["faces"][:, ::-1]}},
        {"mesh": {**ball, "faces": ball["faces"][::2]}},
        {"mesh": {"vertices": slivers.reshape(-1, 3), "faces": np.arange(9000).reshape(-1, 3)}},
        {"shape": "sphere", "size": (0.3, 0.4, 0.5)},
        {"shape": "box", "size": (0.3, 0.2, 0.4)},
    ]
    objects = [
        {
            "name": str(index),
            **geometry,
            "pose": rigid(random_rotation(random), random.uniform(-0.5, 0.5, 3)),
            "scale": random.choice([-1, 1], 3) * random.uniform(0.6, 1.3, 3),
        }
        for index, geometry in enumerate(geometries)
    ]
    assert_culling_changes_nothing(
        servers, {"objects": objects}, cameras_around(seed, 16, (0.1, 9))
    )


@pytest.mark.parametrize("quality", ["plain", {"antialias": "fxaa", "ambient_occlusion": True}])
def test_fine_meshes_with_every_kind_of_material(servers, tmp_path, quality):
    random = np.random.default_rng(5)
    ball = lumpy_ball(random)
    waves = np.sin(np.indices((48, 80)).transpose(1, 2, 0) @ random.uniform(0.1, 0.4, (2, 3)))
    picture = (127 + 127 * waves).astype(np.uint8)
    mapped = {**ball, "uv": 3 * ball["vertices"][:, :2]}
    painted = trimesh.Trimesh(*ball.values(), vertex_colors=(128 + 300 * ball["vertices"]) // 1)
    painted.export(tmp_path / "painted.ply")
    looks = [
        {"mesh": mapped, "texture": picture},
        {"mesh": mapped, "texture": picture, "texture_repeat": (3, 2), "color": (1, 0.5, 0.5)},
        {"mesh": ball, "color": (0.9, 0.6, 0.1), "roughness": 0.5, "metalness": 0.4},
        {"mesh": {**ball, "normals": -ball["vertices"]}, "scale": (-1, 1, 1)},
        {"model": tmp_path / "painted.ply"},
    ]
    for wrap, smoothing in ((33071, 9729), (33648, 9729), (10497, 9728)):
        sampler = {"wrapS": wrap, "wrapT": wrap, "magFilter": smoothing}
        looks.append({"model": write_sampled(tmp_path / f"{wrap}.glb", mapped, picture, sampler)})
    objects = [
        {"name": str(i), **look, "position": (0.5 * (i % 3 - 1), 0.5 * (i // 3 - 1), 0)}
        for i, look in enumerate(looks)
    ]
    scene = {"objects": objects, "lights": [{"type": "sun"}, {"type": "sky"}]}
    assert_culling_changes_nothing(servers, scene, cameras_around(4, 5, (1, 3)), quality)


def write_sampled(path, mesh, picture, sampler):
    material = trimesh.visual.material.PBRMaterial(
        baseColorTexture=Image.fromarray(picture[::4, ::4]), metallicFactor=0
    )
    visual = trimesh.visual.TextureVisuals(mesh["uv"], material)

    def add_sampler(tree):
        tree["samplers"] = [sampler]
        tree["textures"][0]["sampler"] = 0

    body = trimesh.Trimesh(mesh["vertices"], mesh["faces"], visual=visual, process=False)
    path.write_bytes(trimesh.exchange.gltf.export_glb(body, tree_postprocessor=add_sampler))
    return path


def test_a_crowd_of_fine_meshes_that_cut_through_one_another(servers):
    random = np.random.default_rng(6)
    ball = lumpy_ball(random, 12)
    objects = [
        {"name": str(i), "mesh": ball, "pose": rigid(random_rotation(random), place), "scale": 0.3}
        for i, place in enumerate(random.uniform(-1, 1, (400, 3)) * (1, 1, 0.1))
    ]
    objects += [{**objects[i], "name": f"twin {i}", "emissive": (i % 2,) * 3} for i in range(9)]
    assert_culling_changes_nothing(servers, {"objects": objects}, cameras_around(6, 8, (0.3, 5)))


def test_vertices_and_edges_exactly_on_pixel_centres(servers):
    columns, rows = np.meshgrid(np.arange(161) / 2, np.arange(161) / 2)
    corner = np.arange(161 * 161).reshape(161, 161)[:-1, :-1].reshape(-1, 1)
    mesh = {
        "vertices": np.stack([columns, rows, np.full_like(rows, 64)], axis=-1).reshape(-1, 3),
        "faces": (corner + np.array([0, 1, 162, 0, 162, 161])).reshape(-1, 3),
    }
    cameras = [
        Camera(96, 96, K=[[64, 0, 4 + shift], [0, 64, 4 - shift], [0, 0, 1]])
        for shift in (0, 1 / 1024, 1 / 512, 1 / 256, 1 / 128, 0.25)
    ]
    assert_culling_changes_nothing(servers, {"objects": [{"name": "grid", "mesh": mesh}]}, cameras)


@pytest.mark.once
def test_the_demo(servers):
    assert_culling_changes_nothing(servers, DEMO, cameras_around(7, 12, (0.2, 3)), "plain")


@needs_assets
@pytest.mark.once
def test_real_scans(servers):
    assert_culling_changes_nothing(servers, TABLETOP, cameras_around(8, 12, (0.15, 2)))


@pytest.mark.parametrize("quality", ["fast", {"preset": "high", "motion_blur": {"samples": 2}}])
def test_shadows_multisampling_and_blur(servers, quality):
    ball = {"mesh": lumpy_ball(np.random.default_rng(3)), "double_sided": False}
    scene = {
        "lights": [{"type": "sun"}, {"type": "point", "position": (0.5, -0.5, 1), "intensity": 1}],
        "quality": {"shadow_size": 256},
        "objects": [
            {"name": "floor", "shape": "plane", "size": (3, 3), "position": (0, 0, -0.4)},
            {"name": "ball", **ball, "velocity": (3, 0, 0)},
            {"name": "aloft", **ball, "position": (0.4, -0.5, 1.5)},
        ],
    }
    assert_culling_changes_nothing(servers, scene, cameras_around(11, 5, (0.6, 5)), quality)


def write_mapped(path, mesh, random, **material):
    maps = ("baseColorTexture", "normalTexture", "metallicRoughnessTexture", "occlusionTexture")
    pictures = {
        name: Image.fromarray(random.integers(0, 256, (8, 8, 4), np.uint8)) for name in maps
    }
    material = trimesh.visual.material.PBRMaterial(**pictures, **material)
    visual = trimesh.visual.TextureVisuals(mesh["vertices"][:, :2], material)
    trimesh.Trimesh(*mesh.values(), visual=visual, process=False).export(path)
    return path


@pytest.mark.parametrize("quality", ["plain", {"shadows": True, "ambient_occlusion": True}])
def test_costly_materials_behind_and_through_one_another(servers, tmp_path, quality):
    random = np.random.default_rng(7)
    ball = lumpy_ball(random, 7)
    solid = write_mapped(tmp_path / "solid.glb", ball, random, doubleSided=True)
    leafy = write_mapped(tmp_path / "leafy.glb", ball, random, alphaMode="MASK")
    objects = [
        {"name": str(i), "model": (solid, leafy)[i % 2], "position": place}
        for i, place in enumerate(random.uniform(-0.4, 0.4, (8, 3)))
    ]
    objects += [
        {**objects[0], "name": "twin", "color": (1, 0, 0)},
        {"name": "around", "model": solid, "scale": 8},
        {"name": "floor", "shape": "plane", "size": (9, 9)},
        {"name": "rug", "shape": "plane", "size": (1, 1), "color": (0, 1, 0)},
    ]
    scene = {"objects": objects, "lights": [{"type": "sun"}], "quality": {"shadow_size": 256}}
    assert_culling_changes_nothing(servers, scene, cameras_around(7, 4, (0.5, 2)), quality)
