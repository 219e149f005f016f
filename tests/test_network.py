"""What needs a network that can fail, in a namespace of the test's own."""

import subprocess
import sys

import pytest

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
