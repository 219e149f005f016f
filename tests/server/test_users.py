"""By default a server lets in its own user, however that user connects, and nobody else.

A client is as careful about whose server it reaches.
"""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import lenscast
from support import SQUARE_AND_WALL, eventually, raises
from support.raw_client import RawClient, frame, read_frame, request
from support.unrealcv_wire import Wire
from support.users import (
    OTHER,
    as_other_user,
    in_own_network,
    needs_root,
    others_accept,
    others_listener,
    others_server,
)

ROUTES = [
    ("127.0.0.1", "127.0.0.1"),
    ("127.0.0.1", "::ffff:127.0.0.1"),
    ("127.8.9.1", "127.8.9.1"),
    ("::ffff:127.0.0.1", "127.0.0.1"),
    ("::1", "::1"),
]
NO_SOCK_DIAG = """
#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
int socket(int family, int type, int protocol)
{
    errno = EPROTONOSUPPORT;
    return family == AF_NETLINK ? -1 : syscall(SYS_socket, family, type, protocol);
}
"""


def hello_of_other(address, **params):
    return as_other_user(f"""
try:
    print("operator" if lenscast.connect(*{address}, **{params}).operator else "client")
except lenscast.UnauthorizedError as error:
    print(error)
""")


def unrealcv_greeting_of_other(owner):
    address = ("127.0.0.1", owner.stats()["unrealcv_port"])
    return as_other_user(f"""
link = socket.create_connection({address})
link.sendall(frames(["vset /object/square/destroy"]))
link.shutdown(socket.SHUT_WR)
print(link.makefile("rb").read()[8:].decode("latin-1"))
""")


@contextmanager
def held_still(owner):
    """The kernel goes on accepting connections meanwhile."""
    os.kill(owner.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(owner.pid, signal.SIGCONT)


@pytest.fixture(params=["sock_diag", pytest.param("tables", marks=pytest.mark.once)])
def look_up(request, tmp_path, monkeypatch):
    if request.param == "tables":
        library = tmp_path / "shim.so"
        compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
        subprocess.run(compiler, input=NO_SOCK_DIAG, text=True, check=True)
        monkeypatch.setenv("LD_PRELOAD", str(library))


@pytest.mark.parametrize(("host", "dialled"), ROUTES)
def test_the_own_user_gets_in_and_no_other(launch, look_up, host, dialled):
    if ":" in host + dialled and not os.path.exists("/proc/net/if_inet6"):
        pytest.skip("this machine has no IPv6")
    address = (dialled, launch(host=host).address[1])
    with lenscast.connect(*address) as client:
        assert client.operator
    if os.geteuid() == 0:
        said = hello_of_other(address)
        assert f"uid {OTHER}" in said and "--token-file FILE, or --allow-unauthenticated" in said


def test_a_client_that_has_finished_sending_is_still_known(launch):
    owner = launch()
    with held_still(owner):
        link = socket.create_connection(owner.address, timeout=60)
        link.sendall(request(1, "hello", protocol=1))
        link.shutdown(socket.SHUT_WR)
    with link, link.makefile("rb") as replies:
        assert read_frame(replies)["result"]["protocol"] == 1


@needs_root
@pytest.mark.parametrize("ending", ["close", "reset"])
def test_a_socket_that_is_gone_does_not_pass_for_roots(launch, look_up, ending):
    owner = launch(unrealcv_port=0, scene=SQUARE_AND_WALL)
    unrealcv = ("127.0.0.1", owner.stats()["unrealcv_port"])
    with held_still(owner):
        as_other_user(f"""
import struct, time
own, foreign = (socket.create_connection(address) for address in {owner.address, unrealcv})
own.sendall(request(1, "hello", protocol=1) + request(2, "world.open", name="intruded"))
foreign.sendall(frames(["vset /object/square/destroy"]))
for link in (own, foreign):
    link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", {ending == "reset"}, 0))
    link.close()
time.sleep(0.1)  # For the delayed acknowledgement, after which the kernel forgets the owner.
""")
    with RawClient(owner.address), Wire(owner) as wire:  # These are served after the others.
        assert "square" in wire.ask("vget /objects")
    eventually(lambda: owner.stats()["sessions"] == 1)
    assert owner.worlds() == ["default"]


@needs_root
def test_a_token_or_the_opt_out_shares_the_server(launch, tmp_path):
    (token := tmp_path / "token").write_text("secret")
    assert hello_of_other(launch(token_file=token).address, token="secret") == "operator"
    assert hello_of_other(launch(allow_unauthenticated=True).address) == "operator"
    address = launch(operator_token_file=token).address
    assert hello_of_other(address, token="secret") == "operator"
    assert "own user" in hello_of_other(address, token="guess")
    with lenscast.connect(*address) as own:
        assert not own.operator


@needs_root
@pytest.mark.parametrize(
    ("flags", "shared"),
    [
        ({}, False),
        ({"token_file": "token"}, False),
        ({"unrealcv_host": "127.0.0.1"}, False),
        ({"token_file": "token", "unrealcv_all_users": True}, True),
        ({"allow_unauthenticated": True}, True),
    ],
)
def test_the_unrealcv_port_is_shared_only_on_request(launch, tmp_path, monkeypatch, flags, shared):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "token").write_text("secret")
    owner = launch(unrealcv_port=0, scene=SQUARE_AND_WALL, **flags)
    greeting = unrealcv_greeting_of_other(owner)
    assert greeting.startswith("connected" if shared else "error")
    assert shared or "--unrealcv-all-users" in greeting
    with Wire(owner) as wire:
        assert ("square" in wire.ask("vget /objects")) != shared


