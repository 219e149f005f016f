"""One tab's frames: an adaptive stream while things move, then exact captures at rest."""

from __future__ import annotations

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from .._errors import (
    BudgetExceededError,
    ClosedError,
    NotFoundError,
    RequestTimeoutError,
)
from .._frame.frame import Frame
from .._json import Json
from .._world.captures import image_params
from .._world.stream import Stream
from .flow import FLOW_PASSES, Draft, Flow
from .pictures import passes_for
from .view import View

_REST_S = 0.25  # After this much quiet, the exact picture is drawn.
_GLANCE_S = 0.02
_PHOTO_SAMPLES = (4, 16, 64, 256)  # A photo is refined by these steps.


class Shot(NamedTuple):
    number: int
    frame: Frame
    shown_pass: str
    version: int | None  # Of the view that it shows exactly; None while things move.
    samples: int = 0  # Of a photo.
    flow_to: Json | None = None  # The revision and time that its flow leads to.


class Feed:
    """The tab asks for each frame, so a slow one skips frames and never has a backlog."""

    def __init__(self, view: View, version: int) -> None:
        self._changing = threading.Lock()
        self._taking = threading.Lock()
        self._drawer = ThreadPoolExecutor(1)
        self._exact: Future[Shot | None] | None = None
        self._shots: dict[int, Shot] = {}
        self._latest: Shot | None = None
        self._closed = False
        self._warm = False  # A first frame may compile shaders; a capture would only hold it up.
        self._stream = _open_stream(view)
        self._flow = Flow()
        self._draft: Draft | None = None
        self._view, self._version = view, version
        self.asked_at = self._moved_at = time.monotonic()

    def look(self, view: View, version: int) -> None:
        """Requests may overtake each other, so an older version is ignored."""
        with self._changing:
            old = self._view
            if version < self._version or (version == self._version and view.world is old.world):
                return
            if view.world is not old.world:
                self._flow, self._draft = Flow(), None
            elif view.shown_pass not in FLOW_PASSES:
                self._draft = None
            same_passes = view.world is old.world and view.shown_pass == old.shown_pass
            if self._stream and same_passes and not _is_lidar(view):
                self._stream.update(view.camera)
            else:
                self._close_stream()
                self._stream, self._latest = _open_stream(view), None
            self._view, self._version, self._moved_at = view, version, time.monotonic()

    def before_edit(self) -> None:
        with self._changing:
            self._flow.before_edit(self._view)

    def next_shot(self, on_screen: int, number: int, patience_s: float) -> Shot | None:
        """Wait for something new, and keep it as `number` beside the shot that is on screen."""
        with self._taking:
            self.asked_at = time.monotonic()
            while not self._closed and time.monotonic() < self.asked_at + patience_s:
                if shot := self._finished_capture() or self._streamed():
                    self._latest = shot = shot._replace(number=number)
                    kept = {n: old for n, old in self._shots.items() if n == on_screen}
                    self._shots = {**kept, number: shot}
                    return shot
                self._capture_if_at_rest()
            return None

    def shot(self, number: int) -> Shot:
        if (shot := self._shots.get(number)) is None:
            raise NotFoundError("that frame is no longer on screen")
        return shot

    def close(self) -> None:
        self._closed = True
        self._drawer.shutdown(wait=False)
        with self._changing:
            self._close_stream()

    def _close_stream(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()

    def _exact_revision(self) -> int:
        """Of the latest shot if that is the present view drawn exactly; otherwise -1."""
        latest = self._latest
        return latest.frame.revision if latest and latest.version == self._version else -1

    def _streamed(self) -> Shot | None:
        with self._changing:
            stream, view = self._stream, self._view
        if view.shown_pass in FLOW_PASSES:
            return self._drafted(view)
        wait_s = _GLANCE_S if self._exact or self._is_rough() else _REST_S
        if stream is None or stream.tier == "off":
            # Nothing tells of the world's changes, so ask.
            time.sleep(wait_s)
            self._warm = True
            if view.world.stats()["revision"] > self._exact_revision():
                self._latest = None
            return None
        with suppress(RequestTimeoutError, ClosedError):
            frame, self._warm = stream.get(wait_s), True
            if frame.revision > self._exact_revision():  # A change of tier alone is no news.
                self._moved_at = time.monotonic()
                return Shot(0, frame, view.shown_pass, None)
        return None

    def _drafted(self, view: View) -> Shot | None:
        flow = self._flow
        if (draft := flow.draft(view, self._draft)) is None:
            time.sleep(_GLANCE_S)
            return None
        with self._changing:
            if flow is not self._flow:  # The tab has gone to another world.
                return None
            self._draft, self._warm, self._moved_at = draft, True, time.monotonic()
        return Shot(0, draft.frame, view.shown_pass, None, flow_to=_flow_to(draft.ends))

    def _capture_if_at_rest(self) -> None:
        with self._changing:
            resting = time.monotonic() - self._moved_at >= _REST_S and not self._closed
            wanted = self._exact_revision() < 0 or self._is_rough()
            ends = self._draft.ends if self._draft and self._draft.view == self._view else {}
            ready = self._warm and bool(ends) == (self._view.shown_pass in FLOW_PASSES)
            if resting and ready and self._exact is None and wanted:
                done = self._latest.samples if self._latest and self._is_rough() else 0
                self._exact = self._drawer.submit(
                    self._capture, self._view, self._version, self._moved_at, done, ends
                )

    def _is_rough(self) -> bool:
        """Whether the latest shot is a photo of the present view that can still be refined."""
        latest = self._latest
        return bool(
            latest and self._exact_revision() >= 0 and 0 < latest.samples < _PHOTO_SAMPLES[-1]
        )

    def _capture(
        self, view: View, version: int, moved_at: float, done: int, ends: Json
    ) -> Shot | None:
        """None if something moves first. `done` is the samples of the photo on screen."""
        options: Json = {"encoding": {"rgb": "png"}, **ends}
        samples, own = 0, view.world.stats()["photo"]
        if view.photo or own:
            samples = next(count for count in _PHOTO_SAMPLES if count > done)
            options["quality"] = {"samples": samples, **({} if own else {"preset": "photo"})}
        frame = view.world._captures.unless(
            lambda: samples > 0 and (self._closed or self._moved_at != moved_at),
            view.camera,
            image_params(passes_for(view.shown_pass), **options),
        )
        if frame is None:
            return None
        return Shot(0, frame, view.shown_pass, version, samples, _flow_to(ends))

    def _finished_capture(self) -> Shot | None:
        exact = self._exact
        if exact is None or not exact.done():
            return None
        self._exact, shot = None, exact.result()
        if shot is None:
            return None
        overtaken = self._latest and self._latest.frame.revision > shot.frame.revision
        if overtaken:
            self._latest = None
        return shot if shot.version == self._version and not overtaken else None


def _flow_to(ends: Json) -> Json | None:
    return {"revision": ends["flow_to"].revision, "time": ends["flow_to"].time} if ends else None


def _is_lidar(view: View) -> bool:
    camera = view.camera
    if isinstance(camera, str):
        named = view.world.cameras().get(camera)
        return named is not None and named.lens == "lidar"
    return camera.get("lens") == "lidar"


def _open_stream(view: View) -> Stream | None:
    """None where there can be no adaptive stream: the captures at rest must then do."""
    if view.shown_pass in FLOW_PASSES or _is_lidar(view):
        return None
    # A CPU would take seconds of stutter to be demoted from `high`, so it asks for `medium`.
    coverage = 0 if view.world._client.device["software"] else 1
    options: Json = {"on_change": True, "coverage": coverage, "encoding": {"rgb": "jpeg"}}
    try:
        return view.world.stream(view.camera, passes_for(view.shown_pass), adaptive=True, **options)
    except BudgetExceededError:
        return None
