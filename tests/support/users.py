"""A second user of the machine, whom only root can play."""

import os
import subprocess
import sys

import pytest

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
    command = [sys.executable, "-c", _PRELUDE + code]
    done = subprocess.run(command, cwd=ROOT / "tests", capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
