"""What a tab asks to see."""

from __future__ import annotations

from typing import NamedTuple

from .._json import Json
from .._world.world import World


class View(NamedTuple):
    world: World
    camera: str | Json
    shown_pass: str
    photo: bool  # It is one even if the world's quality is not.
    move: int  # Counts the user's moves. A whole drag is one.
    camera_before: str | Json  # Before that move.
