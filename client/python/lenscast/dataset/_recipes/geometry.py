"""The server's methods that measure, place and export models; see docs/protocol/models.md."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Union

import numpy as np

from ..._assets.resolver import Resolver, send
from ..._assets.uploads import Models, Stamp
from ..._errors import Error
from ..._json import Json
from ..._session.client import Client
from ..._transport.wire import Message
from ..._world.world import World
from .library import Model
from .procedural import Prop
from .uploads import KnownFiles, Uploads

Body = Union[Model, Prop]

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
        self._measures: dict[Body, Json] = {}
        self._bytes: dict[Path, int] = {}
        self._all_bytes = 0

    def measure(self, model: Body, pieces: bool = False) -> Json:
        """With `pieces` it also has those of a convex decomposition."""
        if model not in self._measures or (pieces and "pieces" not in self._measures[model]):
            options = {"pieces": True} if pieces else {}
            reply = self._about(self._uploads, model, "model.measure", **options)
            measures = reply.header["result"]
            if pieces:
                measures["pieces"] = [np.array(piece) for piece in measures["pieces"]]
            # As arrays these take a quarter of the memory, which counts with thousands of models.
            measures["collider"] = np.array(measures["collider"])
            for rest in measures["rests"]:
                rest["pose"], rest["reach"] = np.array(rest["pose"]), np.array(rest["reach"])
            if len(self._measures) == _REMEMBERED:
                del self._measures[next(iter(self._measures))]
            self._measures[model] = measures
            if isinstance(model, Model):
                self._all_bytes += measures["bytes"] - self._bytes.get(model.path, 0)
                self._bytes[model.path] = measures["bytes"]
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

    def take_more_than(self, scenes: Iterable[Mapping[str, Json]], most: int) -> bool:
        """Whether the measured models among these objects do, in the server, in bytes."""
        if self._all_bytes <= most:
            return False
        files = {keys.get("model") for objects in scenes for keys in objects.values()}
        return sum(self._bytes.get(file, 0) for file in files if file) > most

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

    def place_flying(self, **params: Any) -> list[Json]:
        return list(self._connection.call("place.flying", params)["items"])

    def place_resting(self, items: Sequence[tuple[Body, Json]], **params: Any) -> list[Json]:
        def request(resolve: Resolver) -> Json:
            params["items"] = [{**keys, "body": resolve.entry(one.body())} for one, keys in items]
            return self._connection.call("place.resting", params)

        return list(self._send(request)["items"])

    def find_site(self, scene: Model, **params: Any) -> Json:
        return dict(self._about(self._uploads, scene, "place.scene", **params).header["result"])

    def load(self, world: World, scene: Json) -> None:
        def request(resolve: Resolver) -> Json:
            params = {"scene": resolve.scene(scene)}
            return world._ask("world.load", params, resolve.attachments).header

        self._send(request)

    def _send(self, request: Callable[[Resolver], Json]) -> Json:
        # `send` would upload every model again for one photograph that was evicted.
        for _ in range(_SINGLE_EVICTIONS):
            try:
                return request(KnownFiles(self._uploads))
            except Error as error:
                if error.code != "unknown_model":
                    raise
                self._uploads.forget_one(error)
        return send(self._uploads, Path(), request)

    def _about(self, uploads: Models, model: Body, method: str, **params: Any) -> Message:
        connection = self._connection

        def request(resolve: Resolver) -> Json:
            keys = {"body": resolve.entry(model.body()), **params}
            if "texture" in params:  # Whole, and not fitted to the size of the images.
                keys["texture"] = uploads.upload_file("image", params["texture"])
            call = connection.start(method, keys)
            try:
                return {"reply": connection.finish(call)}
            except Error as error:
                raise error.within(model.path) if isinstance(model, Model) else error from None

        reply: Message = send(uploads, Path(), request)["reply"]
        return reply
