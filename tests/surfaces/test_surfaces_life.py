"""Making, changing, finding and removing surfaces, and what is refused."""

import json

import numpy as np
import pytest

import lenscast
from oracle.bounces import (
    BEHIND,
    CARD_AREA,
    EYE,
    GLASS_AREA,
    GREY,
    PASSES,
    card,
    facing,
    glass,
    load,
    painted,
)
from support import QUAD, ROOT, assert_same_pixels, raises
from support.stage import Card


def assert_plain(world):
    frame = world.capture(EYE, PASSES)
    assert np.array_equal(painted(frame["rgb"], GREY), GLASS_AREA)
    assert np.array_equal(frame.mask("glass", seen=True), GLASS_AREA)


def test_the_defaults_and_how_null_restores_them(world):
    load(world, glass())
    surface = world.surface("glass")
    defaults = surface.settings()
    effects = {"effects": ["shadows", "dynamic_lights"], "clip_plane": True}
    sizes = {"low": (256, 0.25), "medium": (512, 0.0667), "high": (1024, 0.0333)}
    sizes["hero"] = (2048, 0.0167)
    assert defaults == {
        **{"mode": "mirror", "linked": True, "running": True, "active": False, "clip_plane": True},
        **{"view_distance": 50, "fov_deg": 90, "reflectivity": 1, "tint_color": [0.6, 0.85, 0.75]},
        **{"show_only": [], "hidden": []},
        **dict.fromkeys(("tier", "target", "camera", "stand_in", "offset")),
        **dict.fromkeys(("priority", "delay_frames", "tint", "blur", "dirt", "steam"), 0),
        **dict.fromkeys(("cracks", "ripple", "darkness", "scan_lines", "static"), 0),
        "profiles": {
            tier: {"longest_side": side, "least_interval_s": interval, **effects}
            for tier, (side, interval) in sizes.items()
        },
    }
    changes = {
        "mode": "horror_portal",
        "target": "é x",
        "stand_in": "y",
        "active": True,
        "dirt": 0.3,
    }
    changes |= {"hidden": ["a"], "tier": "low", "running": False, "delay_frames": 64}
    surface.update(**changes)
    surface.update(profiles={"low": {"longest_side": 9}})
    changed = surface.settings()
    assert changes.items() <= changed.items() and not changed.pop("linked")
    world.spawn(**glass("copy", **changed))
    assert world.surface("copy").settings() == surface.settings()
    surface.update(**dict.fromkeys(changed))
    assert surface.settings() == defaults


def test_handles_counts_and_the_nearest(client, world):
    before = client.stats()["surfaces"]
    load(world, BEHIND, glass(), glass("screen", facing(5), (8, 1), mode="monitor"))
    mirror, screen = world.surfaces().values()
    assert (mirror, screen.name) == (world.surface("glass"), "screen")
    assert world.stats()["surfaces"] == 2 and client.stats()["surfaces"] <= before + 2
    assert world.nearest_surface((0, 0, 0)) == mirror
    assert world.nearest_surface(np.array([1.2, 0, 0])) == screen  # By its nearest point.
    assert world.nearest_surface((9, 0, 2), "mirror", within=8.3) == mirror
    assert world.nearest_surface((9, 0, 2), "mirror", within=8.1) is None
    assert world.nearest_surface((0, 0, 0), "portal") is None
    for name in ("card", "nothing"):
        with raises("not_found", name):
            world.surface(name)
    world.update({"glass": {"surface": None}, "card": {"surface": {}}})
    assert list(world.surfaces()) == ["card", "screen"]
    with raises("not_found", "glass"):
        mirror.settings()


def test_shutting_down_and_initialising(world):
    load(world, glass(), BEHIND)
    surface, before = world.surface("glass"), world.capture(EYE, PASSES)
    surface.shutdown()
    assert_plain(world)
    with raises("invalid_argument", "shut down"):
        surface.picture(EYE)
    world.configure(surfaces={"enabled": False})
    assert surface.initialise() == "manager_unavailable"
    world.configure(surfaces={"most": 1})
    world.spawn(**glass("other", facing(9)))
    assert surface.initialise() == "budget_exceeded"
    with raises("budget_exceeded", "most"):
        surface.update(running=True)
    with raises("budget_exceeded", "most"):
        world.spawn(**glass("third"))
    assert_plain(world)
    world.surface("other").shutdown()
    assert surface.initialise() == surface.initialise() == "success"
    assert_same_pixels(world.capture(EYE, PASSES), before)
    world.configure(surfaces={"enabled": False})
    assert_plain(world)
    world.configure(surfaces=None)
    assert_same_pixels(world.capture(EYE, PASSES), before)


