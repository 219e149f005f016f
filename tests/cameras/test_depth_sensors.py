"""The stereo and lidar sensors and the intensity pass, against geometry and closed forms."""

import numpy as np
import pytest
from PIL import Image

import lenscast
from lenscast import Camera
from oracle.lenses import rays
from support import CAMERA, WALL, assert_same_pixels, raises
from support.stage import to_linear

FOCAL = 500
EXACT = {
    **{"sensor": "stereo", "baseline": 0.05, "projector": 0},
    **{"disparity_noise": 0, "disparity_step": 0, "fattening": 0},
}
MATT = {"color": (1, 1, 1), "roughness": 1, "metalness": 0}


def sensed(world, camera=CAMERA, **noise):
    return world.capture(camera, ["depth", "depth_noisy"], noise={**EXACT, **noise})


def wall(world, depth=4, **keys):
    world.spawn("wall", **{**WALL, **MATT, "position": (0, 0, depth), **keys})


def post(world, left, right, depth):
    """Covers the columns from `left` up to `right`, from top to bottom."""
    middle, width = (left + right - 640) / 2, right - left
    place, size = (middle * depth / FOCAL, 0, depth), (width * depth / FOCAL, 9)
    world.spawn(f"post {left} {depth}", shape="plane", size=size, position=place, **MATT)


def hidden_from(offset, depths, posts):
    """For each column, whether a post lies on the line to a viewpoint `offset` to the right."""
    across = (np.arange(640) - 319.5) / FOCAL * depths
    hidden = np.zeros(640, bool)
    for left, right, depth in posts:
        crossing = (offset + (across - offset) * depth / depths) * FOCAL / depth + 320
        hidden |= (depth < depths - 1e-3) & (crossing > left) & (crossing < right)
    return hidden


@pytest.mark.parametrize("seed", range(12))
def test_what_the_second_camera_or_the_projector_cannot_see_is_lost(world, seed):
    random = np.random.default_rng(seed)
    baseline, projector = random.uniform(0.03, 0.09), random.uniform(-0.08, 0.08) * (seed % 3 > 0)
    lefts, widths = random.integers(150, 480, 3), random.integers(3, 70, 3)
    posts = list(zip(lefts, lefts + widths, random.permutation([0.5, 0.8, 1.4])))
    wall(world)
    for each in posts:
        post(world, *map(float, each))
    frame = sensed(world, baseline=baseline, projector=projector)
    depths, measured = frame["depth"][240], frame["depth_noisy"]
    expected = hidden_from(baseline, depths, posts) | hidden_from(projector, depths, posts)
    expected |= np.arange(640) + 0.5 < FOCAL * baseline / depths
    borders = np.convolve(np.diff(expected, prepend=True), np.ones(5), "same") > 0
    assert np.array_equal((measured[240] == 0)[~borders], expected[~borders])
    assert expected[100:].any() and (measured == measured[240]).all()
    np.testing.assert_allclose(measured, frame["depth"] * (measured > 0), rtol=1e-6)


def test_a_near_post_costs_its_step_in_disparity_by_default(world):
    wall(world, 2)
    post(world, 300, 360, 0.55)
    measured = world.capture(CAMERA, "depth_noisy", noise={"sensor": "stereo"})["depth_noisy"]
    lost = (measured[:, 100:] == 0).sum(axis=1)
    assert lost.mean() == pytest.approx(FOCAL * 0.05 * (1 / 0.55 - 1 / 2), abs=1.5)
    assert measured[:, 300:].all()


