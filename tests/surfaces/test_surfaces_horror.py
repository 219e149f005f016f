"""Reflections that are wrong on demand: stand-ins and delays."""

import numpy as np
import pytest

from oracle.bounces import (
    BEHIND,
    BLUE,
    EYE,
    GREEN,
    PASSES,
    RED,
    assert_picture_agrees,
    assert_seen,
    card,
    facing,
    glass,
    load,
    painted,
)
from support import assert_same_pixels
from support.stage import picture

GHOST = card("ghost", (-0.3, 0, 1), (0.3, 0.5), GREEN)  # The camera would see it directly, too.
WALL = card("wall", (0, 0, -3), (30, 30), BLUE)
EXIT = card("exit", facing(), visible=False)
MODES = [{"mode": "horror_mirror"}, {"mode": "horror_portal", "target": "exit"}]


@pytest.mark.parametrize("keys", MODES)
def test_a_stand_in_exists_only_in_the_active_reflection(world, keys):
    objects = load(world, glass(**keys, stand_in="ghost"), BEHIND, EXIT, GHOST)
    surface, calm = world.surface("glass"), world.capture(EYE, PASSES)
    assert_seen(calm, objects[:3])
    assert_picture_agrees(calm, objects)
    surface.activate()
    frame = world.capture(EYE, PASSES, object_info="amodal")
    assert_same_pixels(frame, calm, ["instance", "depth"])
    assert_picture_agrees(frame, objects)
    assert np.allclose(frame["seen_depth"][frame.mask("ghost", seen=True)], 3)
    assert list(frame.objects) == ["glass"]
    assert frame.objects["glass"].reflections["ghost"].pixels == 5 * 8
    surface.deactivate()
    assert_same_pixels(world.capture(EYE, PASSES), calm)


def test_a_stand_in_casts_no_shadow_and_is_in_no_other_mirror(world):
    haunted = glass("haunted", facing(-0.6), (1, 1.2), mode="horror_mirror", active=True)
    objects = [haunted, glass("honest", facing(0.5), (1, 1.2)), WALL]
    sun = {"lights": [{"type": "sun", "direction": (0.3, 0, -1), "shadows": True}]}
    load(world, *objects, **sun)
    without = world.capture(EYE, PASSES)
    haunted["surface"]["stand_in"] = "ghost"
    load(world, *objects, GHOST | {"size": (1.2, 0.5)}, **sun)
    frame = world.capture(EYE, PASSES)
    ghost = frame.mask("ghost", seen=True)
    assert ghost.any() and frame.mask("haunted")[ghost].all()
    assert np.array_equal(frame["rgb"][~ghost], without["rgb"][~ghost])


def test_a_stand_in_and_its_hair_cover_nothing_in_the_cameras_own_view(world):
    wall = card("wall", (0, 0, 3), (9, 9), keypoints={"covered": (-0.9, 0, 0)})
    passes = ["rgb", "instance", "instance_color", "normal", "flow", "flow_visible"]
    hairy = GHOST | {"groom": {"count": 100, "length": 0.3, "width": 0.02}}
    frames = []
    for keys, ghosts in (({}, []), ({"stand_in": "ghost"}, [hairy])):
        load(
            world, wall, glass(pose=facing(50), mode="horror_mirror", active=True, **keys), *ghosts
        )
        frames.append(world.capture(EYE, passes, flow_camera=EYE, object_info="amodal"))
    assert_same_pixels(*frames)
    first, second = ([truth.to_dict() for truth in frame.objects.values()] for frame in frames)
    assert first == second


@pytest.mark.parametrize("listed", [[], ["wall", "card", "wall"], ["ghost", "card"]])
def test_deactivating_restores_the_list_exactly(world, listed):
    load(
        world, glass(mode="horror_mirror", stand_in="ghost", show_only=listed), BEHIND, WALL, GHOST
    )
    surface, before = world.surface("glass"), world.capture(EYE, PASSES)
    settings = surface.settings()
    surface.activate()
    surface.activate()
    assert set(surface.settings()["show_only"]) == ({*listed, "ghost"} if listed else set())
    surface.update(show_only=["ghost"])
    assert set(np.unique(world.capture(EYE, PASSES)["seen_instance"])) == {0, 4}
    surface.deactivate()
    surface.deactivate()
    assert surface.settings() == settings and settings["show_only"] == listed
    assert_same_pixels(world.capture(EYE, PASSES), before)


def delayed(world, frames, keys=MODES[0], interval=0.1):
    profiles = {"medium": {"least_interval_s": interval}}
    return load(
        world, glass(**keys, active=True, delay_frames=frames, profiles=profiles), BEHIND, EXIT
    )


