"""Surfaces' scores and tiers, in exact captures and in adaptive streams."""

import itertools
from collections import Counter

import cv2
import numpy as np
import pytest

import lenscast
from lenscast import Camera
from oracle.bounces import (
    BEHIND,
    CARD_AREA,
    EYE,
    GLASS_AREA,
    GREEN,
    GREY,
    PASSES,
    RED,
    card,
    facing,
    glass,
    load,
    painted,
)
from oracle.lenses import camera_with, moved, project
from support import assert_same_pixels, run_command

NEVER_DUE = {tier: {"least_interval_s": 100} for tier in ("low", "medium", "high", "hero")}


@pytest.fixture
def client(budget_client):
    return budget_client


def tiers(frame):
    return [view.tier for view in frame.surfaces.values()]


def until(stream, condition):
    return next(frame for frame in itertools.islice(stream, 300) if condition(frame))


def at_revision(stream, revision):
    return until(stream, lambda frame: frame.revision >= revision)


@pytest.mark.parametrize("seed", range(6))
def test_the_score_follows_from_the_geometry(world, seed):
    random = np.random.default_rng(seed)
    size, priority = random.uniform(1, 4, 2), random.random()
    pose = facing(*random.uniform((-1, -1, 3), (1, 1, 6)), random.uniform(-50, 50))
    load(world, glass(pose=pose, size=size, priority=priority))
    corners = moved(
        pose, np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * (*size, 0) / 2
    )
    image = np.float32([(0, 0), (64, 0), (64, 48), (0, 48)]) - 0.5
    coverage = cv2.intersectConvexConvex(np.float32(project(EYE, corners)), image)[0] / (64 * 48)
    cosine = -pose[:3, 2] @ pose[:3, 3] / np.linalg.norm(pose[:3, 3])
    eye = np.linalg.inv(pose)[:3, 3]
    nearness = 1 - np.linalg.norm(eye - np.clip(eye, (*-size / 2, 0), (*size / 2, 0))) / 100
    score = 0.5 * coverage + 0.3 * cosine + 0.1 * nearness + 0.1 * priority
    tier = "hero" if score >= 0.8 else "high" if score >= 0.5 else "medium"
    for view in (world.capture(EYE).surfaces["glass"], world.surface("glass").view(EYE)):
        found = (view.coverage, view.facing, view.nearness, view.priority, view.score)
        assert found == pytest.approx((coverage, cosine, nearness, priority, score), abs=1e-5)
        assert (view.tier, view.captured) == (tier, True)
    assert view.capturing


def test_coverage_counts_a_meshs_own_area_on_any_lens_and_not_what_hides_it(world):
    half = {"vertices": [(-2, -2, 0), (2, -2, 0), (2, 2, 0)], "faces": [(0, 1, 2)]}
    world.spawn("glass", mesh=half, pose=facing(z=6), surface={})
    for lens, error in (("plain", 0.02), ("fisheye", 0.5)):
        camera = camera_with(lens)
        share = world.capture(camera, "instance").mask("glass").mean()
        world.spawn(**card("cover", (0, 0, 1), (9, 9)))
        assert world.surface("glass").view(camera).coverage == pytest.approx(share, rel=error)
        world.remove("cover")


@pytest.mark.parametrize("pose", [facing(9), facing(z=-2, turn_deg=180), facing(turn_deg=180)])
def test_it_is_off_out_of_view_and_from_behind(world, pose):
    load(world, glass(pose=pose, size=(8, 8), priority=1))
    frame = world.capture(EYE, PASSES)
    view = frame.surfaces["glass"]
    assert (view.tier, view.score, view.captured) == ("off", 0, False)
    assert np.array_equal(painted(frame["rgb"], GREY), frame.mask("glass"))
    assert not world.surface("glass").view(EYE).capturing


def test_the_lowest_scores_are_demoted_until_the_counts_hold(world):
    load(world, *(glass(f"glass{n}", facing(z=2 + n), (30, 30)) for n in range(12)))
    assert tiers(world.capture(EYE)) == ["hero"] + ["high"] * 3 + ["medium"] * 6 + ["low"] * 2