@pytest.mark.parametrize(("depth", "window"), [(1, 7), (2, 7), (4, 3), (2, 16)])
def test_the_error_grows_with_the_square_of_depth_and_spans_its_window(world, depth, window):
    wall(world, depth)
    errors = np.array(
        [
            sensed(world, disparity_noise=0.05, window=window, seed=seed)["depth_noisy"][:, 64:]
            for seed in range(4)
        ]
    )
    errors = (errors - depth) / (depth**2 * 0.05 / (FOCAL * 0.05))
    assert abs(errors.mean()) < 0.06 and errors.std() == pytest.approx(1, abs=0.04)
    for axis in (1, 2):
        near, far = (
            np.mean(errors * np.roll(errors, by, axis)) for by in (window // 3, 2 * window)
        )
        assert near > 0.7 and abs(far) < 0.06
    assert abs(np.mean(errors[0] * errors[1])) < 0.1


def test_readings_come_in_steps_and_within_their_range(world):
    world.spawn("floor", shape="plane", size=(90, 90), position=(0, 0.1, 0), rpy_deg=(90, 0, 0))
    keys = {"disparity_step": 0.25, "grazing_deg": 90, "min_intensity": 0}
    frame = sensed(world, max_disparity=90.1, max_depth=3, **keys)
    depth, measured = frame["depth"][240:, 100:], frame["depth_noisy"][240:, 100:]
    with np.errstate(divide="ignore"):  # The sky has no depth.
        disparity = np.floor(25 / depth / 0.25 + 0.5) * 0.25
    expected = np.where((disparity < 90.1) & (25 / disparity <= 3), 25 / disparity, 0)
    np.testing.assert_allclose(measured, expected, rtol=1e-5)
    assert not sensed(world, min_depth=30, max_depth=31, **keys)["depth_noisy"][250:].any()


@pytest.mark.parametrize("fattening", [1.5, 4])
def test_near_outlines_fatten_but_slopes_stay_where_they_are(world, fattening):
    wall(world, 1.5, rpy_deg=(20, 25, 0))
    world.spawn("card", shape="plane", size=(0.2, 0.2), position=(0, 0, 0.5), **MATT)
    frame = sensed(world, fattening=fattening)
    card, measured = frame["depth"] < 0.6, frame["depth_noisy"]
    grown = np.isclose(measured, 0.5) & ~card
    assert grown.sum() / (4 * 200) == pytest.approx(fattening, rel=0.2)
    assert len(np.unique(grown[140:340, 420:].sum(axis=1))) > 1  # It is ragged.
    rest = (measured > 0) & ~grown
    np.testing.assert_allclose(measured[rest], frame["depth"][rest], rtol=1e-6)


SURFACES = {
    "white": ({}, 1, 1),
    "dark blue": ({"color": (0, 0, 0.4)}, 1, 1),
    "satin plastic": ({"roughness": 0.5}, 1, 1),
    "rough metal": ({"metalness": 1, "roughness": 0.8}, 1, 1),
    "black": ({"color": (0.05, 0.05, 0.05)}, 0, 1),
    "glass": ({"transmission": 1, "roughness": 0}, 0, 0),
    "chrome": ({"metalness": 1, "roughness": 0.02}, 0, 0),
    "mirror": ({"surface": {"mode": "mirror"}}, 0, 0),
}


@pytest.mark.parametrize("name", SURFACES)
def test_surfaces_that_return_too_little_drop_out(world, name):
    keys, *shares = SURFACES[name]
    wall(world, 2)
    place = {"shape": "plane", "size": (0.5, 0.5), "position": (0.5, 0, 1.9)}
    world.spawn("card", **place, rpy_deg=(180, 0, 0), **{**MATT, **keys})
    for sensor, share in zip(("stereo", "lidar"), shares):
        kept = world.capture(CAMERA, "depth_noisy", noise={"sensor": sensor})["depth_noisy"] > 0
        assert kept[180:300, 392:510].mean() == share, sensor
        assert kept[:, 20:375].all()


def test_a_highlight_blinds_a_stereo_camera(world):
    wall(world, 2, roughness=0.2)
    kept = sensed(world)["depth_noisy"] > 0
    slant = np.degrees(np.arccos(rays(CAMERA)[1][..., 2]))
    # 0.04 D V is 1 where the lobe has fallen to a 6.25th.
    edge = np.degrees(np.arcsin(np.sqrt(1.5 * 0.2**4 / (1 - 0.2**4))))
    assert not kept[slant < edge - 0.7].any() and kept[:, 20:][slant[:, 20:] > edge + 0.7].all()


@pytest.mark.parametrize("sensor", ["stereo", "lidar"])
def test_grazing_angles_drop_out(world, sensor):
    wall(world, 2)
    noise = {"sensor": sensor, "grazing_deg": 25}
    kept = world.capture(CAMERA, "depth_noisy", noise=noise)["depth_noisy"] > 0
    slant = np.degrees(np.arccos(rays(CAMERA)[1][..., 2]))
    assert kept[slant < 19].all() and not kept[slant > 26].any()


def test_dropout_takes_its_share_of_a_lidars_readings(world):
    wall(world, 2)
    frame = world.capture(CAMERA, "depth_noisy", noise={"sensor": "lidar", "dropout": 0.3})
    assert (frame["depth_noisy"] == 0).mean() == pytest.approx(0.3, abs=0.005)


def test_a_lidar_reaches_further_on_brighter_surfaces(world):
    lidar = lenscast.lidar([1, 0, -1], 3600, axes="opencv")
    for grey, depth, share in [(0.1, 95, 1), (0.1, 190, 0), (0.9, 280, 1), (0.0, 60, 0)]:
        color = [1.055 * grey ** (1 / 2.4) - 0.055 if grey else 0] * 3
        world.load({})
        wall(world, depth, color=color)
        frame = world.capture(lidar, ["distance", "depth_noisy"], noise={"range_noise": 0})
        kept = frame["depth_noisy"][frame["distance"] > 0] > 0
        assert len(kept) > 100 and kept.mean() == pytest.approx(share, abs=0.05), (grey, depth)


def returned(albedo, roughness, metalness, cosine):
    """Pi times glTF's BRDF times the cosine, with the light at the eye."""
    alpha2 = roughness**4
    distribution = alpha2 / (cosine**2 * (alpha2 - 1) + 1) ** 2
    visibility = 1 / (4 * cosine * np.sqrt(cosine**2 * (1 - alpha2) + alpha2))
    specular = (0.04 + (albedo - 0.04) * metalness) * distribution * visibility
    return np.minimum((albedo * (1 - metalness) + specular) * cosine, 1)


@pytest.mark.parametrize("seed", range(6))
def test_intensity_follows_the_brdf_on_any_lens(world, seed):
    random = np.random.default_rng(seed)
    color, roughness, metalness = random.random(3), random.uniform(0.3, 1), seed % 3 / 2
    wall(world, 3, color=color, roughness=roughness, metalness=metalness)
    camera = [CAMERA, Camera(90, 60, lens="fisheye", fov_x_deg=170)][seed % 2]
    frame = world.capture(camera, ["intensity", "distance"])
    hit = frame["distance"] > 0
    expected = returned(to_linear(color).max(), roughness, metalness, rays(camera)[1][hit][:, 2])
    np.testing.assert_allclose(frame["intensity"][hit], expected, rtol=2e-3)
    assert not frame["intensity"][~hit].any()
    assert np.array_equal(frame.point_cloud().intensities, frame["intensity"][hit])


def test_textures_and_vertex_colours_count(world, tmp_path):
    stripes = np.repeat([0, 255, 128, 255], 16).astype(np.uint8)
    Image.fromarray(np.tile(stripes, (64, 1))).save(tmp_path / "stripes.png")
    wall(world, 2, size=(1.6, 9), texture=tmp_path / "stripes.png")
    frame = world.capture(CAMERA, ["intensity", "depth_noisy"], noise=EXACT)
    columns = [170, 270, 370, 470]
    cosines = rays(CAMERA)[1][240, columns, 2]
    expected = returned(to_linear(stripes[::16] / 255), 1, 0, cosines)
    np.testing.assert_allclose(frame["intensity"][240, columns], expected, atol=0.004)
    assert (frame["depth_noisy"][:, columns] > 0).mean(axis=0).tolist() == [0, 1, 1, 1]

    world.load({})
    corners = [f"v {x} {y} 2 0 0.5 0.2" for x, y in [(-1, -1), (0, 1), (1, -1)]]
    (tmp_path / "green.obj").write_text("\n".join([*corners, "f 1 2 3"]))
    world.spawn("green", model=tmp_path / "green.obj", up_axis="z", roughness=1)
    middle = world.capture(CAMERA, "intensity")["intensity"][240, 320]
    assert middle == pytest.approx(returned(to_linear(0.5), 1, 0, 1), abs=0.004)


@pytest.mark.parametrize("size", [(1, 1), (3, 70), (37, 5), (101, 67)])
def test_any_size_works_and_one_seed_gives_one_result(world, size):
    wall(world, 2)
    world.spawn("ball", shape="sphere", size=(0.3,) * 3, position=(0.1, 0, 0.6), **MATT)
    camera = Camera(*size, fov_x_deg=40)
    keys = {"preset": "realsense-d435", "fattening": 16, "window": 1, "projector": -30}
    first, again = (
        world.capture(camera, passes, noise=keys)
        for passes in (["depth_noisy"], ["depth_noisy", "rgb", "intensity", "depth"])
    )
    assert_same_pixels(first, again, ["depth_noisy"])
    assert np.isfinite(first["depth_noisy"]).all() and (first["depth_noisy"] >= 0).all()


def test_a_preset_gives_its_devices_figures_under_the_other_keys(world):
    wall(world, 2)

    def readings(**noise):
        return world.capture(CAMERA, "depth_noisy", noise=noise)["depth_noisy"]

    for preset, baseline, step in [("realsense-d455", 0.095, 1 / 32), ("kinect-v1", 0.075, 1 / 8)]:
        measured = readings(preset=preset)
        assert (measured == 0).sum(axis=1).mean() == pytest.approx(FOCAL * baseline / 2, abs=1)
        steps = FOCAL * baseline / np.unique(measured)[1:] / step
        assert len(steps) > 3 and np.allclose(np.diff(steps), -1, atol=1.01)
        assert np.allclose(steps, steps.round(), atol=1e-3)
    assert not readings(preset="oak-d", baseline=0.4).any()  # 100 pixels are beyond its search.


@pytest.mark.parametrize(
    ("noise", "camera", "cause"),
    [
        ({"preset": "d435"}, CAMERA, "realsense-d435"),
        ({"window": 5}, CAMERA, "'window' needs the 'sensor' .?stereo"),
        ({"sensor": "stereo", "edge_dropout": 1}, CAMERA, "simple.* or .*lidar"),
        ({"sensor": "lidar", "baseline": 1}, CAMERA, "simple.* or .*stereo"),
        ({"sensor": "lidar", "preset": "oak-d"}, CAMERA, "'preset' needs"),
        ({"dropout": 0.1}, CAMERA, "'simple' has no"),
        ({"sensor": "stereo"}, Camera(8, 8, lens="fisheye"), "needs a pinhole"),
    ],
)
def test_a_key_that_would_do_nothing_is_refused(world, noise, camera, cause):
    with raises("invalid_argument", cause):
        world.capture(camera, "depth_noisy", noise=noise)


@pytest.mark.parametrize(("given", "baseline"), [({}, 0.2), ({"baseline": 0.08}, 0.08)])
def test_a_rigs_own_baseline_is_the_default(world, given, baseline):
    wall(world)
    camera = Camera(K=CAMERA.K, baseline=0.2)
    noise = {"sensor": "stereo", "disparity_noise": 0, **given}
    row = world.capture(camera, "depth_noisy", noise=noise)["depth_noisy"][240]
    assert abs(np.count_nonzero(row == 0) - FOCAL * baseline / 4) <= 1
