"""Editing worlds, and what frames say about them."""

import pickle
from types import MappingProxyType

import numpy as np
import pytest

import lenscast
from support import CAMERA, QUAD, SQUARE, SQUARE_AND_WALL, TINY, WALL, raises, rectangle


def state(world):
    return world.objects(), world.annotation_colors(), world.stats()["revision"]


def test_ids_count_from_one_and_return_only_after_load(world):
    assert [world.spawn(name, shape="box").id for name in "abc"] == [1, 2, 3]
    world.remove("c")
    assert world.spawn("c", shape="box", label="crate").id == 4
    listed = [(entry.name, entry.id, entry.label) for entry in world.objects().values()]
    assert listed == [("a", 1, None), ("b", 2, None), ("c", 4, "crate")]
    world.load(SQUARE_AND_WALL)
    assert {name: entry.id for name, entry in world.objects().items()} == {"square": 1, "wall": 2}


def test_a_position_or_a_rotation_alone_keeps_the_other(world):
    world.spawn("box", shape="box", position=(1, 2, 3))
    world.update({"box": {"rpy_deg": (0, 0, 90)}})
    assert world.objects()["box"].pose[:3, 3].tolist() == [1, 2, 3]
    world.update({"box": {"position": (4, 5, 6), "size": (2, 1, 1)}})
    np.testing.assert_allclose(
        world.objects()["box"].bounds, [(3.5, 4, 5.5), (4.5, 6, 6.5)], atol=1e-6
    )


@pytest.mark.parametrize(
    ("edit", "code", "named"),
    [
        (lambda w: w.update({"square": {"visible": False}, "ghost": {}}), "not_found", "ghost"),
        (lambda w: w.update({"square": {"scale": 2}, "wall": {"scale": 0}}), None, "scale"),
        (lambda w: w.update({"wall": {"position": (0, np.nan, 0)}}), None, r"wall.position.*NaN"),
        (lambda w: w.update({"wall": {"position": (0, 1e300, 0)}}), None, "position"),
        (lambda w: w.update({"wall": {"pose": np.diag([2, 1, 1, 1])}}), None, "scale"),
        (lambda w: w.remove("square", "ghost"), "not_found", "ghost"),
        (lambda w: w.spawn("wall", shape="box"), "name_taken", "wall"),
        (lambda w: w.spawn("x", shape="box", postion=(0, 0, 0)), None, "postion.*position"),
        (lambda w: w.spawn("x", shape="box", rotation=(0, 0, 0)), None, "rpy_deg"),
        (lambda w: w.spawn("x", shape="box", size=(1, -1, 1)), None, "size"),
        (lambda w: w.spawn("x", shape="box", size=np.float32("inf")), None, "size"),
        (lambda w: w.spawn("x", shape="box", color=(255, 0, 0)), None, "color"),
        (lambda w: w.spawn("x", shape="box", color=object()), None, "color"),
        (lambda w: w.spawn("x", shape="box", scale=10**400), "bad_json", "scale"),
        (lambda w: w.spawn("x", shape="cone"), None, "sphere"),
        (lambda w: w.spawn("x", shape="box", mesh=QUAD), None, "shape"),
        (lambda w: w.spawn("x"), None, "shape"),
        (lambda w: w.spawn("", shape="box"), None, "name"),
        (lambda w: w.spawn("a\tb", shape="box"), None, "name"),
        (lambda w: w.spawn("a\0b", shape="box"), None, "name"),
        (lambda w: w.spawn("\udcff", shape="box"), None, "name"),
        (lambda w: w.spawn("x" * 256, shape="box"), None, "255"),
        (lambda w: w.configure(background=(1, 1, 1), lihgts=[]), None, "lights"),
        (lambda w: w.load({"objects": [{"name": "x", "shape": "box"}] * 2}), "name_taken", "x"),
        (lambda w: w.load({"format": 2}), "unsupported_version", "format"),
    ],
)
def test_a_refused_edit_changes_nothing(world, edit, code, named):
    world.load(SQUARE_AND_WALL)
    before = state(world)
    with raises(code or "invalid_argument", named):
        edit(world)
    assert state(world) == before
    assert np.array_equal(world.capture(CAMERA).mask("square"), rectangle())


def test_numpy_values_and_other_containers_are_accepted(world):
    name = np.array(["square"])[0]
    world.spawn(
        name, shape="plane", size=np.float32([0.4, 0.4]), scale=np.int64(1), visible=np.False_
    )
    world.update(MappingProxyType({name: {"position": range(0, 3), "visible": np.True_}}))
    world.update({name: {"position": [np.float16(0), np.uint8(0), np.array(2.0)]}})
    camera = lenscast.Camera(np.int32(640), np.float64(480), K=CAMERA.K.astype(np.float32))
    assert np.array_equal(world.capture(camera, np.array(["instance"])).mask(name), rectangle())
    world.remove(np.array([name]))
    assert world.objects() == {}


