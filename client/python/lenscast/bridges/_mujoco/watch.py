"""Notices writes to a model's arrays, which nothing announces."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from .scene import Array, memory_at

_PROBES = 16  # In each array that is sampled.
_SPREAD = np.arange(_PROBES) * (5**0.5 - 1) / 2 % 1  # In step with no picture's rows.
_WORD = 8


class Watch:
    """Assets of one kind. Reading them all for each frame could cost more than drawing it.

    Those of up to `most_bytes` are compared whole, if together they are no more. The others are
    sampled, which finds one that was made anew.
    """

    def __init__(self, most_bytes: float) -> None:
        self._most_bytes = most_bytes
        self._arrays: dict[Hashable, list[Array]] = {}
        self._whole: list[tuple[Hashable, memoryview, bytes]] = []
        self._sampled: list[Hashable] = []  # For each probe.
        self._words = self._probes = np.empty(0, np.intp)
        self._found = b""
        self._planned = True

    def add(self, key: Hashable, arrays: list[Array]) -> None:
        """They are contiguous, and all in one model's buffer. Call `plan` before they change."""
        if key not in self._arrays:
            self._arrays[key] = [array for array in arrays if array.size]
            self._planned = False

    def changed(self) -> set[Hashable]:
        """Those that were written to since the last call. They are then no longer watched."""
        keys = {key for key, view, copy in self._whole if not copy.startswith(view)}
        if self._sampled and (found := self._words.take(self._probes)).tobytes() != self._found:
            places = np.flatnonzero(found != np.frombuffer(self._found, found.dtype))
            keys.update(self._sampled[place] for place in places)
        for key in keys:
            self._arrays.pop(key, None)
            self._planned = False
        return keys

    def plan(self) -> None:
        if self._planned:
            return
        sizes = {key: sum(array.nbytes for array in each) for key, each in self._arrays.items()}
        all_fit = (
            sum(size for size in sizes.values() if size <= self._most_bytes) <= self._most_bytes
        )
        self._whole, self._sampled, words = [], [], []
        for key, arrays in self._arrays.items():
            for array in arrays:
                first, end = (
                    -(-array.ctypes.data // _WORD),
                    (array.ctypes.data + array.nbytes) // _WORD,
                )
                if (all_fit and sizes[key] <= self._most_bytes) or end - first < _PROBES:
                    self._whole.append((key, array.reshape(-1).data, array.tobytes()))
                else:
                    self._sampled += [key] * _PROBES
                    words.append(first + (_SPREAD * (end - first)).astype(np.intp))
        if words:
            probes = np.concatenate(words)
            start, count = int(probes.min()), int(np.ptp(probes)) + 1
            self._words = memory_at(start * _WORD, count * _WORD).view(np.int64)
            self._probes = probes - start
            self._found = self._words.take(self._probes).tobytes()
        self._planned = True
