"""Tokens, operators, and what one session can reach of another's."""

import subprocess

import pytest

import lenscast
from lenscast._programs import find_server
from support import SQUARE_AND_WALL, TINY, raises, write_card
from support.raw_client import RawClient

pytestmark = pytest.mark.threads


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokens")
    (folder / "user").write_bytes("user-secret\r\n".encode("utf-8-sig"))
    (folder / "operator").write_text("operator-secret\n")
    files = {"token_file": folder / "user", "operator_token_file": folder / "operator"}
    with lenscast.launch(workers=1, **files) as owner:
        yield owner


@pytest.fixture
def user(operator):
    with lenscast.connect(*operator.address, token="user-secret") as session:
        yield session


@pytest.mark.parametrize("token", [None, "", "user", "user-secret!", "USER-SECRET"])
def test_a_missing_or_wrong_token_is_refused(operator, token):
    with raises("unauthorized", "token"):
        lenscast.connect(*operator.address, token=token)


def test_the_token_may_come_from_the_environment(operator, server, monkeypatch):
    monkeypatch.setenv("LENSCAST_TOKEN", "user-secret")
    with lenscast.connect(*operator.address) as guarded, lenscast.connect(*server.address) as other:
        assert (guarded.operator, other.operator) == (False, True)


def test_only_the_operator_changes_the_budget_and_sees_other_sessions(operator, user):
    with raises("forbidden", "operator"):
        user.configure_budget(cap="low")
    assert user.budget()["cap"] == "high"
    assert [session["session"] for session in user.stats()["clients"]] == [user.session]
    assert {user.session, operator.session} <= {s["session"] for s in operator.stats()["clients"]}
    assert operator.configure_budget(cutoff_m=50)["cutoff_m"] == user.budget()["cutoff_m"] == 50


def test_others_hear_only_of_their_own_streams(operator, user):
    with user.events("registered") as heard, operator.events("registered") as overheard:
        theirs = operator.world().stream(TINY, adaptive=True)
        own = user.world().stream(TINY, adaptive=True)
        assert heard.get(60)["stream"] == own.id
        assert [overheard.get(60)["stream"] for _ in range(2)] == [theirs.id, own.id]


def test_listening_beyond_loopback_needs_a_token():
    with raises("launch_failed", "--token-file.*--allow-unauthenticated"):
        lenscast.launch(host="0.0.0.0")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b" \n", "is empty"),
        (b"one\ntwo\n", "several lines"),
        (b"one\rtwo", "several lines"),
        ("secret".encode("utf-16"), "not UTF-8"),
        ("secret".encode("utf-16-le"), "not UTF-8"),
        ("cl\xe9".encode("latin-1"), "not UTF-8"),
    ],
)
def test_server_and_client_refuse_the_same_token_files(tmp_path, content, cause):
    (file := tmp_path / "token").write_bytes(content)
    with raises("invalid_argument", "token.*UTF-8"):
        lenscast.launch(token_file=file)
    words = [find_server(), "--port", "0", "--token-file", file]
    done = subprocess.run(words, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and cause in done.stderr


@pytest.mark.parametrize("content", ["\ufeff\tcl\xe9 \u76f8\r\n\r\n", "\xa0secret\u2003\x0c\n"])
def test_a_token_file_means_the_same_to_server_and_client(launch, tmp_path, content):
    (tmp_path / "token").write_bytes(content.encode())
    address = launch(token_file=tmp_path / "token").address
    with lenscast.connect(*address, token=content), RawClient(address, token=content):
        pass
    with raises("unauthorized", "wrong"):
        lenscast.connect(*address, token="secret")


def test_private_worlds_and_streams_are_out_of_reach(server):
    with RawClient(server.address) as owner, RawClient(server.address) as other:
        world = owner.open_world(SQUARE_AND_WALL)
        off = {"adaptive": True, "coverage": 0, "facing": 0, "distance": 100}
        stream = owner.call("stream.open", world=world, camera={}, **off)["stream"]
        for method, params in (
            ("world.objects", {"world": world}),
            ("world.delete", {"world": world}),
            ("capture", {"world": world, "cameras": [{}]}),
            ("stream.open", {"world": world, "camera": {}}),
            ("stream.update", {"stream": stream, "priority": 1}),
            ("stream.close", {"stream": stream}),
        ):
            assert other.refusal(method, **params) == "not_found", method
        assert owner.call("world.stats", world=world)["objects"] == 2


def test_a_model_is_reached_only_by_uploading_it_or_through_a_shared_world(server, tmp_path):
    data = write_card(tmp_path / "secret.obj", width=0.1234).read_bytes()
    with RawClient(server.address) as owner, RawClient(server.address) as other:
        files = [{"name": "secret.obj", "attachment": 0}]
        card = {"name": "card", "model": owner.call("model.upload", data, files=files)["model"]}
        owner.call("world.spawn", world=owner.open_world(), object=card)
        world = other.open_world()
        assert other.refusal("world.spawn", world=world, object=card) == "unknown_model"
        shared = owner.call("world.open", name="gallery")["world"]
        owner.call("world.spawn", world=shared, object=card)
        assert other.call("world.spawn", world=world, object=card)["object"]["id"] == 1
        owner.call("world.delete", world=shared)
