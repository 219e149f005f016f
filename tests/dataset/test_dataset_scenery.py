"""Sets with mirrors, and with terrain and scatters."""

import hashlib
import json
import shutil

import cv2
import numpy as np
import pytest
import webdataset
from pycocotools import mask as coco_mask

from lenscast import Camera, dataset
from lenscast.dataset import Recipe, Sampler, Samples
from oracle.set_readers import assert_bop_reprojects, coco_images, extent, rows_of
from support import FLAT_LIGHT, raises, write_card
from support.sets import CLASSES, EVERY_FORMAT, HEIGHT, PARTS, WIDTH, corners_of, hashes, read_json

pytest_plugins = ["support.sets"]
pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")]

MIRROR = {"shape": "plane", "size": (2, 1), "position": (0, 0, 2), "rpy_deg": (180, 0, 0)}
FIELD = {
    "size": 6,
    "samples": 25,
    "height": 0.3,
    "scale": 3,
    "layers": [{"name": "bare"}, {"name": "sown", "rows": [1, 0.6], "share": 0.7, "patch_size": 2}],
    "scatters": [
        {"class": "obj_000006", "grid": [0.25, 0.25], "jitter": 0.2, "region": [-1, -1, 1, 1]},
        {"class": "ledge", "density": 4, "layers": ["sown"], "radius": 1.5},
        {"density": 1},
    ],
    "viewpoints": [{"height": 0.2, "elevation_deg": 30}, {"height": 0.8, "elevation_deg": 90}],
    "roam": 0.2,
}


def flat(arrangement, _):
    arrangement.settings.update(lights=FLAT_LIGHT, quality="plain")


def samples_in(folder):
    tars = [str(tar) for tar in sorted(folder.glob("webdataset/*.tar"))]
    return [one["json"] for one in webdataset.WebDataset(tars, shardshuffle=False).decode()]


def generate(server, recipe, out, count, format=EVERY_FORMAT):
    options = {"servers": [server.address], "progress": False, "format": format}
    return dataset.generate(recipe, out=out, count=count, **options).folder


def hall(server, out, surface=()):
    """A card ahead of the camera and one behind it, with a mirror 2 m ahead."""
    write_card(card := out.with_name("card.obj"))

    def stage(arrangement, random):
        flat(arrangement, random)
        arrangement.objects = {"glass": {**MIRROR, "surface": {"mode": "mirror", **dict(surface)}}}
        for name, position in (("ahead", (0.6, 0, 1)), ("behind", (-1, 0, -1))):
            arrangement.add(name, recipe.models[0], position=position, double_sided=True)
        arrangement.cameras[0] = {"width": 120, "height": 60, "fov_x_deg": 90}

    keys = {"split": [1], "placement": {"mode": "flying"}, "distractors": {"count": 0}}
    recipe = Recipe.load(keys, models=card, customise=stage)
    return generate(server, recipe, out, 1)


@pytest.fixture(scope="module")
def mirrored(server, tmp_path_factory):
    return hall(server, tmp_path_factory.mktemp("hall") / "set")


def test_reflections_are_annotations_of_their_own(mirrored):
    content = read_json(mirrored / "coco/annotations/instances_train.json")
    assert [one["name"] for one in content["categories"]] == ["card", "mirror", "card (reflection)"]
    ((_, _, (real, mirror, twin, alone), masks),) = coco_images(mirrored)
    # With a focal length of 60, the cards of 0.4 m are at 1 m, and at 3 m and 5 m by way of it.
    assert (real["category_id"], real["bbox"]) == (1, [84, 18, 24, 24])
    assert (twin["category_id"], twin["bbox"], twin["area"]) == (3, [68, 26, 8, 8], 64)
    assert (alone["category_id"], alone["bbox"]) == (3, [46, 28, 4, 4])
    assert (mirror["category_id"], mirror["bbox"]) == (2, [30, 15, 60, 30])
    assert mirror["plane"] == pytest.approx([0, 0, -1, 2], abs=1e-6)
    assert (twin["object_id"], twin["track_id"]) == (real["id"], real["track_id"])
    assert (alone["object_id"], alone["track_id"]) == (None, 2)
    for seen, mask in zip((twin, alone), masks[2:]):
        assert seen["is_reflection"] and seen["mirror_id"] == mirror["id"]
        assert seen["object_category_id"] == 1 and masks[1][mask].all()

    (sample,) = samples_in(mirrored)
    assert [(one["mirror"], one["object"]) for one in sample["reflections"]] == [(0, 0), (0, None)]
    for entry, mask in zip([*sample["objects"], *sample["mirrors"], *sample["reflections"]], masks):
        assert np.array_equal(coco_mask.decode(entry["rle"]), mask)
    assert sample["mirrors"][0]["plane"] == mirror["plane"]


