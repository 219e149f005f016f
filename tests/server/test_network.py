"""What needs a network that can fail, in namespaces of the test's own."""

import runpy
import subprocess
import sys

import pytest

from support import ROOT, write_card

pytestmark = pytest.mark.once

VANISHING_PEER = """
import subprocess, sys, time
import lenscast

def link(state):
    subprocess.run(["ip", "link", "set", "lo", state], check=True)

link("up")
with lenscast.launch(host="0.0.0.0", token_file=sys.argv[1], keepalive_s=2, workers=1) as owner:
    port = owner.address[1]
    try:
        lenscast.connect("127.0.0.1", port)
    except lenscast.Error as error:
        print(error.code)
    peer = lenscast.connect("127.0.0.1", port, token="secret")
    peer.world().spawn("box", shape="box")
    link("down")
    time.sleep(6)
    link("up")
    stats = lenscast.connect("127.0.0.1", port, token="secret").stats()
    print(stats["sessions"], stats["worlds"])
"""


def test_a_vanished_peer_is_found_and_its_world_freed(tmp_path):
    isolated = ["unshare", "--map-root-user", "--net"]
    if subprocess.run(["env", *isolated, "ip", "link"], capture_output=True).returncode:
        pytest.skip("this machine cannot make a network namespace, or has no `ip`")
    token = tmp_path / "token"
    token.write_text("secret\n")
    done = subprocess.run(
        [*isolated, sys.executable, "-c", VANISHING_PEER, token], capture_output=True, text=True
    )
    assert done.stdout.split() == ["unauthorized", "1", "0"], done.stderr


FAR_CLIENT = """
import subprocess, sys
import numpy as np
import lenscast
from namespaces import far_server, received_bytes

def link(state):
    subprocess.run(["ip", "link", "set", "near", state], check=True)

def bytes_of_a_true_frame(**options):
    before = received_bytes()
    frame = lab.capture(lenscast.Camera(K=[[500, 0, 319.5], [0, 500, 239.5], [0, 0, 1]]), **options)
    square = np.zeros((480, 640), bool)
    square[190:290, 270:370] = True
    assert np.array_equal(frame.mask("card"), square) and np.allclose(frame["depth"], 2 * square)
    return received_bytes() - before

with far_server(workers=1) as far:
    try:
        lenscast.connect(*far.address)
    except lenscast.Error as error:
        print(error.code)
    client = lenscast.connect(*far.address, token=far.token)
    lab = client.world("lab")
    lab.spawn("card", model=sys.argv[1], position=(0, 0, 2))
    print(bytes_of_a_true_frame())
    link("down")
    try:
        lab.capture(lenscast.Camera(16, 12), timeout=0.05)
    except lenscast.Error as error:
        print(error.code)
    link("up")
    assert client.reconnect(wait_s=60)
    print(bytes_of_a_true_frame(compression="zstd"))
    client.close()
"""


def test_a_client_in_another_namespace_uploads_captures_and_outlasts_a_pulled_cable(tmp_path):
    namespaces = runpy.run_path(str(ROOT / "bench" / "namespaces.py"))
    if reason := namespaces["refusal"]():
        pytest.skip(reason)
    command = [sys.executable, "-c", FAR_CLIENT, write_card(tmp_path / "card.obj")]
    done = subprocess.run(
        [*namespaces["ISOLATED"], *command], cwd=ROOT / "bench", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    stranger, raw, unplugged, compressed = done.stdout.split()
    assert (stranger, unplugged) == ("unauthorized", "timeout")
    pixel_bytes = 640 * 480 * (3 + 4 + 4)
    assert pixel_bytes < int(raw) < 1.2 * pixel_bytes and int(compressed) < pixel_bytes / 20