def test_shared_worlds_outlive_their_maker_until_deleted(client):
    with lenscast.connect(*client.address) as maker:
        maker.world("lab").spawn("square", **SQUARE)
        maker.world().spawn("private", shape="box")
    assert client.worlds() == ["lab"]
    lab, again = client.world("lab"), client.world("lab")
    assert np.array_equal(lab.capture(CAMERA).mask("square"), rectangle())
    lab.delete()
    assert client.worlds() == []
    with raises("not_found"):
        again.capture(TINY)


def test_frames_hold_plain_arrays_that_the_caller_owns(world):
    world.load(SQUARE_AND_WALL)
    frame = world.capture(CAMERA)
    assert {name: (array.dtype, array.shape) for name, array in frame.items()} == {
        "rgb": (np.uint8, (480, 640, 3)),
        "depth": (np.float32, (480, 640)),
        "instance": (np.uint32, (480, 640)),
    }
    for array in frame.values():
        assert array.flags.writeable and array.flags.c_contiguous
    frame["depth"][:] = 7
    assert world.capture(CAMERA)["depth"].max() == 4
    assert (frame["depth"] == 7).all()
    assert np.array_equal(pickle.loads(pickle.dumps(frame)).mask("square"), rectangle())


def test_a_frame_knows_names_as_they_were_at_its_revision(world):
    world.spawn("ünï 方", **SQUARE)
    first = world.capture(CAMERA)
    world.remove("ünï 方")
    second = world.capture(CAMERA)
    revision = world.spawn("ünï 方", **WALL) and world.stats()["revision"]
    third = world.capture(CAMERA)
    world.load(SQUARE_AND_WALL)
    fourth = world.capture(CAMERA)
    assert first.revision < second.revision < third.revision == revision < fourth.revision
    assert [first.ids, second.ids, third.ids] == [{"ünï 方": 1}, {}, {"ünï 方": 2}]
    assert fourth.ids == {"square": 1, "wall": 2}
    assert np.array_equal(first.mask("ünï 方"), rectangle())
    assert third.mask("ünï 方").all()
    for frame, name in ((second, "ünï 方"), (fourth, "ünï 方"), (fourth, "all")):
        with raises("not_found", name):
            frame.mask(name)


def test_pipelined_frames_keep_their_names_through_much_churn(world):
    def churn():
        for step in range(40):
            world.remove(world.objects())
            for extra in range(40):
                world.spawn(f"extra{extra}", shape="box", visible=False)
            world.spawn(f"wall{step}", **WALL)
            yield TINY

    for step, frame in enumerate(world.capture_many(churn())):
        assert frame.mask(f"wall{step}").all()
        assert len(frame.ids) == 41


def test_a_missing_pass_is_named(world):
    frame = world.capture(TINY, ["rgb"])
    assert "depth" not in frame and frame.get("depth") is None
    with raises("not_found", "instance"):
        frame.mask("anything")
    with raises("invalid_argument", "instance_color"):
        world.capture(TINY, ["rgb", "segmentation"])


@pytest.mark.parametrize("seed", range(3))
def test_random_edits_match_a_plain_dict(world, seed):
    """Each object fills one pixel of a strip, so the strip spells out the world."""
    random = np.random.default_rng(seed)
    camera = lenscast.Camera(300, 1, K=[[1, 0, 0], [0, 1, 0], [0, 0, 1]])
    cells = [{"name": str(i), "shape": "plane", "position": (i, 0, 1)} for i in range(300)]
    world.load({"objects": cells})
    ids, hidden, last_id = {i: i + 1 for i in range(300)}, set(), 300
    for _ in range(150):
        cell, action = int(random.integers(300)), random.random()
        if cell not in ids:
            ids[cell] = last_id = last_id + 1
            world.spawn(**cells[cell])
        elif action < 0.3:
            doomed = [other for other in range(cell, cell + 20) if ids.pop(other, None)]
            hidden -= set(doomed)
            world.remove(map(str, doomed))
        elif action < 0.8:
            hidden ^= {cell}
            world.update({str(cell): {"visible": cell not in hidden}})
        else:
            world.set_annotation_mode(random.choice(["direct", "proxy"]), batch_size=cell + 1)
        frame = world.capture(camera, ("instance", "instance_color"))
        expected = [0 if cell in hidden else ids.get(cell, 0) for cell in range(300)]
        assert frame["instance"][0].tolist() == expected
        assert frame["instance_color"][0].tolist() == [
            [*lenscast.palette_color(i)] for i in expected
        ]


@pytest.mark.parametrize("change", [{"shape": "box"}, {"unit": "mm"}, {"tolerance": 0.1}])
def test_a_key_that_only_spawn_takes_is_named_as_such(world, change):
    world.spawn("thing", shape="sphere")
    with raises("invalid_argument", f"'{next(iter(change))}' cannot change"):
        world.update({"thing": change})