def bent(height):
    return {"mesh": QUAD | {"vertices": [*QUAD["vertices"][:3], (-0.5, 0.5, height)]}}


@pytest.mark.parametrize("kind", ["box", "bent", "line", "particles", "animated"])
def test_a_mesh_that_cannot_be_a_surface(world, tmp_path, kind):
    moving = Card()
    moving.animate("translation", [0, 1], [(0, 0, 0), (1, 0, 0)])
    body = {
        "box": {"shape": "box"},
        "bent": bent(0.001),
        "line": {"mesh": {"vertices": [(0, 0, 0), (1, 0, 0), (2, 0, 0)], "faces": [(0, 1, 2)]}},
        "particles": {"particles": {"type": "snow"}},
        "animated": {"model": moving.save(tmp_path)},
    }[kind]
    with pytest.raises(lenscast.InvalidSurfaceMeshError):
        world.spawn("thing", **body, surface={})
    world.spawn("thing", **body)
    with raises("invalid_surface_mesh", "thing"):
        world.update({"thing": {"surface": {}}})
    world.update({"thing": {"surface": {"running": False}}})
    assert world.surface("thing").initialise() == "invalid_surface_mesh"
    assert not world.capture(EYE, PASSES)["bounces"].any()
    assert world.nearest_surface((0, 0, 0)) is None


def test_a_nearly_flat_mesh_and_a_model_file_can(world, tmp_path):
    for body in (bent(0.0001) | {"scale": (1.6, 1.2, 1)}, {"model": Card().save(tmp_path)}):
        load(world, {"name": "glass", "pose": facing(), "surface": {}, **body}, BEHIND)
        assert np.array_equal(world.capture(EYE, PASSES).mask("card", seen=True), CARD_AREA)


def test_resizing_moves_the_picture_with_the_glass(world):
    load(world, glass(size=(0.1, 0.1)), card("wall", (0, 0, -1), (9, 9)))
    world.update({"glass": {"size": (0.8, 0.6), "scale": 2}})
    frame = world.capture(EYE)
    assert np.array_equal(painted(frame["rgb"], (1, 0, 0)), GLASS_AREA)
    assert frame.surfaces["glass"].coverage == pytest.approx(GLASS_AREA.mean())


@pytest.mark.parametrize("mode", ["portal", "fake_window", "monitor", "camera", "parent"])
def test_a_surface_is_unlinked_while_its_target_or_camera_is_gone(world, mode):
    keys = {"mode": mode, "target": "exit"}
    if mode in ("camera", "parent"):
        keys = {"mode": "monitor", "camera": "spy"}
    way_out, spy = card("exit", (20, 0, 0), visible=False), {"parent": "exit"}
    room = card("room", (20, 0, 0), (9, 9, 9), shape="box")
    load(world, glass(**keys), way_out, room, cameras={"spy": spy})
    surface, before = world.surface("glass"), world.capture(EYE, PASSES)
    assert np.array_equal(painted(before["rgb"], (1, 0, 0)), GLASS_AREA)
    with world.hold() as held:
        world.remove_camera("spy") if mode == "camera" else world.remove("exit")
        assert not surface.settings()["linked"] and surface.view(EYE).camera_pose is None
        assert_plain(world)
        assert_same_pixels(world.capture(EYE, PASSES, at=held), before)
    world.add_camera("spy", spy) if mode == "camera" else world.spawn(**way_out)
    assert_same_pixels(world.capture(EYE, PASSES), before)


def test_removing_surfaces_frees_their_memory(world):
    def cycle():
        for number in range(20):
            world.spawn(**glass(f"glass{number}", hidden=[f"name{n}" for n in range(100)]))
        world.capture(EYE, "bounces")
        world.remove(world.surfaces())
        world.capture(EYE, "bounces")
        return world.stats()["memory_mb"]

    first = cycle()
    assert cycle() == pytest.approx(first, abs=0.01) and world.stats()["surfaces"] == 0


