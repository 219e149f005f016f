"""The viewer's addresses. All but its door lie under a secret, and none edits a shared world."""

from __future__ import annotations

import hmac
import itertools
import json
import os
import secrets
import threading
import time
from collections.abc import Callable
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import Error, InvalidArgumentError, LimitExceededError, NotFoundError
from .._json import Json
from .._transport.web_server import Reply, Request, refusal
from .catalogue import Catalogue, dials_of
from .feed import Feed, Shot
from .pictures import mask, packet, probe
from .source import Source
from .view import View

_DOOR = "/open"
_PATIENCE_S = 5  # A request for a frame is answered by then, so that a lost tab is noticed.
_ABANDONED_S = 30
_MOST_TABS = 16
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


class Site:
    def __init__(self, source: Source, first_world: str | None) -> None:
        self.secret = secrets.token_urlsafe(18)
        self._door_is_open = False
        self._source = source
        self._first_world = first_world
        self._feeds: dict[str, Feed] = {}
        self._opening = threading.Lock()
        self._numbers = itertools.count(1)
        self._catalogue = lru_cache(_MOST_TABS)(Catalogue)
        self._files = {
            path.name: Reply(path.read_bytes(), f"{_TYPES[path.suffix]}; charset=utf-8")
            for path in Path(__file__).with_name("page").iterdir()
            if path.suffix in _TYPES
        }
        self._actions: dict[str, Callable[[Json], Json | bytes]] = {
            "state": self._state,
            "bounds": self._bounds,
            "objects": self._objects,
            "dials": self._dials,
            "pose": self._pose,
            "time": self._time,
            "look": self._look,
            "frame": self._frame,
            "probe": self._probe,
            "mask": self._mask,
            "leave": self._leave,
        }

    def open_door(self) -> str:
        """A path with no secret in it, which leads this user to the page, once."""
        self._door_is_open = True
        return _DOOR

    def respond(self, request: Request) -> Reply:
        path, body, user = request
        # Root could read the secret anyway, and some forwarders of ports run as root.
        if user not in (None, 0) and user != os.geteuid():
            return refusal(HTTPStatus.FORBIDDEN, "this viewer is only for the user who started it")
        if path == _DOOR and self._door_is_open and user is not None and user == os.geteuid():
            self._door_is_open = False
            return Reply(b"", status=HTTPStatus.SEE_OTHER, location=f"/{self.secret}/")
        secret, slash, name = path[1:].partition("/")
        if not (slash and hmac.compare_digest(secret.encode(), self.secret.encode())):
            return refusal(HTTPStatus.FORBIDDEN, "open the whole address that was printed")
        if body is None and (file := self._files.get(name or "index.html")):
            return file
        if body is None or name not in self._actions:
            return refusal(HTTPStatus.NOT_FOUND, "no such page")
        try:
            result = self._actions[name](_parse(body))
        except Error as error:
            return refusal(HTTPStatus.BAD_REQUEST, error)
        if isinstance(result, bytes):
            return Reply(result, "application/octet-stream")
        return Reply(json.dumps(result).encode(), "application/json")

    def drop_abandoned_tabs(self) -> None:
        for tab, feed in list(self._feeds.items()):
            if time.monotonic() - feed.asked_at > _ABANDONED_S:
                self._leave({"tab": tab})

    def _state(self, request: Json) -> Json:
        return {**self._source.state(_world_name(request)), "first_world": self._first_world}

    def _bounds(self, request: Json) -> Json:
        """Of the object that is named, or else of all that are visible."""
        name = _field(request, "name", str, type(None))
        world = self._source.world(_world_name(request))
        objects = world.objects(*([] if name is None else [name]), parts=False).values()
        corners = np.reshape([entry.bounds for entry in objects if entry.visible or name], (-1, 3))
        if not len(corners):
            return {"bounds": None}
        return {"bounds": [corners.min(axis=0).tolist(), corners.max(axis=0).tolist()]}

    def _objects(self, request: Json) -> Json:
        catalogue = self._catalogue(self._source.world(_world_name(request)))
        first, count = (_field(request, key, int) for key in ("first", "count"))
        around, selected = (_field(request, key, str, type(None)) for key in ("around", "selected"))
        page = catalogue.page(_field(request, "filter", str), first, count, around)
        return {**page, "gone": None if selected is None or catalogue.has(selected) else selected}

    def _dials(self, request: Json) -> Json:
        return dials_of(self._source.world(_world_name(request)), _field(request, "names", list))

    def _pose(self, request: Json) -> Json:
        robot, joints = _field(request, "robot", str), _field(request, "joints", dict, type(None))
        self._feed(request).before_edit()
        self._source.pose(_world_name(request), robot, joints)
        return {}

    def _time(self, request: Json) -> Json:
        seconds = _field(request, "time", int, float)
        self._feed(request).before_edit()
        self._source.set_time(_world_name(request), seconds)
        return {}

    def _look(self, request: Json) -> Json:
        self._feed(request)
        return {}

    def _frame(self, request: Json) -> bytes:
        feed, on_screen = self._feed(request), _field(request, "on_screen", int)
        try:
            shot = feed.next_shot(on_screen, next(self._numbers), _PATIENCE_S)
        except Error:
            self._leave(request)  # Its stream has ended, so the next request starts afresh.
            raise
        if shot is None:
            return b""
        notes = {key: getattr(shot, key) for key in ("number", "version", "samples", "flow_to")}
        return packet(shot.frame, shot.shown_pass, notes)

    def _probe(self, request: Json) -> Json:
        shot = self._on_screen(request)
        return probe(shot.frame, shot.shown_pass, *(_field(request, key, int) for key in "xy"))

    def _mask(self, request: Json) -> bytes:
        return mask(self._on_screen(request).frame, _field(request, "name", str))

    def _on_screen(self, request: Json) -> Shot:
        if (feed := self._feeds.get(_field(request, "tab", str))) is None:
            raise NotFoundError("this tab has no frame")
        return feed.shot(_field(request, "on_screen", int))

    def _leave(self, request: Json) -> Json:
        if feed := self._feeds.pop(_field(request, "tab", str), None):
            feed.close()
        return {}

    def _feed(self, request: Json) -> Feed:
        """The tab's feed, looking where the request says."""
        tab, version = _field(request, "tab", str), _field(request, "version", int)
        world = self._source.world(_world_name(request))
        camera, shown_pass = _field(request, "camera", str, dict), _field(request, "pass", str)
        photo = bool(_field(request, "photo", bool, type(None)))
        move = _field(request, "move", int, type(None)) or 0
        before = _field(request, "camera_before", str, dict, type(None))
        view = View(world, camera, shown_pass, photo, move, camera if before is None else before)
        with self._opening:
            if (feed := self._feeds.get(tab)) is None:
                if len(self._feeds) >= _MOST_TABS:
                    raise LimitExceededError(f"a viewer serves at most {_MOST_TABS} tabs at once")
                feed = self._feeds[tab] = Feed(view, version)
        feed.look(view, version)
        return feed


def _parse(body: bytes) -> Json:
    try:
        request = json.loads(body)
    except (ValueError, RecursionError):
        request = None
    if not isinstance(request, dict):
        raise InvalidArgumentError("a request is one JSON object")
    return request


def _field(request: Json, key: str, *kinds: type) -> Any:
    if type(request.get(key)) not in kinds:
        raise InvalidArgumentError(f"the request's '{key}' is missing, or of the wrong type")
    return request.get(key)


def _world_name(request: Json) -> str | None:
    name: str | None = _field(request, "world", str, type(None))
    return name
