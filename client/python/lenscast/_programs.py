"""Finding Lenscast's programs, and running a server that lives no longer than this process."""

from __future__ import annotations

import json
import os
import shutil
import site
import subprocess
import sys
import sysconfig
import threading
import weakref
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any

from ._errors import LaunchError

_PROGRAM = "lenscast-server"
_START_S = 120.0
_STOP_S = 40.0  # A little longer than the server's default time for draining.
_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def find_server() -> str:
    """The path of the server's program."""
    if folder := os.environ.get("LENSCAST_BIN_DIR"):
        if found := shutil.which(_PROGRAM, path=folder):
            return found
        raise LaunchError(f"$LENSCAST_BIN_DIR is {folder}, which holds no {_PROGRAM}")
    folders = [
        os.path.dirname(sys.executable),
        sysconfig.get_path("scripts"),
        os.path.join(site.getuserbase(), "bin"),
        *os.get_exec_path(),
    ]
    if found := shutil.which(_PROGRAM, path=os.pathsep.join(folders)):
        return found
    raise LaunchError(
        f"{_PROGRAM} is not installed here. Use a server elsewhere with lenscast.connect(HOST) or "
        "--server HOST:PORT, or install Lenscast on Linux without -Dserver=false, or set "
        "$LENSCAST_BIN_DIR to the folder that holds it"
    )


def _arguments(flags: Mapping[str, Any]) -> list[str]:
    arguments = []
    for key, value in flags.items():
        value = value.item() if hasattr(value, "item") else value  # A NumPy scalar.
        if value is not None and value is not False:
            arguments.append("--" + key.replace("_", "-"))
            if value is not True:
                arguments.append(os.path.expanduser(str(value)))
    return arguments


class ServerProcess:
    """A running server. It stops when the far end of its lifeline, a pipe, is closed."""

    def __init__(self, flags: Mapping[str, Any]) -> None:
        talkative = flags.get("log_level") is not None
        quiet = {} if talkative else {"log_level": "error"}
        command = [find_server(), *_arguments({"port": 0, **flags, **quiet})]
        ready, ready_end = os.pipe()
        lifeline_end, lifeline = os.pipe()
        self._lifeline = open(lifeline, "wb", buffering=0)  # noqa: SIM115
        _lifelines.add(self._lifeline)
        # Not a file, for which the disk may have no room. The server never waits for this pipe.
        complaints, complaints_end = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        with open(ready, "rb") as announcements, open(complaints, "rb") as log:
            try:
                self._process = subprocess.Popen(
                    [*command, "--ready-fd", str(ready_end), "--parent-fd", str(lifeline_end)],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE if talkative else complaints_end,
                    pass_fds=(ready_end, lifeline_end),
                    start_new_session=True,  # Ctrl-C at a prompt is for the caller alone.
                )
            except OSError as error:
                self._lifeline.close()
                raise LaunchError(f"cannot run {command[0]}: {error.strerror}") from None
            finally:
                for end in (ready_end, lifeline_end, complaints_end):
                    os.close(end)
            self.pid = self._process.pid
            self.stop = weakref.finalize(self, _stop, self._process, self._lifeline)
            try:
                self.address = self._await_address(announcements, log)
            except BaseException:
                self._process.kill()
                self.stop()
                raise

    def _await_address(self, announcements: IO[bytes], log: IO[bytes]) -> tuple[str, int]:
        relayed: deque[bytes] = deque(maxlen=1)
        relay = threading.Thread(target=_relay, args=(self._process.stderr, relayed), daemon=True)
        if self._process.stderr:
            relay.start()
        watchdog = threading.Timer(_START_S, self._process.kill)
        watchdog.start()
        try:
            line = announcements.readline()
        finally:
            watchdog.cancel()
            watchdog.join()
        if line:
            ready = json.loads(line)
            return _ANY_ADDRESS.get(ready["host"], ready["host"]), ready["port"]
        status = self._process.wait(_STOP_S)
        if relay.is_alive():
            relay.join(1)
        lines = (log.read() or b"".join(relayed)).decode(errors="replace").strip().splitlines()
        raise LaunchError(lines[-1] if lines else f"{_PROGRAM} ended with status {status}")


def _relay(source: IO[bytes], relayed: deque[bytes]) -> None:
    """Show the server's log, and keep its end in case start-up fails."""
    with source:
        for line in source:
            with suppress(ValueError, OSError):
                print(line.decode(errors="replace"), end="", file=sys.stderr, flush=True)
            relayed.append(line)


def _stop(process: subprocess.Popen[bytes], lifeline: IO[bytes]) -> None:
    if lifeline.closed:  # This is a forked copy of the process that owns the server.
        return
    lifeline.close()
    try:
        process.wait(_STOP_S)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


_lifelines: weakref.WeakSet[IO[bytes]] = weakref.WeakSet()


def _drop_lifelines() -> None:
    """Keep a forked child from holding its parent's servers alive."""
    for lifeline in _lifelines:
        lifeline.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_drop_lifelines)
