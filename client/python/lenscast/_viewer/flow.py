"""The two states of a tab's flow: from what is on screen back to before the last change."""

from __future__ import annotations

from typing import NamedTuple

from .._errors import InvalidArgumentError
from .._frame.frame import Frame
from .._json import Json
from .._world.state import State
from .pictures import passes_for
from .view import View

FLOW_PASSES = ("flow", "flow_visible")


class _Moment(NamedTuple):
    move: int
    camera: str | Json
    state: State  # The server forgets it when nothing here refers to it.


class Draft(NamedTuple):
    frame: Frame
    view: View
    ends: Json  # The options of a capture that has the same flow.


class Flow:
    """Streams have no flow, so quick captures stand in for one while things move."""

    def __init__(self) -> None:
        self._before: _Moment | None = None

    def before_edit(self, view: View) -> None:
        """The first edit of a move keeps the state that the move began in."""
        if self._before is None or self._before.move != view.move:
            self._before = _Moment(view.move, view.camera_before, view.world.hold())

    def draft(self, view: View, last: Draft | None) -> Draft | None:
        """A new frame, unless `last` still shows this view of the present state."""
        now = view.world.hold()
        if last and last.frame.revision == now.revision:
            if last.view == view:
                return None
        elif last and view.world.name is not None:  # Another client has changed a shared world.
            self._before = _Moment(view.move, last.view.camera, last.ends["at"])
        before = self._before
        if before and before.move == view.move:
            try:
                return _draw(view, now, before.camera, before.state)
            except InvalidArgumentError:  # There is no flow across a load. Other faults recur.
                self._before = None
        return _draw(view, now, view.camera_before, now)


def _draw(view: View, now: State, camera: str | Json, state: State) -> Draft:
    ends: Json = {"at": now, "flow_to": state, "flow_camera": camera}
    passes = passes_for(view.shown_pass)
    frame = view.world.capture(
        view.camera, passes, quality="plain", encoding={"rgb": "jpeg"}, **ends
    )
    return Draft(frame, view, ends)
