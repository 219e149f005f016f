"""The wire, spoken by hand: whatever a client sends, the server and its worlds carry on."""

import copy
import socket
import struct

import numpy as np
import pytest

from support import CAMERA, LARGE, QUAD, SQUARE, SQUARE_AND_WALL, TINY, eventually, rectangle
from support.raw_client import RawClient, frame, places, request

pytestmark = pytest.mark.threads

VERTICES, FACES = np.float32(QUAD["vertices"]).tobytes(), np.uint32(QUAD["faces"]).tobytes()
MESH = {
    "vertices": {"attachment": 0, "dtype": "float32", "shape": [4, 3]},
    "faces": {"attachment": 1, "dtype": "uint32", "shape": [2, 3]},
}
UPLOAD = request(5, "model.upload", VERTICES, FACES, mesh=MESH)


@pytest.fixture(autouse=True)
def bystander(world):
    world.spawn("square", **SQUARE)
    yield
    assert np.array_equal(world.capture(CAMERA, "instance").mask("square"), rectangle())


@pytest.fixture
def raw(server):
    with RawClient(server.address) as session:
        yield session


def assert_fatal(raw, code):
    reply = raw.read()
    assert (reply["id"], reply["error"]["code"], reply["fatal"]) == (None, code, True)
    assert raw.read() is None


def test_replies_on_their_way_outlast_a_fatal_fault_and_the_end_of_input(raw):
    raw.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
    raw.send_captures([1], raw.open_world(), LARGE)  # More than the kernel's buffers hold.
    raw.file.peek(1)
    raw.send(b"no frame at all.")
    raw.socket.shutdown(socket.SHUT_WR)
    assert len(raw.read()["attachments"][0]) == 3 * LARGE.width * LARGE.height
    assert_fatal(raw, "bad_frame")


def test_a_capture_as_the_specification_describes_it(raw):
    world = raw.open_world(SQUARE_AND_WALL)
    reply = raw.ask("capture", world=world, cameras=[CAMERA.to_dict()], roster=[0, 0])
    result, attachments = reply["result"], reply["attachments"]
    depth = result["frames"][0]["passes"]["depth"]
    assert (depth["dtype"], depth["shape"], depth["encoding"]) == ("float32", [480, 640], "raw")
    pixels = np.frombuffer(attachments[depth["attachment"]], "<f4").reshape(480, 640)
    np.testing.assert_allclose(pixels, np.where(rectangle(), 2, 4), rtol=1e-6)
    log = attachments[result["roster"]["attachment"]]
    assert (log, result["roster"]["start"]) == (b"1\tsquare\n2\twall\n", 0)

    raw.call("world.remove", world=world, names=["square"])
    held = [result["roster"]["epoch"], len(log)]
    reply = raw.ask("capture", world=world, cameras=[TINY.to_dict()], roster=held)
    roster = reply["result"]["roster"]
    assert (reply["attachments"][roster["attachment"]], roster["start"]) == (
        b"0\tsquare\n",
        len(log),
    )


def test_a_request_without_an_id_is_carried_out_in_silence(raw):
    spawn = {"world": raw.open_world(), "object": {"name": "quiet", "shape": "box"}}
    raw.send(frame({"method": "world.spawn", "params": spawn}) * 2)
    assert raw.call("world.stats", world=spawn["world"])["objects"] == 1


def test_a_frame_may_arrive_in_two_pieces_cut_at_any_byte(raw, client):
    for cut in range(1, len(UPLOAD)):
        raw.send(UPLOAD[:cut])
        client.ping()  # Gives the server a turn in which to read the first piece alone.
        raw.send(UPLOAD[cut:])
        assert raw.read()["result"]["triangles"] == 2


def test_a_connection_may_end_at_any_byte(client):
    sessions = client.stats()["sessions"]
    hello = request(1, "hello", protocol=1)
    for greeted, data in ((False, hello), (True, UPLOAD)):
        for cut in range(len(data) + 1):
            with RawClient(client.address, hello=greeted) as raw:
                raw.send(data[:cut])
                if cut % 2:  # A reset instead of an orderly end.
                    raw.socket.setsockopt(
                        socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                    )
    eventually(lambda: client.stats()["sessions"] <= sessions)


def test_a_header_cut_at_any_byte_is_bad_json(raw):
    header = (
        b'{"id":1,"method":"world.open","params":{"name":"a\\u00e9\\n","x":[-1.5e3,true,null]}}'
    )
    for cut in range(len(header)):
        raw.send(frame(header[:cut]))
        assert raw.read()["error"]["code"] == "bad_json"
    assert raw.call("ping") == {}


@pytest.mark.parametrize(
    "value",
    [
        *(b"NaN", b"Infinity", b"1e999", b"-1e999", b"01", b"+1", b".5", b"1.", b"0x10"),
        *(b'"a\\u0000b"', b'"\xff"', b'"\xc0\x80"', b'"\\ud800"', b'"a\nb"', b"'a'"),
        *(b"[1,]", b'{"a":1,"a":2}', b"[" * 40 + b"]" * 40, b"[" * 100_000, b"1}} trailing"),
    ],
    ids=lambda value: ascii(value[:14]),
)
def test_json_that_is_not_strict_is_refused(raw, value):
    raw.send(frame(b'{"id":1,"method":"world.open","params":{"name":%b}}' % value))
    error = raw.read()["error"]
    assert error["code"] in ("bad_json", "limit_exceeded") and error["message"]
    assert raw.call("ping") == {}


