"""Adaptive streams: tiers, the pool and events. Their load is too light to demote them."""

import itertools
from collections import Counter

import numpy as np
import pytest

import lenscast
from lenscast import Camera
from support import SQUARE, TINY, eventually, raises

pytestmark = pytest.mark.threads

# Each comment gives the score: 0.5 coverage + 0.3 facing + 0.1 nearness + 0.1 priority.
INPUTS = {
    "hero": {"coverage": 0.8},  # 0.8
    "high": {"coverage": 0.2},  # 0.5
    "medium": {"coverage": 0, "facing": 0.5, "distance": 50},  # 0.2
    "low": {"coverage": 0, "facing": 0, "priority": 0.5, "distance": 500},  # 0.05
    "off": {"coverage": 0, "facing": 0, "distance": 100},  # 0
}


@pytest.fixture
def client(budget_client):
    return budget_client


def adaptive(world, camera=TINY, fps=1, **inputs):
    return world.stream(camera, fps=fps, adaptive=True, **inputs)


def tiers(client):
    return +Counter(client.stats()["tiers"])


def next_at(stream, tier):
    return next(frame for frame in itertools.islice(stream, 100) if frame.tier == tier)


def test_the_default_settings(client):
    sides, intervals = (256, 512, 1024, 2048), (0.25, 0.0667, 0.0333, 0.0167)
    settings, allowed = client.budget(), set()
    for tier, added in (
        ("low", {"post", "fog"}),
        ("medium", {"shadows", "dynamic_lights", "fxaa"}),
        ("high", {"msaa", "bloom", "ambient_occlusion"}),
        ("hero", {"indirect_light", "motion_blur"}),
    ):
        allowed |= added
        assert set(settings["profiles"][tier].pop("effects")) == allowed
    assert settings == {
        "cap": "high",
        "force": None,
        "counts": {"hero": 1, "high": 3, "medium": 6},
        "pool_mb": 128,
        "cutoff_m": 100,
        "interval_s": 0.5,
        "profiles": {
            tier: {"longest_side": side, "least_interval_s": interval}
            for tier, side, interval in zip(("low", "medium", "high", "hero"), sides, intervals)
        },
    }


@pytest.mark.parametrize(
    ("preset", "expected"),
    [
        ("high-end", (2, 5, "high")),
        ("mid-range", (1, 3, "high")),
        ("console", (1, 2, "high")),
        ("low-end", (0, 1, "medium")),
    ],
)
def test_presets(client, preset, expected):
    settings = client.configure_budget(preset=preset)
    assert (settings["counts"]["hero"], settings["counts"]["high"], settings["cap"]) == expected


def test_the_preset_and_pool_flags(launch):
    settings = launch(preset="low-end", pool_mb=7).budget()
    assert (settings["cap"], settings["pool_mb"]) == ("medium", 7)


def test_a_wrong_setting_changes_nothing(client):
    before = client.budget()
    with raises("invalid_argument", "interval_s"):
        client.configure_budget(cap="low", interval_s=-1)
    assert client.budget() == before


@pytest.mark.parametrize("tier", INPUTS)
def test_the_score_chooses_the_tier(client, world, tier):
    client.configure_budget(cap="hero")
    with adaptive(world, **INPUTS[tier]) as stream:
        assert stream.tier == tier
        assert tiers(client) == {tier: 1}
        assert (client.stats()["pool_mb"] == 0) == (tier == "off")
    assert not tiers(client)


def test_the_cap_comes_first_and_then_the_counts(client, world):
    streams = [adaptive(world, priority=index / 12) for index in range(12)]
    assert tiers(client) == {"high": 3, "medium": 6, "low": 3}
    client.configure_budget(cap="hero")
    assert tiers(client) == {"hero": 1, "high": 3, "medium": 6, "low": 2}
    assert next_at(streams[-1], "hero") and next_at(streams[0], "low")
    streams.pop().close()
    assert tiers(client) == {"hero": 1, "high": 3, "medium": 6, "low": 1}


def test_many_streams_of_one_session_cannot_crowd_out_anothers_only_one(client, world):
    crowd = [adaptive(world) for _ in range(12)]
    with lenscast.connect(*client.address) as other, adaptive(other.world()) as only:
        assert only.tier == "high"
        assert sum(tiers(client).values()) == len(crowd) + 1