def test_the_request_fixes_a_tier_before_the_surface_and_that_before_the_world(world):
    other = glass("other", facing(z=3))
    load(world, glass(tier="low"), other, BEHIND, quality={"surface_tier": "hero"})
    first = world.capture(EYE, PASSES)
    assert tiers(first) == ["low", "hero"]
    frame = world.capture(EYE, PASSES, quality={"surface_tier": "off"})
    assert tiers(frame) == ["off", "off"]
    assert np.array_equal(painted(frame["rgb"], GREY), GLASS_AREA)
    assert np.array_equal(frame["seen_instance"], first["instance"]) and not frame["bounces"].any()


def test_nothing_else_on_the_server_changes_an_exact_frame(client, world):
    load(world, glass(size=(9, 9), profiles=NEVER_DUE | {"low": {"longest_side": 4}}), BEHIND)
    first = world.capture(EYE, PASSES)
    with lenscast.connect(*client.address) as other:
        crowd = other.world()
        load(crowd, *(glass(f"glass{n}", facing(z=2 + n), (30, 30)) for n in range(5)))
        with (
            crowd.stream(EYE, "rgb", fps=5, adaptive=True) as busy,
            world.stream(EYE, PASSES) as own,
        ):
            next(busy)
            counts = dict.fromkeys(("hero", "high", "medium"), 0)
            client.configure_budget(cap="low", force="off", pool_mb=0, cutoff_m=1, counts=counts)
            for frame in (world.capture(EYE, PASSES), next(own), next(own)):
                assert_same_pixels(frame, first)
                assert (tiers(frame), frame.surfaces["glass"].captured) == (["hero"], True)
            fresh = at_revision(own, world.update({"card": {"color": GREEN}}))
            assert np.array_equal(painted(fresh["rgb"], GREEN), CARD_AREA)


@pytest.mark.threads
def test_events_tell_a_surfaces_life_in_an_adaptive_stream(client, world):
    load(world, glass(pose=facing(9)), BEHIND)
    with client.events() as events, world.stream(EYE, "rgb", fps=20, adaptive=True) as stream:
        assert tiers(next(stream)) == ["off"] and client.stats()["surface_pool_mb"] == 0
        own_mb = client.stats()["pool_mb"]
        frame = at_revision(stream, world.update({"glass": {"pose": facing()}}))
        assert np.array_equal(painted(frame["rgb"], RED), CARD_AREA)
        stats, view = client.stats(), world.surface("glass").view()
        assert stats["surface_pool_mb"] >= 4 * GLASS_AREA.sum() / 2**20
        assert stats["pool_mb"] == pytest.approx(own_mb + stats["surface_pool_mb"])
        assert view.capturing and view.coverage == pytest.approx(GLASS_AREA.mean())
        assert at_revision(stream, world.remove("glass")).surfaces == {}
        assert (client.stats()["surface_pool_mb"], client.stats()["pool_mb"]) == (0, own_mb)
    heard = [event for event in events if "surface" in event]
    assert {(event["surface"], event["stream"]) for event in heard} == {("glass", stream.id)}
    kinds = list(dict.fromkeys(event["event"] for event in heard))
    assert kinds == ["registered", "tier_changed", "initialised", "rendered", "unregistered"]
    assert (heard[1]["old"], heard[1]["new"], heard[2]["ok"]) == ("off", "high", True)


@pytest.mark.threads
def test_a_picture_is_shown_again_until_capture_now_but_labels_are_never_stale(world):
    load(world, glass(tier="low", profiles=NEVER_DUE), BEHIND)
    with world.stream(EYE, PASSES, fps=20, adaptive=True) as stream:
        first = next(stream)
        stale = at_revision(stream, world.update({"card": {"position": (-0.5, 0, -1)}}))
        assert not stale.surfaces["glass"].captured
        assert np.array_equal(painted(stale["rgb"], RED), CARD_AREA)
        assert_same_pixels(stale, first, ["rgb"])
        assert np.array_equal(stale.mask("card", seen=True), CARD_AREA[:, ::-1])
        dimmed = at_revision(stream, world.surface("glass").update(darkness=1))
        assert not dimmed["rgb"].any()
        world.surface("glass").update(darkness=0)
        fresh = at_revision(stream, world.surface("glass").capture_now())
        assert np.array_equal(painted(fresh["rgb"], RED), CARD_AREA[:, ::-1])


