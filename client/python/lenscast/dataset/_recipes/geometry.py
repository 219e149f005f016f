"""The server's methods that measure, place and export models; see proto/models.md."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..._assets.resolver import Resolver, send
from ..._assets.uploads import Models, Stamp
from ..._errors import Error
from ..._json import Json
from ..._session.client import Client
from ..._transport.wire import Message
from ..._world.world import World
from .library import Model
from .uploads import KnownFiles, Uploads

WHOLE_SERVER_MB = 1 << 20  # The share of a session that has a server to itself.
_SINGLE_EVICTIONS = 32
_REMEMBERED = 1024  # A round model's measures take 100 kB.
_SCAN_BYTES = 64 << 20  # A mesh of this size takes longer to import than its textures.
_BARE_MESHES = (".obj", ".ply", ".stl")  # Their files hold no images.


class Geometry:
    """Uploads and measures models, and lets the server evict those that no world needs."""

    def __init__(self, client: Client, size: tuple[int, int]) -> None:
        self._client, self._connection = client, client._connection
        self._uploads = Uploads(self._connection, size)
        self._measures: dict[Model, Json] = {}
        self._bytes: dict[Path, int] = {}

    def measure(self, model: Model) -> Json:
        if model not in self._measures:
            measures = self._about(self._uploads, model, "model.measure").header["result"]
            # As arrays these take a quarter of the memory, which counts with thousands of models.
            measures["collider"] = np.array(measures["collider"])
            for rest in measures["rests"]:
                rest["pose"], rest["reach"] = np.array(rest["pose"]), np.array(rest["reach"])
            if len(self._measures) == _REMEMBERED:
                del self._measures[next(iter(self._measures))]
            self._measures[model], self._bytes[model.path] = measures, measures["bytes"]
        return self._measures[model]

    def diameter(self, model: Model) -> float:
        """Reads no textures but a large scan's, and leaves nothing in the server."""
        if model in self._measures:
            return float(self._measures[model]["diameter"])
        if model.path.suffix.lower() in _BARE_MESHES and Stamp.of(model.path).size >= _SCAN_BYTES:
            # Without textures it is another model, so it would be imported and measured twice.
            result = self.measure(model)
        else:
            bare = Models(self._connection, textures=False)
            result = self._about(bare, model, "model.measure").header["result"]
        self.release()
        return float(result["diameter"])

    def bytes_of(self, scenes: Iterable[Mapping[str, Json]]) -> int:
        """What the measured models among these objects take in the server together."""
        files = {keys.get("model") for objects in scenes for keys in objects.values()}
        return sum(self._bytes.get(file, 0) for file in files if file)

    def release(self) -> None:
        """Loading a world lets the server evict what has been uploaded."""
        with self.trial({}):
            pass

    def export(
        self, model: Model, texture_name: str
    ) -> tuple[bytes, bytes, bytes | None, list[str]]:
        """The PLY, the one for evaluation, the PNG and the warnings."""
        header, attachments = self._about(
            self._uploads,
            model,
            "model.export",
            texture_name=texture_name,
            **model.appearance.material(),
        )
        self.release()
        result = header["result"]
        ply, eval_ply, texture = (
            file and attachments[file["attachment"]].tobytes()
            for file in (result["ply"], result["eval_ply"], result["texture"])
        )
        return ply, eval_ply, texture, result["warnings"]

    def try_picture(self, file: Path) -> None:
        self._uploads.upload_file("image", file)
        self.release()

    @contextmanager
    def trial(self, objects: Mapping[str, Json]) -> Iterator[World]:
        """A world of these objects, to ask questions of."""
        world = self._client.world()
        try:
            self.load(world, {"objects": [{**keys, "name": n} for n, keys in objects.items()]})
            yield world
        finally:
            self._connection.post("world.delete", {"world": world._number})

    def place(self, manner: str, **params: Any) -> list[Json]:
        return list(self._connection.call(f"place.{manner}", params)["items"])

    def load(self, world: World, scene: Json) -> None:
        def request(resolve: Resolver) -> Json:
            params = {"scene": resolve.scene(scene)}
            return world._ask("world.load", params, resolve.attachments).header

        # `send` would upload every model again for one photograph that was evicted.
        for _ in range(_SINGLE_EVICTIONS):
            try:
                request(KnownFiles(self._uploads))
                return
            except Error as error:
                if error.code != "unknown_model":
                    raise
                self._uploads.forget_one(error)
        send(self._uploads, Path(), request)

    def _about(self, uploads: Models, model: Model, method: str, **params: Any) -> Message:
        connection = self._connection

        def request(resolve: Resolver) -> Json:
            keys = {"body": resolve.entry(model.body()), **params}
            if "texture" in params:  # Whole, and not fitted to the size of the images.
                keys["texture"] = uploads.upload_file("image", params["texture"])
            call = connection.start(method, keys)
            try:
                return {"reply": connection.finish(call)}
            except Error as error:
                raise error.within(model.path) from None

        reply: Message = send(uploads, Path(), request)["reply"]
        return reply
