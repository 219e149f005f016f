"""Reading a world's log of changes. docs/outdoors.md defines the attributes."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import NamedTuple

from .._json import Json
from .handle import WorldHandle

Corner = tuple[float, ...]


@dataclass(frozen=True)
class JournalEntry:
    """One change. `box` is its low and high corner in the world, or None for anywhere."""

    revision: int
    changed: frozenset[str]
    cause: str
    box: tuple[Corner, Corner] | None
    terrain: int | None
    stroke: int | None

    def to_dict(self) -> Json:
        return {**asdict(self), "changed": sorted(self.changed)}


class Changes(NamedTuple):
    """With `reset`, anything may have changed, whatever `entries` holds."""

    entries: list[JournalEntry]
    reset: bool


class JournalReader:
    """A place in a world's journal. Made by `World.journal`."""

    def __init__(self, world: WorldHandle) -> None:
        self._world = world
        self._cursor: int = world._call("journal.read")["cursor"]

    def read(self) -> Changes:
        """What has changed since the last read, oldest first. It does not wait."""
        result = self._world._call("journal.read", cursor=self._cursor)
        self._cursor = result["cursor"]
        return Changes([_read_entry(entry) for entry in result["entries"]], result["reset"])


def _read_entry(entry: Json) -> JournalEntry:
    box = entry["box"]
    return JournalEntry(
        entry["revision"],
        frozenset(entry["changed"]),
        entry["cause"],
        box and (tuple(box[0]), tuple(box[1])),
        entry["terrain"],
        entry["stroke"],
    )