def test_the_budgets_cutoff_turns_off_a_streams_picture_but_not_its_labels(client, world):
    load(world, glass(), BEHIND)
    client.configure_budget(cutoff_m=1)
    with world.stream(EYE, PASSES, adaptive=True) as stream:
        frame = next(stream)
    assert np.array_equal(painted(frame["rgb"], GREY), GLASS_AREA)
    assert np.array_equal(frame.mask("card", seen=True), CARD_AREA)


def test_a_picture_is_drawn_again_after_its_interval(world):
    load(world, glass(), BEHIND)
    with world.stream(EYE, "rgb", adaptive=True) as stream:
        next(stream)
        world.update({"card": {"color": GREEN}})
        assert until(stream, lambda frame: np.array_equal(painted(frame["rgb"], GREEN), CARD_AREA))


def test_a_kept_picture_stays_on_the_glass_when_the_camera_moves(world):
    load(world, glass(tier="low", profiles=NEVER_DUE), BEHIND)
    with world.stream(EYE, "rgb", adaptive=True) as stream:
        next(stream)
        stream.update(Camera(64, 48, K=EYE.K, position=(0.2, 0, 0)))
        frame = until(stream, lambda frame: frame.camera.pose[0, 3] > 0)
        assert np.array_equal(painted(frame["rgb"], RED), np.roll(CARD_AREA, -5, axis=1))


def test_surfaces_share_the_cap_the_counts_and_the_forced_tier_with_streams(client, world):
    load(
        world,
        *(glass(f"glass{n}", facing(z=2 + n), (30, 30), profiles=NEVER_DUE) for n in range(4)),
    )
    world.capture(EYE)  # Compiling shaders would count as load.
    with world.stream(EYE, "rgb", fps=10, adaptive=True, priority=1) as stream:

        def reaches(**expected):
            return until(stream, lambda frame: Counter([frame.tier, *tiers(frame)]) == expected)

        assert reaches(high=3, medium=2)
        client.configure_budget(cap="low")
        assert reaches(low=5)
        client.configure_budget(force="hero")
        assert reaches(hero=5)


def test_a_full_pool_turns_surfaces_off_and_never_grows(client, world):
    load(world, *(glass(f"glass{n}", facing(z=2 + n), (30, 30)) for n in range(6)))
    client.configure_budget(pool_mb=1)
    with world.stream(Camera(256, 256), "rgb", fps=5, adaptive=True) as stream:
        found = tiers(next(stream))
        assert found[0] != "off" and found[-1] == "off"
        assert 0 < client.stats()["surface_pool_mb"] < client.stats()["pool_mb"] <= 1
    assert client.stats()["pool_mb"] == client.stats()["surface_pool_mb"] == 0


@pytest.mark.parametrize(
    "end",
    [
        lambda world: world.surface("glass").shutdown(),
        lambda world: world.update({"glass": {"surface": None}}),
        lambda world: world.update({"glass": {"visible": False}}),
        lambda world: world.update({"glass": {"pose": facing(9)}}),
        lambda world: world.configure(surfaces={"enabled": False}),
        lambda world: world.remove("exit"),
        lambda world: world.load({}),
    ],
)
def test_a_surface_that_ends_gives_its_part_of_the_pool_back(client, world, end):
    load(world, glass(mode="portal", target="exit"), card("exit", facing(), visible=False))
    with world.stream(EYE, "rgb", fps=60, adaptive=True) as stream:
        next(stream)
        assert client.stats()["surface_pool_mb"] > 0
        at_revision(stream, end(world))
        assert client.stats()["surface_pool_mb"] == 0


def test_initialising_needs_room_in_the_pool_but_captures_do_not(client, world):
    load(world, glass(running=False), BEHIND)
    surface = world.surface("glass")
    client.configure_budget(pool_mb=0)
    assert surface.initialise() == "no_render_target_pool" and not surface.settings()["running"]
    surface.update(running=True)
    assert np.array_equal(painted(world.capture(EYE)["rgb"], RED), CARD_AREA)


@pytest.mark.once
def test_status_counts_surfaces(client, world):
    load(world, glass(), glass("other"))
    shown = run_command("status", "--server", "{}:{}".format(*client.address)).stdout
    assert "Surfaces 2, with 0.0 MB of the pool" in " ".join(shown.split())
