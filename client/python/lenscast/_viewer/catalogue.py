"""A world's objects as the page lists them: a few rows at a time, however many there are."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from .._camera.camera import Camera
from .._errors import InvalidArgumentError, NotFoundError
from .._frame.false_color import id_colors
from .._frame.name_table import NameTable
from .._json import Json
from .._world.world import World

_MOST_ROWS = 200
_SURVEYED = 200  # Only so many objects are asked whether they are robots, or have clips.
_PAUSE_PER_LISTING = 10  # Listing all labels takes at most a tenth of a changing world's time.
_BLIND = Camera(1, 1, far=0.02)


class Catalogue:
    """Names come from the roster, whose changes cost next to nothing to follow.

    Describing 100,000 objects takes seconds, so all are described only for a filter's labels.
    """

    def __init__(self, world: World) -> None:
        self._world = world
        self._lock = threading.Lock()
        self._revision = self._labels_revision = -1
        self._roster = NameTable.empty()
        self._names: list[str] = []
        self._survey: Json = {"robots": [], "longest_clip_s": 0}
        self._labels: dict[str, str] = {}
        self._labels_due = 0.0
        self._matches: tuple[str, list[str]] | None = None

    def page(self, words: str, first: int, count: int, around: str | None) -> Json:
        """Some of the objects that match: from the place `first`, or else `around` a name."""
        if first < 0 or not 0 <= count <= _MOST_ROWS:
            raise InvalidArgumentError(f"a page has 0 to {_MOST_ROWS} rows, from a place of 0 on")
        with self._lock:
            self._follow()
            total, names, survey = len(self._names), self._matching(words), self._survey
        place = names.index(around) if around is not None and around in names else None
        if place is not None:
            first = place - count // 2
        first = max(0, min(first, len(names) - count))
        rows = self._rows(names[first : first + count])
        counts = {"total": total, "matching": len(names), "first": first, "place": place}
        return {**counts, **survey, "rows": rows}

    def has(self, name: str) -> bool:
        """As of the latest page."""
        return name in self._names

    def _follow(self) -> None:
        if self._world.stats()["revision"] == self._revision:
            return
        frame = self._world.capture(_BLIND, "instance")  # Only captures bring the roster.
        old, roster = self._roster, frame._name_table
        if (roster.epoch, roster.size) != (old.epoch, old.size):
            self._names, self._matches = sorted(frame.ids, key=frame.ids.__getitem__), None
            self._survey = self._surveyed(self._names[:_SURVEYED])
        if roster.epoch != old.epoch:  # A load may have changed every label.
            self._labels_due = 0
        self._revision, self._roster = frame.revision, roster

    def _surveyed(self, names: Sequence[str]) -> Json:
        clips = (clip for entry in self._described(names).values() for clip in entry["clips"])
        return {
            "longest_clip_s": max((clip["duration_s"] for clip in clips), default=0),
            "robots": list(self._each("robot.describe", {name: {"name": name} for name in names})),
        }

    def _matching(self, words: str) -> list[str]:
        """Those that have each of the words in their name or label, in any letter case."""
        if not words.split():
            return self._names
        if self._labels_revision != self._revision and time.monotonic() >= self._labels_due:
            began, objects = time.monotonic(), self._world.objects(parts=False)
            self._labels = {name: entry.label for name, entry in objects.items() if entry.label}
            self._labels_due = began + _PAUSE_PER_LISTING * (time.monotonic() - began)
            self._labels_revision, self._matches = self._revision, None
        if self._matches is None or self._matches[0] != words:
            names, label = self._names, self._labels.get
            for word in words.casefold().split():
                names = [name for name in names if word in f"{name} {label(name, '')}".casefold()]
            self._matches = words, names
        return self._matches[1]

    def _rows(self, names: Sequence[str]) -> list[Json]:
        colors = self._each("annotation.color", {name: {"name": name} for name in names})
        return [
            {
                **{key: entry[key] for key in ("name", "id", "label", "visible")},
                "annotation_color": colors.get(name, {}).get("color"),
                "id_color": id_colors(np.array(entry["id"])).tolist(),
            }
            for name, entry in self._described(names).items()
        ]

    def _described(self, names: Sequence[str]) -> dict[str, Json]:
        results = self._each("world.objects", {name: {"names": [name]} for name in names})
        return {name: result["objects"][0] for name, result in results.items()}

    def _each(self, method: str, requests: dict[str, Json]) -> dict[str, Json]:
        """In one round trip. Leaves out objects that have just gone, or are of another kind."""
        connection, world = self._world._connection, {"world": self._world._number}
        calls = {name: connection.start(method, world | one) for name, one in requests.items()}
        results = {}
        for name, call in calls.items():
            with suppress(NotFoundError, InvalidArgumentError):
                results[name] = connection.finish(call).header["result"]
        return results


def dials_of(world: World, names: Sequence[str]) -> Json:
    """The world's time, and the joints of the first of these objects that is a robot."""
    with world.hold() as state:
        dials: Json = {"time": state.time, "robot": None, "joints": []}
    for name in names:
        with suppress(NotFoundError, InvalidArgumentError):
            joints = world._call("robot.describe", name=name)["joints"]
            return {**dials, "robot": name, "joints": joints}
    return dials