def test_a_shrunken_frame_carries_the_intrinsics_that_match_it(client, world):
    world.spawn("square", **SQUARE)
    client.configure_budget(cap="low")
    camera = Camera(1024, 512, K=[[800, 0, 511.5], [0, 800, 255.5], [0, 0, 1]])
    with adaptive(world, camera) as stream:
        frame = next(stream)
    assert (frame.tier, frame["depth"].shape) == ("low", (128, 256))
    assert frame.camera.K.tolist() == [[200, 0, 127.5], [0, 200, 63.5], [0, 0, 1]]
    rows, columns = np.nonzero(frame.mask("square"))
    assert (columns.min(), columns.max(), rows.min(), rows.max()) == (108, 147, 44, 83)


def test_a_tier_never_enlarges_and_its_profile_can_be_changed(client, world):
    with adaptive(world, Camera(40, 20), fps=10) as stream:
        assert next(stream)["depth"].shape == (20, 40)
        client.configure_budget(cap="medium", profiles={"medium": {"longest_side": 10}})
        assert next_at(stream, "medium")["depth"].shape == (5, 10)


def test_forcing_overrides_scores_and_counts_until_released(client, world):
    streams = [adaptive(world, **INPUTS["low"]) for _ in range(3)]
    client.configure_budget(force="hero")
    assert tiers(client) == {"hero": len(streams)}
    client.configure_budget(force="off")
    assert (tiers(client), client.stats()["pool_mb"]) == ({"off": 3}, 0)
    client.configure_budget(force=None)
    assert tiers(client) == {"low": 3}


def test_an_updated_score_turns_a_stream_off_and_on(client, world):
    with adaptive(world, fps=10) as stream:
        stream.update(**INPUTS["off"])
        eventually(lambda: tiers(client) == {"off": 1} and client.stats()["pool_mb"] == 0)
        stream.update(**INPUTS["medium"])
        assert next_at(stream, "medium")


def test_a_full_pool_demotes_then_refuses_and_never_grows(client, world):
    client.configure_budget(pool_mb=4, force="hero")
    streams = []
    with raises("budget_exceeded"):
        for _ in range(30):
            streams.append(adaptive(world, Camera(2048, 2048), fps=0.1))
            assert 0 < client.stats()["pool_mb"] <= 4
    assert tiers(client) == {"low": len(streams)}
    streams.pop().close()
    assert adaptive(world, Camera(2048, 2048)).tier == "low"


def test_a_load_that_does_not_fit_is_demoted(client, world):
    huge = {"longest_side": 2000, "least_interval_s": 0.001}
    client.configure_budget(profiles={"high": huge}, interval_s=0.05)
    world.spawn("square", **SQUARE)
    with adaptive(world, Camera(2000, 2000), fps=1000) as stream:
        assert any(frame.tier in ("low", "medium") for frame in itertools.islice(stream, 100))


def test_events_tell_a_streams_life(client, world):
    with client.events() as everything, client.events("rendered") as rendered:
        with adaptive(world, fps=0.1) as stream:
            first = rendered.get(60)
            client.configure_budget(cap="low")
        client.ping()
    assert (first["stream"], first["tier"]) == (stream.id, "high") and first["render_ms"] > 0
    assert [event for event in everything if event["event"] != "rendered"] == [
        {"event": "registered", "stream": stream.id, "total": 1},
        {"event": "tier_changed", "stream": stream.id, "old": "off", "new": "high"},
        {"event": "initialised", "stream": stream.id, "ok": True},
        {"event": "cap_changed", "old": "high", "new": "low"},
        {"event": "tier_changed", "stream": stream.id, "old": "high", "new": "low"},
        {"event": "unregistered", "stream": stream.id, "total": 0},
    ]


def test_a_subscription_hears_only_what_it_names(client):
    with raises("invalid_argument", "tier_changed"):
        client.events("tier_change")
    with client.events("registered") as events:
        client.configure_budget(cap="low")
        with raises("timeout"):
            events.get(timeout=0)