def step(world, time, x):
    world.configure(time=time)
    world.update({"card": {"position": (x, 0, -1)}})


def shown_x(world, **options):
    """Where the mirror has the card, to a tenth of a metre."""
    frame = world.capture(EYE, PASSES, **options)
    assert np.array_equal(painted(frame["rgb"], RED), frame.mask("card", seen=True))
    return round((np.nonzero(frame.mask("card", seen=True))[1].mean() - 31.5) / 10, 1)


@pytest.mark.parametrize("keys", MODES)
def test_a_delay_shows_the_world_as_it_was(world, keys):
    objects = delayed(world, 3, keys)
    for tick in range(8):
        step(world, tick * 0.1, 1.3)  # Only the last state of each time is kept.
        step(world, tick * 0.1, tick / 10)
        frame = world.capture(EYE, PASSES)
        objects[1] = card("card", (max(tick - 3, 0) / 10, 0, -1))
        assert_seen(frame, objects)
        assert_picture_agrees(frame, objects)
    world.surface("glass").deactivate()
    assert abs(shown_x(world)) == 0.7


def test_history_is_kept_while_it_is_not_active_and_forgotten_when_time_goes_back(world):
    delayed(world, 2)
    world.surface("glass").deactivate()
    for tick in range(1, 6):
        step(world, tick * 0.1, -tick / 10)
    world.surface("glass").activate()
    with world.hold() as held:
        step(world, 0.45, 1)
        assert (shown_x(world), shown_x(world, at=held)) == (1, -0.3)


def test_a_delay_shows_what_has_gone_and_not_what_has_come(world):
    delayed(world, 5)
    world.configure(time=0.1)
    world.remove("card")
    world.spawn(**card("card", (-0.5, 0, -1), color=GREEN))
    frame = world.capture(EYE, PASSES, object_info="visible")
    assert np.array_equal(frame["seen_instance"] == 2, painted(frame["rgb"], RED))
    assert not frame.mask("card", seen=True).any() and not painted(frame["rgb"], GREEN).any()
    (gone,) = frame.objects["glass"].reflections.values()
    assert (gone.name, gone.id, gone.pixels) == ("#2", 2, 100)


def test_a_delayed_reflection_keeps_its_label(world):
    delayed(world, 5)
    world.update({"card": {"label": "card"}})
    world.configure(time=0.1)
    world.configure(labels=["other"])
    truth = world.capture(EYE, [], object_info="visible").objects["glass"]
    assert truth.reflections["card"].label == "card"


def test_the_history_is_bounded_and_freed(launch):
    client = launch()
    world = client.world()
    delayed(world, 64, interval=1)
    memory = [client.stats()["memory_mb"]]
    for tick in range(1, 601):
        step(world, tick * 0.01, 1)
        if tick % 300 == 0:
            memory.append(client.stats()["memory_mb"])
    assert memory[0] < memory[1] and memory[2] <= memory[1] * 1.01
    assert shown_x(world) == 0.5
    world.surface("glass").update(delay_frames=0)
    assert shown_x(world) == 1 and client.stats()["memory_mb"] < memory[0] + memory[1] / 20


def test_a_delayed_mirror_that_moves_shows_the_past_from_where_it_is_now(world):
    objects = delayed(world, 1)
    world.configure(time=1)
    world.configure(time=1.05)
    world.update({"glass": {"pose": facing(0, 0, 2.5, 5)}, "card": {"visible": False}})
    objects[0] |= {"pose": facing(0, 0, 2.5, 5)}
    frame = world.capture(EYE, PASSES)
    assert assert_seen(frame, objects).instance.max() == 2
    assert np.array_equal(painted(picture(world, EYE), RED), frame["seen_instance"] == 2)


@pytest.mark.parametrize("key, shown", [("hidden", False), ("show_only", True)])
def test_a_list_means_the_objects_that_had_its_names_in_the_delayed_state(world, key, shown):
    surface = {"mode": "horror_mirror", "delay_frames": 3, "active": True, key: ["cube"]}
    world.spawn("glass", shape="plane", size=(2, 2), rpy_deg=(90, 0, 0), surface=surface)
    cube = world.spawn("cube", shape="box", size=(0.4, 0.4, 0.4), position=(0.6, -1, 0))
    for step in range(5):
        world.configure(time=step * 0.0667)
    world.remove("cube")
    frame = world.capture({"eye": (0, -3, 0), "target": (0, 0, 0), "width": 64}, "seen_instance")
    assert (cube.id in frame["seen_instance"]) == shown