@pytest.mark.parametrize(
    ("header", "code"),
    [
        ([], "bad_json"),
        ({"id": 1}, "invalid_argument"),
        ({"id": 1, "method": 5}, "invalid_argument"),
        ({"id": 1, "method": "world.spwan"}, "unknown_method"),
        ({"id": 1, "method": "ping", "params": [1]}, "invalid_argument"),
        ({"id": 1, "method": "ping", "params": {"extra": 1}}, "invalid_argument"),
        ({"id": 1, "method": "ping", "extra": 1}, "invalid_argument"),
        ({"id": -1, "method": "ping"}, "invalid_argument"),
        ({"id": "one", "method": "ping"}, "invalid_argument"),
        ({"id": 1, "method": "world.stats", "params": {"world": 2**50}}, "not_found"),
    ],
)
def test_a_malformed_request_gets_an_error(raw, header, code):
    raw.send(frame(header))
    assert raw.read()["error"]["code"] == code
    assert raw.call("ping") == {}


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", "bad_frame"),
        (b"LENS" + struct.pack("<II", 2**32 - 1, 0), "limit_exceeded"),
        (b"LENS" + struct.pack("<II", 2, 2**32 - 1), "limit_exceeded"),
        (b"LENS" + struct.pack("<IIQ", 2, 1, 2**40) + b"{}", "limit_exceeded"),
        (b"LENS" + struct.pack("<IIQQ", 2, 2, 2**63, 2**63) + b"{}", "limit_exceeded"),
    ],
    ids=["http", "header", "count", "attachment", "overflow"],
)
def test_a_frame_that_cannot_be_read_ends_the_connection_with_a_reason(raw, data, code):
    raw.send(data)
    assert_fatal(raw, code)


def test_hello_comes_first_small_and_in_our_version(server):
    for data, code in (
        (request(1, "ping"), "bad_frame"),
        (request(1, "hello", protocol=2), "unsupported_version"),
        (request(1, "hello", protocol=1, weight=0), "invalid_argument"),
        (b"LENS" + struct.pack("<II", 20_000, 0), "limit_exceeded"),
    ):
        with RawClient(server.address, hello=False) as raw:
            raw.send(data)
            assert raw.read()["error"]["code"] == code
            assert raw.read() is None


@pytest.mark.parametrize(
    "cameras",
    [
        [{"width": 10**9, "height": 10**9}],
        [{"width": 16384, "height": 16384}],
        [{"width": 16385, "height": 1}],
        [{"width": -1}],
        [{"width": 8192, "height": 8192}] * 8,
        [{"width": 1, "height": 1}] * 257,
        [],
    ],
)
def test_absurd_sizes_are_refused(raw, cameras):
    code = raw.refusal("capture", world=raw.open_world(), cameras=cameras)
    assert code in ("invalid_argument", "limit_exceeded")


@pytest.mark.parametrize(
    "vertices",
    [
        {"attachment": 2},
        {"shape": [5, 3]},
        {"shape": [2**52, 3]},
        {"shape": [12]},
        {"dtype": "float64"},
    ],
)
def test_an_array_must_match_its_attachment(raw, vertices):
    mesh = {**MESH, "vertices": {**MESH["vertices"], **vertices}}
    code = raw.refusal("model.upload", VERTICES, FACES, mesh=mesh)
    assert code in ("invalid_argument", "limit_exceeded")


def test_nan_in_an_attachment_is_refused(raw):
    vertices = np.float32("nan").tobytes() + VERTICES[4:]
    assert raw.refusal("model.upload", vertices, FACES, mesh=MESH) in (
        "invalid_argument",
        "bad_model",
    )


@pytest.mark.parametrize("seed", range(2))
def test_any_value_in_any_place_gets_an_answer(raw, seed):
    random = np.random.default_rng(seed)
    odd = [None, True, 0, -1, 0.5, 3, 1e-300, 1e9, 1e308, -1e308, 2**53, "", "square", [], {}, [[]]]
    world = raw.open_world(SQUARE_AND_WALL)
    box = {"name": "square", "shape": "box", "size": [1, 1, 1], "position": [0, 0, 3]}
    turn = {"quat_xyzw": [0, 0, 0, 1], "scale": [1, 1, 1], "color": [1, 0, 0], "label": "x"}
    camera = {"width": 8, "height": 6, "K": [[9, 0, 4], [0, 9, 3], [0, 0, 1]], "near": 1, "far": 9}
    aimed = {"width": 8, "height": 6, "fov_x_deg": 50, "eye": [0, 1, 0], "target": [0, 0, 3]}
    sun = {"type": "sun", "direction": [0, 0, 1], "intensity": 1}
    templates = {
        "world.load": {"scene": {"objects": [{**box, **turn}], "cameras": {"a": aimed}}},
        "world.update": {"objects": {"square": {**turn, "position": [0, 0, 2]}}},
        "world.configure": {"settings": {"lights": [sun], "background": [0, 0, 0]}},
        "world.objects": {"names": ["square"], "parts": True},
        "annotation.set_mode": {"mode": "proxy", "batch_size": 2},
        "annotation.set_color": {"name": "square", "color": [1, 2, 3], "part": 1},
        "annotation.set_stand_in": {"name": "square", "stand_in": {"shape": "box", "scale": 2}},
        "capture": {
            "cameras": [camera, aimed],
            "encoding": "png",
            "depth_unit": 1,
            "roster": [0, 0],
        },
    }
    for method in random.choice(list(templates), 600).tolist():
        params = copy.deepcopy(templates[method])
        spots = list(places(params))
        container, key = spots[random.integers(len(spots))]
        container[key] = odd[random.integers(len(odd))]
        reply = raw.ask(method, world=world, **params)
        assert reply.get("error", {}).get("code") not in ("internal", "render_failed"), params