def test_reflections_stay_out_of_poses_and_yolos_labels(mirrored):
    (pose,) = read_json(mirrored / "bop/train/000000/scene_gt.json")["0"]
    assert pose["cam_t_m2c"] == pytest.approx([600, 0, 1000])
    assert len(read_json(mirrored / "bop/train/000000/scene_gt_coco.json")["annotations"]) == 1
    for name in ("yolo", "yolo-seg"):
        assert len(rows_of(mirrored / name / "labels/train/000000.txt")) == 1
        assert len(rows_of(mirrored / name / "reflections/train/000000.txt")) == 2
    first = rows_of(mirrored / "yolo/reflections/train/000000.txt")[0]
    assert first == pytest.approx([0, 72 / 120, 0.5, 8 / 120, 8 / 60], abs=1e-5)


def test_the_report_and_check_know_of_reflections(mirrored, tmp_path):
    page = (mirrored / "report.html").read_text("utf-8")
    assert "1 labels" in page and "1 mirrors show 2 reflections" in page and "; 1 objects" in page
    assert not list(dataset.check(mirrored))
    file = shutil.copytree(mirrored, tmp_path / "set") / "records/train/000000/000000.json"
    record = read_json(file)["record"]
    record["mirrors"][0]["reflections"][0].update(rle=record["objects"][0]["rle"], label="cat")
    body = json.dumps(record)
    file.write_text(f'{{"sha256":"{hashlib.sha256(body.encode()).hexdigest()}","record":{body}}}\n')
    faults = "\n".join(dataset.check(tmp_path / "set"))
    assert "reflection 0's mask leaves the mirror" in faults and "is not its object's" in faults


def test_a_monitor_is_not_passed_off_as_a_mirror(server, tmp_path):
    with raises("invalid_argument", "'glass' is a monitor"):
        hall(server, tmp_path / "set", {"mode": "monitor"})


@pytest.mark.parametrize("scale", [1, 1000])
def test_a_recipes_mirrors_touch_nothing_and_show_the_objects(client, recipe, scale):
    keys = {**recipe, "objects": {"scale": scale}, "camera": {"elevation_deg": 15}, "views": 1}
    plain, sampler = (
        Sampler(Recipe.load({**keys, "mirrors": on}, size=(64, 48), customise=flat), 3, client)
        for on in (False, {"count": 3})
    )
    for index in range(8):
        without, arrangement = plain.arrangement(index), sampler.arrangement(index)
        things = {name: keys for name, keys in arrangement.objects.items() if keys.get("label")}
        assert without.cameras == arrangement.cameras and things.items() <= without.objects.items()
        for glass in (keys for keys in arrangement.objects.values() if "surface" in keys):
            pose = np.array(glass["pose"])
            assert pose[2, 3] >= pose[2, 1] * glass["size"][1] / 2
            for thing in things.values():
                placed = np.linalg.inv(pose) @ thing["pose"]
                corners = scale * corners_of(PARTS[thing["model"].name])
                assert (corners @ placed[2, :3] + placed[2, 3]).min() >= 0
    for sample in sampler.samples(range(3), ["rgb"], object_info="visible"):
        assert sample.frame.surfaces["mirror_1"].captured
        assert set(sample.frame.objects["mirror_1"].reflections) & set(sample.instances)


def test_endless_samples_leave_out_the_mirrors(server, recipe):
    loaded = Recipe.load({**recipe, "mirrors": True}, customise=flat)
    with Samples(loaded, passes=["instance"], rows=20, server=server.address) as samples:
        item = next(samples)
    assert item["labels"].shape == (20,) and 0 < item["count"] == (item["labels"] >= 0).sum() <= 7


def field(recipe, **scatter):
    terrain = {**FIELD, "scatters": [{**one, **scatter} for one in FIELD["scatters"]]}
    keys = {"models": recipe["models"], "terrain": terrain, "views": 2, "split": [1]}
    return Recipe.load(keys, size=(WIDTH, HEIGHT), customise=flat)


