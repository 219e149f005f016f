"""What the viewer shows: a file in a private world, or a server's shared worlds, untouched."""

from __future__ import annotations

import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from .._errors import ConnectionLostError, Error, InvalidArgumentError, NotFoundError, suggestion
from .._json import Json
from .._session.client import Client
from .._world.scene_file import Scene
from .._world.world import World
from .watch import Watch


class SceneFile(NamedTuple):
    path: Path
    read: Callable[[Path], Scene | Callable[[World], None]]  # Or whatever else fills a world.


class Source:
    """Outlives its server: it connects again, and loads the file again."""

    def __init__(self, connect: Callable[[], Client], file: SceneFile | None) -> None:
        self._connect = connect
        self._file = file
        self._changing = threading.RLock()
        self._watch: Watch | None = None
        self._loaded_joints: dict[str, dict[str, float]] = {}  # Of robots that have been posed.
        self.fault: str | None = None  # Why the file, as it is now, cannot be loaded.
        self._open()

    def world(self, name: str | None) -> World:
        """The file's world for None, or else a shared one."""
        if (world := self._worlds.get(name)) is None:
            # Opening a world that is not there would make it.
            if name not in (names := self._client.worlds()):
                hint = suggestion(name or "", names) or f"; it has {', '.join(names) or 'none'}"
                raise NotFoundError(f"the server has no shared world '{name}'{hint}")
            world = self._worlds.setdefault(name, self._client.world(name))
        return world

    def state(self, name: str | None) -> Json:
        """What the page shows beside the picture."""
        with self._changing:
            try:
                stats = self._client.stats()
            except ConnectionLostError:
                self._open()
                stats = self._client.stats()
        names = self._client.worlds()
        return {
            "file": self._file and self._file.path.name,
            "fault": self.fault,
            "worlds": names,
            **self._about(name),
            "session": self._client.session,
            "stats": stats,
        }

    def pose(self, name: str | None, robot: str, joints: Json | None) -> None:
        """Set some of a robot's joints, or with None put all back as the file has them."""
        with self._changing:
            world = self._editable(name)
            if robot not in self._loaded_joints:
                self._loaded_joints[robot] = world.robot(robot).joints
            values = self._loaded_joints[robot] if joints is None else joints
            world.update({robot: {"joints": values}})

    def set_time(self, name: str | None, seconds: float) -> None:
        self._editable(name).configure(time=seconds)

    def reload_if_changed(self) -> bool:
        if not (self._watch and self._watch.changed()):
            return False
        with self._changing:
            self._load()
        return True

    def close(self) -> None:
        self._client.close()

    def _editable(self, name: str | None) -> World:
        if name is not None:
            raise InvalidArgumentError("the viewer never changes a shared world")
        return self.world(None)

    def _about(self, name: str | None) -> Json:
        try:
            world = self.world(name)
            cameras = [(key, camera.to_dict()) for key, camera in world.cameras().items()]
            return {"cameras": cameras, "edition": f"{id(world)} {world.stats()['revision']}"}
        except NotFoundError:
            self._worlds.pop(name, None)  # It was deleted, and another may take its name.
            return {"cameras": [], "edition": None}

    def _open(self) -> None:
        self._client = self._connect()
        self._worlds: dict[str | None, World] = {None: self._client.world()} if self._file else {}
        self._load()

    def _load(self) -> None:
        """A load is all or nothing, so a broken file leaves the last good scene."""
        if self._file is None:
            return
        watch, read = Watch(self._file.path), self._client._models.files_read
        read.clear()
        try:
            scene = self._file.read(self._file.path)
            if isinstance(scene, Scene):
                watch.add(scene)
                self._worlds[None].load(scene)
            else:
                scene(self._worlds[None])
        except Error as error:
            self.fault = str(error)
        else:
            self.fault, self._loaded_joints = None, {}
        watch.add_read(read)
        self._watch = watch
