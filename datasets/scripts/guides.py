"""Follows a guide of docs/guides as its reader would, for its test and for its picture.

A block with a `title` is written to that file. An `sh` block runs in a shell of its own, and one
that says that it runs until Ctrl+C gets that when the guide ends. A `text` block is only output.
"""

from __future__ import annotations

import json
import os
import re
import runpy
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
GUIDES = ROOT / "docs" / "guides"
NAMESPACES = runpy.run_path(str(ROOT / "bench" / "namespaces.py"))

_PATIENCE_S = 200
_ENDLESS = "# Runs until Ctrl+C."
_READY = re.compile("listening on|publishing")
_OFFLINE = (*NAMESPACES["ISOLATED"], "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
# Programs come from this interpreter, and `pip install` passes only for what that already has.
_PROGRAMS = f"""
PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH
python() {{ {shlex.quote(sys.executable)} "$@"; }}
lenscast() {{ python -m lenscast "$@"; }}
pip() {{ python -m pip --disable-pip-version-check --quiet "$@" --no-index; }}
"""


class Block(NamedTuple):
    language: str
    file: str
    text: str


def blocks(page: Path) -> list[Block]:
    fence = r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$'
    return [Block(*found) for found in re.findall(fence, page.read_text("utf-8"), re.M | re.S)]


def _shell(text: str) -> list[str]:
    return ["bash", "-euo", "pipefail", "-c", _PROGRAMS + text]


def run(text: str) -> str:
    """Runs an `sh` block in the current folder, and returns what it printed."""
    command = ["timeout", str(_PATIENCE_S), *_shell(text)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"this ended with {done.returncode}:\n{text}{done.stdout}{done.stderr}")
    return done.stdout


@contextmanager
def _running(text: str) -> Iterator[str]:
    with tempfile.NamedTemporaryFile() as file:
        log, deadline = Path(file.name), time.monotonic() + _PATIENCE_S
        shell = subprocess.Popen(_shell(text), stdout=file, stderr=file, start_new_session=True)
        try:
            while not _READY.search(printed := log.read_text()):
                if shell.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"this did not get ready:\n{text}{log.read_text()}")
                time.sleep(0.02)
            yield printed
        finally:
            if shell.poll() is None:
                os.killpg(shell.pid, signal.SIGINT)
            if shell.wait():
                raise RuntimeError(f"this ended with {shell.returncode}:\n{text}{log.read_text()}")


def _take_steps(steps: list[Block]) -> None:
    with ExitStack() as terminals:
        for language, file, text in steps:
            if file:
                Path(file).write_text(text, "utf-8")
            elif language != "sh":
                raise ValueError(f"a block of {language} needs a file's name as its title:\n{text}")
            else:
                print(terminals.enter_context(_running(text)) if _ENDLESS in text else run(text))


def follow(
    name: str, folder: Path, changes: Mapping[str, str | None], offline: bool = False
) -> str:
    """Takes the guide's steps in `folder`, and returns what they printed.

    `changes` replaces pieces of the blocks; None leaves out the blocks that have the piece.
    With `offline`, and always for ROS, the steps get a network of their own with only loopback.
    """
    steps = [block for block in blocks(GUIDES / f"{name}.md") if block.language != "text"]
    for piece, replacement in changes.items():
        if not any(piece in step.text for step in steps):
            raise ValueError(f"the guide {name} has no {piece!r}")
        if replacement is None:
            steps = [step for step in steps if piece not in step.text]
        else:
            steps = [step._replace(text=step.text.replace(piece, replacement)) for step in steps]
    words = (__file__, json.dumps(steps))
    if name == "ros":
        done = NAMESPACES["in_own_ros"](folder, *words, capture_output=True)
    else:
        command = [*(_OFFLINE if offline else ()), sys.executable, *words]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"the guide {name} failed:\n{done.stdout}{done.stderr}")
    return str(done.stdout)


if __name__ == "__main__":
    _take_steps([Block(*step) for step in json.loads(sys.argv[1])])
