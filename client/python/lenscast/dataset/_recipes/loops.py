"""Numbers for the loops over a dataset, whose workers are new processes each time."""

from __future__ import annotations

import itertools
import os
import shutil
import tempfile
import weakref
from contextlib import suppress


class Loops:
    """Copies in other processes share its count, through the names in a temporary folder.

    The folder `LOOP/WORKERS/WORKER` says that this one of so many workers has joined that loop.
    """

    def __init__(self, first: int = 0) -> None:
        self._first, self._folder = first, tempfile.mkdtemp(prefix="lenscast-loops-")
        weakref.finalize(self, _remove, self._folder, os.getpid())

    def begun(self) -> int:
        with suppress(FileNotFoundError):
            return self._first + len(os.listdir(self._folder))
        return self._first

    def join(self, worker: int, workers: int) -> int:
        """The first loop of that many workers which still lacks this one."""
        for number in itertools.count(self._first):
            loop = os.path.join(self._folder, str(number))
            os.makedirs(os.path.join(loop, str(workers)), exist_ok=True)
            if os.listdir(loop) == [str(workers)]:
                with suppress(FileExistsError):
                    os.mkdir(os.path.join(loop, str(workers), str(worker)))
                    break
        return number

    def __getstate__(self) -> tuple[int, str, int]:
        return self._first, self._folder, self.begun()

    def __setstate__(self, state: tuple[int, str, int]) -> None:
        self._first, self._folder, begun = state
        if not os.path.isdir(self._folder):  # It comes from a checkpoint, or another machine.
            Loops.__init__(self, begun)


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
