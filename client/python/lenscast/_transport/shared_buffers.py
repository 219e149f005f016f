"""Pixels through memory that is shared with a server on this machine.

They are copied out as their reply arrives, so the caller gets ordinary arrays. Views would have to
be private mappings, to survive a fork, and faulting those in costs more than the copy.
"""

from __future__ import annotations

import mmap
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray


class SharedBuffers:
    """A session's shared memory. It is unmapped when this is collected."""

    def __init__(self, mapping: mmap.mmap) -> None:
        self._mapping = mapping
        self._unread = memoryview(mapping)[:8].cast("Q")

    @staticmethod
    def open(offer: dict[str, Any]) -> SharedBuffers | None:
        """None if the server is on another machine after all, or is not ours to inspect."""
        try:
            path = f"/proc/{offer['pid']:d}/fd/{offer['fd']:d}"
            # The name is random, so no other process has a file that matches.
            if os.readlink(path) != f"/memfd:lenscast-{offer['key']} (deleted)":
                return None
            with open(path, "r+b", buffering=0) as file:
                return SharedBuffers(mmap.mmap(file.fileno(), 0))
        except (OSError, ValueError):
            return None

    def copy(self, described: dict[str, Any]) -> NDArray[Any]:
        dtype = np.dtype(described["dtype"])
        if dtype.hasobject:
            raise ValueError("a pass is not of numbers")
        return np.ndarray(described["shape"], dtype, self._mapping, described["offset"]).copy()

    def release(self, serial: int) -> None:
        """Let the server reuse this buffer and all before it. 0 starts sharing."""
        self._unread[0] = serial + 1