def test_the_most_surfaces_that_a_world_holds(world):
    def tiles(count):
        places = (facing(n % 32 * 0.08 - 1.24, n // 32 * 0.08 - 1.24) for n in range(count))
        return [glass(f"glass{n}", place, (0.08, 0.08)) for n, place in enumerate(places)]

    with raises("budget_exceeded", "256"):
        load(world, *tiles(257))
    with raises("limit_exceeded", "1024"):
        load(world, *tiles(1025), surfaces={"most": 1024})
    load(world, *tiles(1024), BEHIND, surfaces={"most": 1024})
    frame = world.capture(EYE, PASSES)
    assert np.array_equal(frame.mask("card", seen=True), CARD_AREA)
    assert np.array_equal(painted(frame["rgb"], (1, 0, 0)), CARD_AREA)


@pytest.mark.parametrize(
    "keys",
    [
        {"mode": "portal", "target": "missing"},
        {"mode": "monitor", "camera": "missing"},
        {"mode": "horror_mirror", "stand_in": "missing"},
        {"show_only": ["card", "missing"]},
        {"hidden": ["missing"]},
    ],
)
def test_a_scene_file_must_hold_all_that_it_names(world, tmp_path, keys):
    def write(*objects, **settings):
        lines = ",\n".join(json.dumps(entry, default=np.ndarray.tolist) for entry in objects)
        path = tmp_path / "scene.json"
        path.write_text(json.dumps({**settings, "objects": []}).replace("[]", f"[\n{lines}]"))
        return path

    with raises("not_found", "scene.json, line 3: .*'missing'"):
        world.load(write(BEHIND, glass(**keys)))
    assert not world.objects()
    world.load(write(BEHIND, glass(**keys), card("missing", (9, 9, 9)), cameras={"missing": {}}))
    assert world.surface("glass").settings()["linked"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("mirror", "surface"),
        ({"mode": "miror"}, "mirror"),
        ({"reflectivty": 1}, "reflectivity"),
        ({"mode": "portal"}, "target"),
        ({"target": "card"}, "target"),
        ({"active": True}, "active"),
        ({"mode": "fake_window"}, "offset"),
        ({"mode": "fake_window", "offset": (1, 2, 3), "target": "card"}, "offset"),
        ({"mode": "fake_window", "offset": (1, 2)}, "offset"),
        ({"mode": "monitor", "camera": "wide"}, "pinhole"),
        ({"mode": "monitor", "camera": "spy", "fov_deg": 50}, "fov_deg"),
        ({"mode": "monitor", "fov_deg": 180}, "fov_deg"),
        ({"mode": "horror_mirror", "delay_frames": 65}, "delay_frames"),
        ({"mode": "horror_mirror", "delay_frames": 1.5}, "delay_frames"),
        ({"blur": 1.1}, "blur"),
        ({"static": "much"}, "static"),
        ({"priority": -1}, "priority"),
        ({"view_distance": 0}, "view_distance"),
        ({"tier": "best"}, "tier"),
        ({"hidden": "card"}, "hidden"),
        ({"show_only": [3]}, "show_only"),
        ({"profiles": {"off": {}}}, "off"),
        ({"profiles": {"low": {"longest_side": 0}}}, "longest_side"),
        ({"profiles": {"low": {"effects": ["shadow"]}}}, "shadows"),
    ],
)
def test_bad_keys_change_nothing(world, keys, cause):
    load(world, glass(), BEHIND, cameras={"wide": {"lens": "fisheye", "fov_x_deg": 100}})
    before = (world.stats()["revision"], world.surface("glass").settings())
    with raises("invalid_argument", cause):
        world.spawn(**glass("other") | {"surface": keys})
    with raises("invalid_argument", cause):
        world.update({"card": {"visible": False}, "glass": {"surface": keys}})
    assert (world.stats()["revision"], world.surface("glass").settings()) == before


@pytest.mark.once
def test_the_example_room(world):
    world.load(ROOT / "datasets" / "mirror_room" / "scene.json")
    camera = lenscast.Camera(160, 100, fov_x_deg=74, pose=world.cameras()["front"].pose)
    frame = world.capture(camera, "bounces", object_info="visible")
    assert all(surface.settings()["linked"] for surface in world.surfaces().values())
    assert "globe" in frame.objects["mirror_2"].reflections and frame["bounces"].max() == 2
    assert set(frame.objects["portal"].reflections) == {"lawn", "rook", "queen"}


def test_bad_settings_and_requests(world):
    load(world, glass())
    for keys in ({"max_bounces": 9}, {"most": 1025}, {"enabled": "yes"}, {"bounces": 1}):
        with raises("invalid_argument", next(iter(keys))):
            world.configure(surfaces=keys)
    with raises("invalid_argument", "surface_tier"):
        world.capture(EYE, quality={"surface_tier": "best"})
    with raises("invalid_argument", "within"):
        world.nearest_surface((0, 0, 0), within=-1)
    with raises("invalid_argument", "position"):
        world.nearest_surface(None)
    with raises("not_found", "nowhere"):
        world.surface("glass").view("nowhere")
    with raises("limit_exceeded", "4096"):
        world.surface("glass").update(hidden=["card"] * 4097)
