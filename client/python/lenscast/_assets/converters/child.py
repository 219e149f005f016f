"""Running a converter in a process of its own.

Libraries crash or hang on damaged files, print as they go, and keep global state. The process is
used again, since importing a library takes longer than converting a small file.
"""

from __future__ import annotations

import atexit
import faulthandler
import gc
import importlib
import json
import os
import pickle
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from ..._errors import BadModelError, Error, LimitExceededError, error_for
from .job import Job

MOST_SECONDS = 600
_LARGE_JOB_SECONDS = 3  # The memory that one took is worth more than a quick start.
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"

_idle: list[subprocess.Popen[bytes]] = []


def run_here(converter: str, job: Job) -> Path:
    """`converter` is a module of this package."""
    result: Path = importlib.import_module(f".{converter}", __package__).convert(job)
    return result


def run_apart(converter: str, job: Job) -> Path:
    child, started = _take_child(), time.monotonic()
    assert child.stdin and child.stdout
    reply = b""
    try:
        with suppress(BrokenPipeError):
            pickle.dump((converter, job, dict(os.environ), MOST_SECONDS), child.stdin)
            child.stdin.flush()
            reply = child.stdout.readline()
    finally:
        seconds = time.monotonic() - started
        if reply and seconds < _LARGE_JOB_SECONDS:
            _idle.append(child)
        else:
            _end(child)
    if not reply and seconds >= MOST_SECONDS:
        raise LimitExceededError(f"converting it took more than {MOST_SECONDS} seconds")
    if not reply:
        raise BadModelError(
            f"the library that reads it crashed (status {child.returncode}); "
            "the file is damaged, or too large for this machine's memory"
        )
    answer = json.loads(reply)
    job.sources += map(Path, answer["sources"])
    job.searched += map(Path, answer["searched"])
    job.warnings += answer["warnings"]
    if "code" in answer:
        raise error_for(answer["code"], answer["message"])
    return Path(answer["result"])


def serve() -> None:
    """The child's side. It ends when its input does."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        converter, job, environment, seconds = pickle.load(sys.stdin.buffer)
        os.environ.clear()
        os.environ.update(environment)
        faulthandler.dump_traceback_later(seconds, exit=True)  # Even inside a library's C code.
        try:
            answer = {"result": str(run_here(converter, job))}
        except Error as error:
            answer = {"code": error.code, "message": str(error)}
        except Exception as error:
            answer = {"code": BadModelError.code, "message": f"{type(error).__name__}: {error}"}
        faulthandler.cancel_dump_traceback_later()
        report = {"sources": job.sources, "searched": job.searched, "warnings": job.warnings}
        print(json.dumps(answer | report, default=str), file=replies, flush=True)
        gc.collect()  # USD would not read a file again while anything holds its layer.


def _take_child() -> subprocess.Popen[bytes]:
    with suppress(IndexError):
        while (child := _idle.pop()).poll() is not None:
            _end(child)
        return child
    return subprocess.Popen(
        [sys.executable, "-c", _START, *map(os.path.abspath, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C at a prompt is for the caller alone.
    )


def _end(child: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), child:
        child.kill()


@atexit.register
def _end_idle() -> None:
    while _idle:
        _end(_idle.pop())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
