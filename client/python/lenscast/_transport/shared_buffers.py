"""Pixels through memory that is shared with a server on this machine.

Large captures stay where they were drawn, and the server gets that block back when the last of
their arrays has gone. The rest are copied out. A forked child gets a copy of what is kept.
"""

from __future__ import annotations

import ctypes
import mmap
import os
import threading
import weakref
from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._json import Json

_WORDS = 16  # The lowest unread loan, then those that are kept.
_LEAST_KEPT_BYTES = 512 << 10  # Less is copied in a few microseconds.
_MAP_FIXED = 0x10

Bytes = NDArray[np.uint8]


@cache
def _libc() -> ctypes.CDLL:
    """Python's own mmap holds a descriptor for as long as an array lives, and has no MAP_FIXED."""
    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.restype = ctypes.c_void_p
    libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long)
    libc.munmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t)
    return libc


def _map(address: int | None, size: int, flags: int, descriptor: int) -> int:
    place: int = _libc().mmap(address, size, mmap.PROT_READ | mmap.PROT_WRITE, flags, descriptor, 0)
    if place == ctypes.c_void_p(-1).value:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return place


class _Kept(NamedTuple):
    base: weakref.ref[Bytes]  # Of all the loan's arrays and their views.
    start: int
    end: int


class SharedBuffers:
    """A session's shared memory. It is unmapped when this and all kept arrays are collected."""

    def __init__(self, descriptor: int) -> None:
        self._size = size = os.fstat(descriptor).st_size
        self._address = address = _map(None, size, mmap.MAP_SHARED, descriptor)
        weakref.finalize(self, _libc().munmap, address, size).atexit = False
        # An array that is made from this object keeps it alive. `_bytes` is not such an array.
        self.__array_interface__ = {"data": (address, False), "shape": (size,), "typestr": "|u1"}
        self._bytes = memoryview((ctypes.c_uint8 * size).from_address(address)).cast("B")
        self._words = self._bytes[: 8 * _WORDS].cast("Q")
        self._kept: dict[int, _Kept] = {}  # By word.
        self._order = threading.Lock()  # Has the server see the words change in order, on any CPU.
        _mapped.add(weakref.ref(self, _mapped.discard))

    @staticmethod
    def open(offer: Json) -> SharedBuffers | None:
        """None if the server is on another machine after all, or is not ours to inspect."""
        try:
            path = f"/proc/{offer['pid']:d}/fd/{offer['fd']:d}"
            # The name is random, so no other process has a file that matches.
            if os.readlink(path) != f"/memfd:lenscast-{offer['key']} (deleted)":
                return None
            with open(path, "r+b", buffering=0) as file:
                return SharedBuffers(file.fileno())
        except (OSError, ValueError):
            return None

    def take(self, passes: Sequence[Json], loan: int) -> list[NDArray[Any]]:
        """The passes as arrays for the caller. `loan` is 0 if it may not be kept."""
        base = np.asarray(self)  # A new one, whose life is that of these arrays.
        arrays: list[NDArray[Any]] = []
        start, end = self._size, 0
        for described in passes:
            dtype, offset = np.dtype(described["dtype"]), described["offset"]
            if dtype.hasobject:
                raise ValueError("a pass is not of numbers")
            arrays.append(array := np.ndarray(described["shape"], dtype, base, offset))
            start, end = min(start, offset), max(end, offset + array.nbytes)
        if loan and end - start >= _LEAST_KEPT_BYTES and self._keep(loan, base, start, end):
            return arrays
        return [array.copy() for array in arrays]

    def release(self, loan: int) -> None:
        """Let the server reuse this loan and all before it, unless kept. 0 starts sharing."""
        with self._order:
            self._words[0] = loan + 1

    def _keep(self, loan: int, base: Bytes, start: int, end: int) -> bool:
        words = self._words.tolist()
        held = sum(kept.end - kept.start for word, kept in self._kept.items() if words[word])
        if all(words[1:]) or held + end - start > self._size // 2:
            return False
        word = words.index(0, 1)
        # No Python code runs in this callback, so it cannot swallow a KeyboardInterrupt.
        clear = partial(next, map(self._words.__setitem__, (word,), (0,)))
        self._kept[word] = _Kept(weakref.ref(base, clear), start, end)
        with self._order:
            self._words[word] = loan
        return not _forks  # One that has begun may have missed it.

    def _copy_kept(self) -> list[tuple[Bytes, int, Bytes]]:
        bases = ((kept.base(), kept) for kept in tuple(self._kept.values()))
        return [(b, k.start, b[k.start : k.end].copy()) for b, k in bases if b is not None]

    def _make_private(self, copies: list[tuple[Bytes, int, Bytes]]) -> None:
        self._kept.clear()
        _map(self._address, self._size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_FIXED, -1)
        for base, start, copy in copies:
            base[start : start + len(copy)] = copy


_mapped: set[weakref.ref[SharedBuffers]] = set()
# By thread. The copies are made before the fork, since the parent may write straight after it.
_forks: dict[int, dict[SharedBuffers, list[tuple[Bytes, int, Bytes]]]] = {}


def _all_mapped() -> list[SharedBuffers]:
    return [shared for reference in tuple(_mapped) if (shared := reference())]


def _before_fork() -> None:
    copies = _forks[threading.get_ident()] = {}
    for shared in _all_mapped():
        copies[shared] = shared._copy_kept()


def _after_fork_in_parent() -> None:
    _forks.pop(threading.get_ident(), None)


def _after_fork_in_child() -> None:
    copies = _forks.get(threading.get_ident(), {})
    for shared in _all_mapped():
        shared._make_private(copies[shared] if shared in copies else shared._copy_kept())
    _mapped.clear()
    _forks.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=_after_fork_in_parent,
        after_in_child=_after_fork_in_child,
    )
