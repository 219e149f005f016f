"""A second user of the machine, whom only root can play."""

import json
import os
import select
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from lenscast._programs import find_server
from support import ROOT

OTHER = 54321
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="acting as a second user needs root")

# All is imported first, since that user may not be able to read the checkout.
_PRELUDE = f"""
import os, socket, encodings.idna
import lenscast
from support.raw_client import RawClient, request
from support.serving import fetch
from support.unrealcv_wire import frames
os.setgroups([]), os.setgid({OTHER}), os.setuid({OTHER})
"""


def as_other_user(code):
    """What `code` prints."""
    return _printed([sys.executable, "-c", _PRELUDE + code])


def _printed(command):
    done = subprocess.run(command, cwd=ROOT / "tests", capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def _owned_by_other(make):
    """A socket belongs to whoever made or accepted it."""
    os.seteuid(OTHER)
    try:
        return make()
    finally:
        os.seteuid(0)


def others_listener(port=0):
    return _owned_by_other(lambda: socket.create_server(("127.0.0.1", port)))


def others_accept(listener):
    """The wait comes first, since all threads change their user together."""
    select.select([listener], [], [], 60)
    return _owned_by_other(lambda: listener.accept()[0])


def in_own_network(code):
    """What `code` prints where the default port is its own."""
    isolated = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if subprocess.run(["env", *isolated, "true"], capture_output=True).returncode:
        pytest.skip("this machine cannot make a network namespace, or has no `ip`")
    return _printed([*isolated, sys.executable, "-c", code])


@contextmanager
def others_server(*flags):
    """The port of a server that runs as the other user, who may still read the checkout."""
    user = ["setpriv", f"--reuid={OTHER}", f"--regid={OTHER}", "--clear-groups"]
    reading = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
    flags = ["--port", "0", "--workers", "1", "--cache-dir", "none", "--ready-fd", "1", *flags]
    with subprocess.Popen(
        [*user, *reading, find_server(), *flags], stdout=subprocess.PIPE
    ) as server:
        try:
            yield json.loads(server.stdout.readline())["port"]
        finally:
            server.terminate()
