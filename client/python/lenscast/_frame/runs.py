"""An image of ids as runs along its rows, which are far fewer than its pixels."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


class Runs:
    """`ids` are those that occur, in order, and `pixels` says how many each covers."""

    def __init__(self, image: NDArray[Any]) -> None:
        self._shape = image.shape
        begins = np.ones(image.shape, bool)
        np.not_equal(image[:, 1:], image[:, :-1], out=begins[:, 1:])
        self._starts = np.flatnonzero(begins)
        self._lengths = np.diff(self._starts, append=image.size)
        self.ids, self._owners = np.unique(image.flat[self._starts], return_inverse=True)
        self.pixels = np.bincount(self._owners, self._lengths)

    def painted(self, values: NDArray[Any]) -> NDArray[Any]:
        """An image in which each of `ids` has its row of `values`."""
        pixels = np.repeat(values[self._owners], self._lengths, axis=0)
        return pixels.reshape(self._shape + values.shape[1:])

    def largest(self, most: int) -> dict[int, list[int]]:
        """By id, but for 0, their left, top, right and bottom, inclusive. The largest is first."""
        rows, columns = np.divmod(self._starts, self._shape[1])
        low, high = np.full((len(self.ids), 2), max(self._shape)), np.zeros((len(self.ids), 2), int)
        np.minimum.at(low, self._owners, np.column_stack([columns, rows]))
        np.maximum.at(high, self._owners, np.column_stack([columns + self._lengths - 1, rows]))
        order = np.argsort(-self.pixels, kind="stable")
        order = order[self.ids[order] > 0][:most]
        return dict(zip(self.ids[order].tolist(), np.hstack([low, high])[order].tolist()))
