"""What the scripts of this folder share."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORK = ROOT / "build" / "wheel"
DIST = ROOT / "dist"
OLDEST_GLIBC = 28  # 2.28


def say(text: str) -> None:
    print(f"run: {text}", file=sys.stderr, flush=True)


def run(*command: object, **variables: object) -> str:
    """Return what the command prints, or show that and end the program if it fails."""
    words = [str(word) for word in command]
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run(
        words, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}run: this failed: {' '.join(words)}")
    return done.stdout
