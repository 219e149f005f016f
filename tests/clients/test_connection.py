"""The client's end of the wire, against scripted peers."""

import io
import pickle
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import pytest

import lenscast
from lenscast._transport.connection import Connection
from lenscast._transport.wire import FrameParser, Message
from support import eventually, raises
from support.raw_client import frame, read_frame

pytestmark = pytest.mark.once

DEPTH = np.arange(6, dtype="<f4").reshape(2, 3)
RAW_PASS = {"attachment": 1, "dtype": "float32", "shape": [2, 3], "encoding": "raw"}
HEADER = {"id": 1, "result": {"frames": [{"passes": {"depth": RAW_PASS}}]}}
REPLY = frame(HEADER, b"", DEPTH.tobytes(), b"tail")


@contextmanager
def peer(script):
    """The address of a listener that runs `script(socket, file)` for its one client."""
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def serve():
            with listener.accept()[0] as sock, sock.makefile("rb") as file, suppress(OSError):
                script(sock, file)

        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield listener.getsockname()
        thread.join()


@contextmanager
def connection_to(script):
    with peer(script) as address:
        connection = Connection(socket.create_connection(address), "peer", 60)
        try:
            yield connection
        finally:
            connection.close()


def echo(sock, file):
    """Reads nothing while it writes, like a server whose replies pile up."""
    while request := read_frame(file):
        if "id" in request:
            reply = {"id": request["id"], "result": request["params"]}
            sock.sendall(frame(reply, *request["attachments"]))


def test_the_parser_resumes_at_every_byte():
    for cut in range(1, 2 * len(REPLY)):
        parser, messages = FrameParser(), []
        for piece in ((REPLY * 2)[:cut], (REPLY * 2)[cut:]):
            source = io.BytesIO(piece)
            with suppress(EOFError):
                while True:
                    messages.append(parser.read(source.readinto))
                    parser.discard()
        assert [message.header for message in messages] == [HEADER, HEADER]
        for _, (empty, depth, tail) in messages:
            assert (empty.size, depth.tolist(), tail.tobytes()) == (0, DEPTH.tolist(), b"tail")


@pytest.mark.parametrize("cut", [0, 5, 30, len(REPLY) - 1])
def test_a_reply_that_breaks_off_is_a_lost_connection(cut):
    with connection_to(
        lambda sock, file: (read_frame(file), sock.sendall(REPLY[:cut]))
    ) as connection:
        for _ in range(2):
            with raises("connection_lost", "peer"):
                connection.call("ping", {})


@pytest.mark.parametrize(
    "answer", [b"HTTP/1.1 400 Bad Request\r\n\r\n", frame(b"{"), frame(HEADER, b"", b"short")]
)
def test_a_peer_that_is_no_lenscast_server(answer):
    with peer(lambda sock, file: (read_frame(file), sock.sendall(answer))) as address:
        with raises("bad_frame", str(address[1])):
            lenscast.connect(*address)


def test_a_silent_peer_and_a_closed_port():
    with peer(lambda sock, file: file.read()) as address, raises("timeout", "hello"):
        lenscast.connect(*address, timeout=0.1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with raises("connection_failed", "lenscast serve"):
            lenscast.connect(*unused.getsockname())


def test_a_request_that_timed_out_is_cancelled_and_its_late_reply_ignored():
    seen = []

    def late(sock, file):
        seen.extend([read_frame(file), read_frame(file)])
        sock.sendall(REPLY)
        echo(sock, file)

    with connection_to(late) as connection:
        with raises("timeout", "capture"):
            connection.finish(connection.start("capture", {}), 0.05)
        assert connection.call("echo", {"n": 2}) == {"n": 2}
    assert (seen[1]["method"], seen[1]["params"]) == ("cancel", {"id": seen[0]["id"]})


def test_large_requests_and_replies_cross_without_deadlock():
    payload = np.random.default_rng(0).bytes(12 << 20)
    with connection_to(echo) as connection:
        calls = [connection.start("echo", {}, [memoryview(payload)]) for _ in range(4)]
        assert all(connection.finish(c).attachments[0].tobytes() == payload for c in calls[::-1])


@pytest.mark.parametrize("pumping", [False, True])
def test_threads_get_their_own_replies(pumping):
    def converse(number):
        payload = bytes([number]) * (number * 200_000)
        for step in range(40):
            reply = connection.finish(connection.start("echo", {"at": step}, [memoryview(payload)]))
            assert (reply.header["result"]["at"], reply.attachments[0].tobytes()) == (step, payload)

    with connection_to(echo) as connection, ThreadPoolExecutor(6) as pool:
        if pumping:
            connection.listen(1, print)
        list(pool.map(converse, range(6)))


def test_a_pump_runs_only_while_something_listens():
    def pumps():
        return sum(thread.name == "lenscast-pump" for thread in threading.enumerate())

    def push(sock, file):
        read_frame(file)
        sock.sendall(frame({"stream": 1, "result": {}}))
        echo(sock, file)

    heard = []
    eventually(lambda: pumps() == 0)
    with connection_to(push) as connection:
        connection.listen(1, heard.append)
        connection.post("go", {})
        assert eventually(lambda: heard) == [Message({"stream": 1, "result": {}}, [])]
        connection.stop_listening(1)
        eventually(lambda: pumps() == 0)
        assert connection.call("echo", {}) == {}


@pytest.mark.timeout(240, method="thread")  # The usual method needs the alarm for itself.
def test_an_interrupt_at_any_moment_leaves_the_connection_usable():
    random, interrupts, armed = np.random.default_rng(0), 0, []
    payloads = [memoryview(random.bytes(size)) for size in (3, 70_000, 900_000)]

    def interrupt(*_):
        if armed:
            raise KeyboardInterrupt

    def converse():
        reply = connection.finish(connection.start("echo", {"n": interrupts}, payloads))
        assert reply.header["result"] == {"n": interrupts}
        assert [array.tobytes() for array in reply.attachments] == [p.obj for p in payloads]

    previous = signal.signal(signal.SIGALRM, interrupt)
    try:
        with connection_to(echo) as connection:
            while interrupts < 1000:
                try:
                    armed.append(True)
                    signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 2e-3))
                    while True:
                        converse()
                except KeyboardInterrupt:
                    armed.clear()
                    interrupts += 1
                converse()
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_closing_wakes_threads_that_wait():
    with connection_to(lambda sock, file: file.read()) as connection, ThreadPoolExecutor(2) as pool:
        waiting = [pool.submit(connection.finish, connection.start("ping", {})) for _ in range(2)]
        connection.close()
        assert [future.exception().code for future in waiting] == ["closed", "closed"]


@pytest.mark.parametrize(("code", "kind"), [("not_found", "NotFoundError"), ("newer", "Error")])
def test_an_error_keeps_its_code_even_through_pickle(code, kind):
    refusal = frame({"id": 1, "error": {"code": code, "message": "why"}})
    with connection_to(lambda sock, file: (read_frame(file), sock.sendall(refusal))) as connection:
        with raises(code) as caught:
            connection.call("ping", {})
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy).__name__, copy.code, str(copy)) == (kind, code, "why")


def test_a_port_within_the_host_is_named_as_the_mistake(server):
    with raises("invalid_argument", "separately"):
        lenscast.connect("{}:{}".format(*server.address))
