"""Which arrangement, view and split an image has, and which arrangements are empty."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from .draws import stream


class Place(NamedTuple):
    """Where an image belongs. In a clip, `view` is the frame's number."""

    arrangement: int
    view: int
    split: str


class Schedule:
    """Deals arrangements out to the splits by a pattern that repeats.

    A split's k-th turn comes at k / its share. Each therefore has one of the first arrangements,
    and is never more than a few from its due.
    """

    def __init__(self, percentages: Mapping[str, float], empty_share: float) -> None:
        parts = {name: round(100 * share) for name, share in percentages.items() if share}
        common = math.gcd(*parts.values())
        self._turns = {name: part // common for name, part in parts.items()}
        turns = [(name, k) for name, count in self._turns.items() for k in range(count)]
        self._pattern = sorted(turns, key=lambda turn: Fraction(turn[1], self._turns[turn[0]]))
        self._empty_share = empty_share

    def turn_of(self, arrangement: int) -> tuple[str, int]:
        """Its split, and how many arrangements that split has had before."""
        rounds, step = divmod(arrangement, len(self._pattern))
        split, turn = self._pattern[step]
        return split, rounds * self._turns[split] + turn

    def is_empty(self, seed: int, arrangement: int) -> bool:
        """Each split has its share of these, evenly spaced, and does not start with one."""
        (split, rank), share = self.turn_of(arrangement), self._empty_share
        phase = stream(seed, split, "empty").random() * (1 - share)
        return math.floor(phase + (rank + 1) * share) > math.floor(phase + rank * share)