def test_sharing_the_unrealcv_port_needs_one():
    with raises("launch_failed", "--unrealcv-all-users needs --unrealcv-port"):
        lenscast.launch(unrealcv_all_users=True)


@pytest.mark.once
@pytest.mark.parametrize(
    ("mapping", "said"),
    [("--map-root-user", "in"), ("--map-user=1000", "in"), ("--map-user=65534", "user namespace")],
)
def test_a_user_namespace_must_tell_its_user_from_the_others(mapping, said):
    if subprocess.run(["env", "unshare", mapping, "true"], capture_output=True).returncode:
        pytest.skip("this machine cannot make a user namespace")
    code = """if True:
        import lenscast
        try:
            lenscast.launch(workers=1).close()
            print("in")
        except lenscast.UnauthorizedError as error:
            print(error)
    """
    printed = subprocess.check_output(["unshare", mapping, sys.executable, "-c", code], text=True)
    assert printed == "in\n" if said == "in" else said in printed


@needs_root
@pytest.mark.once
@pytest.mark.parametrize("host", ["127.0.0.1", "::ffff:127.0.0.1"])
def test_another_users_server_gets_only_a_token_that_it_knows(tmp_path, monkeypatch, host):
    for name in ("secret", "chief"):
        (tmp_path / name).write_text(f"\ufeff{name}\n")
    flags = ["--token-file", tmp_path / "secret", "--operator-token-file", tmp_path / "chief"]
    with others_server(*flags) as port:
        for token in ("\ufeff secret", "chief"):
            with lenscast.connect(host, port, token=token) as client:
                assert client.operator == (token == "chief")
        with raises("unauthorized", f"uid {OTHER}.*did not prove"):
            lenscast.connect(host, port, token="for another server")
        monkeypatch.setenv("LENSCAST_SERVER_USER", str(OTHER))
        with raises("unauthorized", "the token is wrong"):
            lenscast.connect(host, port, token="for another server")


@needs_root
def test_a_proof_from_another_port_does_not_count(launch, tmp_path):
    (token := tmp_path / "token").write_text("secret")
    with others_listener() as listener, ThreadPoolExecutor() as pool:
        attempt = pool.submit(lenscast.connect, *listener.getsockname(), token="secret")
        with others_accept(listener) as link, link.makefile("rb") as requests:
            asked = read_frame(requests)
            with RawClient(launch(token_file=token).address, hello=False) as real:
                result = real.ask(asked["method"], **asked["params"])["result"]
            link.sendall(frame({"id": asked["id"], "result": result}))
            with raises("unauthorized", "did not prove"):
                attempt.result()
            assert len(result["proofs"]) == 1 and "secret" not in str(asked)
            assert requests.read() == b""


AT_THE_DEFAULT_PORT = """
import asyncio, os, subprocess, sys
import lenscast, lenscast.aio
from support.users import OTHER, others_listener, others_server

async def visit():
    async with lenscast.aio.connect():
        pass

def attempts():
    for attempt in (lambda: lenscast.connect().close(), lambda: asyncio.run(visit())):
        try:
            attempt()
            print("in")
        except lenscast.UnauthorizedError:
            print("refused")
    done = subprocess.run([sys.executable, "-m", "lenscast", "status"], capture_output=True)
    print("refused" if b"another user" in done.stderr else done.returncode or "in")

with others_listener(7700) as listener:
    attempts()
    print(sum(len(listener.accept()[0].recv(99)) for _ in range(3)))
with others_server("--port", "7700", "--allow-unauthenticated"):
    os.environ["LENSCAST_SERVER_USER"] = str(OTHER)
    attempts()
"""


@needs_root
@pytest.mark.once
def test_nothing_is_sent_to_a_stranger_who_holds_the_default_port():
    said = in_own_network(AT_THE_DEFAULT_PORT)
    assert said.split() == ["refused"] * 3 + ["0"] + ["in"] * 3