def test_scattered_instances_are_in_every_export(server, recipe, tmp_path):
    out = generate(server, field(recipe), tmp_path / "set", 2)
    assert len(assert_bop_reprojects(out)) >= 8 and not list(dataset.check(out))
    again = [generate(server, field(recipe), tmp_path / "again", count) for count in (1, 2)]
    assert hashes(again[1]) == hashes(out)
    places = {}
    for (_, image, found, masks), sample in zip(coco_images(out), samples_in(out)):
        tracks = [one["track_id"] for one in found]
        assert len(set(tracks)) == len(tracks) > 2
        assert tracks == [one["track_id"] for one in sample["objects"]]
        rows = rows_of(out / f"yolo/labels/train/{image['id']:06d}.txt")
        assert [row[0] + 1 for row in rows] == [one["category_id"] for one in found]
        for one, mask in zip(found, masks):
            assert np.add(extent(mask), (0, 0, 1, 1)).tolist() == one["bbox"]
            pose = np.array(image["pose"]) @ one["pose_in_camera"]
            assert pose == pytest.approx(places.setdefault(one["track_id"], pose), abs=1e-6)
            assert CLASSES[one["category_id"] - 1] != "frame"
    assert [image["pose"][2][2] for _, image, *_ in coco_images(out)] == pytest.approx([-0.5, -1])


def test_an_instances_scale_is_exported_or_refused(server, recipe, tmp_path):
    scaled = field(recipe, scale=[0.6, 1.5])
    with raises("invalid_argument", "scale"):
        generate(server, scaled, tmp_path / "set", 2, "bop")
    _, sample = samples_in(generate(server, scaled, tmp_path / "set", 2, "webdataset"))
    camera, compared = Camera(**sample["camera"]), set()
    for one in sample["objects"]:
        if one["label"] == "obj_000006" and not one["truncation"]:
            pose = np.array(one["pose_in_camera"])
            corners = one["scale"] * corners_of(PARTS[one["model"]]) @ pose[:3, :3].T + pose[:3, 3]
            hull = cv2.convexHull(camera.project(corners, "camera").astype(np.float32))
            assert one["amodal_pixels"] == pytest.approx(cv2.contourArea(hull), rel=0.1, abs=4)
            compared.add(one["scale"])
    assert len(compared) >= 2


def test_the_orchard_has_rows_of_trees_in_soil_and_cameras_clear_of_them(client):
    sampler, world = Sampler(Recipe.load("orchard"), 0, client), client.world()
    assert sampler.warnings == []
    for index in range(4):
        arrangement = sampler.arrangement(index)
        names = ("terrain", "scatter_1", "scatter_2")
        world.load({"objects": [{"name": name, **arrangement.objects[name]} for name in names]})
        stems = np.concatenate([world.instances(name).positions[:, :2] for name in names[1:]])
        assert len(stems) == 16 * 24 and set(world.ground("terrain", stems).layer) == {1}
        eyes = np.array([camera["pose"] for camera in arrangement.cameras])[:, :3, 3]
        low, high = eyes[:, 2] - world.ground("terrain", eyes[:, :2]).height
        assert 1.2 <= low <= 2.2 and 9 <= high <= 20
        assert np.hypot(*(stems - eyes[0, :2]).T).min() > 1.2


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"placement": {"mode": "bin"}}, "'placement' has no effect"),
        ({"camera": {"distance": 3}}, "'camera.distance' has no effect"),
        ({"terrain": {}}, "needs one of 'scatters'"),
        ({"terrain": {"scatters": [{"class": "mugg", "density": 1}]}}, "did you mean 'mug'"),
        ({"terrain": {"scatters": [{"class": "mug"}]}}, "either 'density' or 'grid'"),
        ({"terrain": {"scatters": [{"class": "mug", "density": 1, "layers": ["x"]}]}}, "layer 'x'"),
        ({"terrain": {"layers": [{"name": "a"}, {"name": "a"}]}}, "'name' of its own"),
    ],
)
def test_a_terrains_faults_are_named(changes, cause):
    with raises("invalid_argument", cause):
        Recipe.load({"terrain": {"scatters": [{"class": "mug", "density": 1}]}, **changes})
