"""The annotation colours, as a pure function of their index."""

from __future__ import annotations

import operator
from typing import SupportsIndex

from .._errors import InvalidArgumentError

PALETTE_SIZE = 1 << 24

# Each step halves the gaps between the levels before it. The last would bring 0 a second time.
_STEPS = (256, 128, 64, 32, 16, 8, 4, 2, 1)
_LEVELS = (0, *(level for step in _STEPS for level in range(step - 1, 256, 2 * step) if level))


def palette_color(index: SupportsIndex) -> tuple[int, int, int]:
    """The annotation colour of the object whose id is `index`.

    The first 32,768 colours are UnrealCV's. The same scheme goes on through all 2**24 colours
    without a repeat, and a larger index is an error.
    """
    place = operator.index(index)
    if not 0 <= place < PALETTE_SIZE:
        raise InvalidArgumentError(f"a palette index is from 0 to {PALETTE_SIZE - 1}, not {place}")
    top = int((place + 0.5) ** (1 / 3))
    place -= top**3
    # Round `top` holds the triples whose largest level is `top`, grouped by which channels have it.
    for pinned in range(1, 8):
        running = [channel for channel in (2, 1, 0) if not pinned & (4 >> channel)]
        if place < top ** len(running):
            break
        place -= top ** len(running)
    levels = [top, top, top]
    for channel in running:
        place, levels[channel] = divmod(place, top)
    return _LEVELS[levels[0]], _LEVELS[levels[1]], _LEVELS[levels[2]]
