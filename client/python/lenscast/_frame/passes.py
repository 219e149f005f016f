"""A frame's passes and labels, as they came from the server."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._camera.camera import Camera
from .._errors import InvalidArgumentError, NotFoundError
from .._json import Json
from .._transport.wire import Message, bytes_of
from .name_table import NameTable
from .runs import Runs
from .truth import ObjectTruth, SurfaceView, read_truth, read_view

ID_PASSES = ("instance", "seen_instance")
LENGTH_PASSES = ("depth", "depth_noisy", "seen_depth", "distance")


class ArraysByPass(Mapping[str, NDArray[Any]]):
    _passes: Mapping[str, Any]

    __eq__ = object.__eq__  # A mapping's would compare arrays.
    __hash__ = object.__hash__

    def __contains__(self, name: object) -> bool:
        return name in self._passes

    def __iter__(self) -> Iterator[str]:
        return iter(self._passes)

    def __len__(self) -> int:
        return len(self._passes)


class FrameData(ArraysByPass):
    """All that a frame holds. `Frame` adds the files and pictures that are made from it."""

    def __init__(
        self, message: Message, index: int, name_table: NameTable, skipped: int = 0
    ) -> None:
        result = message.header["result"]
        self.revision: int = result["revision"]
        self.time = float(result.get("time", 0))
        self.sequence: int | None = result.get("sequence")
        self.tier: str | None = result.get("tier")
        self.dropped: int = result.get("dropped", 0) + skipped
        drawn = result["frames"][index].get("reflector")
        self.reflector: tuple[str, int] | None = None if drawn is None else (drawn[0], drawn[1])
        self._surfaces: list[Json] = result["frames"][index].get("surfaces", [])
        self._camera: Json = result["frames"][index]["camera"]
        self._passes: dict[str, Json] = result["frames"][index]["passes"]
        self._received: dict[str, NDArray[Any]] = {
            name: message.attachments[described["attachment"]]
            for name, described in self._passes.items()
        }
        self._decoded: dict[str, NDArray[Any]] = {}
        self._name_table = name_table
        self._labels: list[str] | None = result.get("labels")
        self._truth: dict[str, NDArray[Any]] = {
            key: message.attachments[place["attachment"]]
            for key in ("objects", "files")
            if (place := result["frames"][index].get(key))
        }

    @cached_property
    def camera(self) -> Camera:
        """The camera as it was drawn, with the intrinsics that match this frame's size."""
        return Camera(**self._camera)

    @cached_property
    def ids(self) -> dict[str, int]:
        """Each object's id at this frame's revision. Needs a pass of ids, or `object_info`."""
        if not self._truth and "seen_instance" not in self:
            self._describe("instance")
        return self._name_table.ids()

    @cached_property
    def labels(self) -> list[str]:
        """The classes: n in `semantic` is `labels[n - 1]`. Needs that pass or `object_info`."""
        if self._labels is None:
            raise NotFoundError("this frame has no labels; capture 'semantic' or object_info")
        return list(self._labels)

    @cached_property
    def objects(self) -> dict[str, ObjectTruth]:
        """The truth about each object in view, by name and in order of id. Needs `object_info`."""
        if not self._truth:
            raise NotFoundError("this frame has no objects; capture with object_info='visible'")
        entries = json.loads(self._truth["objects"].tobytes())
        names = self._name_table.names_of([entry["id"] for entry in entries])
        size = (self._camera["height"], self._camera["width"])
        files = self._truth.get("files", np.empty(0, np.uint8))
        reflected = list({seen["id"] for entry in entries for seen in entry.get("reflections", ())})
        named = dict(zip(reflected, self._name_table.names_of(reflected)))
        named.update(zip((entry["id"] for entry in entries), names))
        return {
            name: read_truth(entry, named, self._labels or (), size, files)
            for name, entry in zip(names, entries)
        }

    @cached_property
    def surfaces(self) -> dict[str, SurfaceView]:
        """The score and tier of each mirror, portal and monitor, by name."""
        return {entry["name"]: read_view(entry) for entry in self._surfaces}

    def mask(self, name: str, *, seen: bool = False) -> NDArray[np.bool_]:
        """Where the object called `name` is in `instance`, or with `seen` in `seen_instance`.

        A scatter's name gives all its instances, and one such as `trees[17]` a single one.
        """
        instance = self["seen_instance" if seen else "instance"]
        ids = self._name_table.span_of(name)
        if not ids:
            raise NotFoundError(f"there was no object '{name}' at revision {self.revision}")
        mask: NDArray[np.bool_] = instance == ids[0]
        if len(ids) > 1:
            mask = (instance >= ids[0]) & (instance <= ids[-1])
        return mask

    def encoded(self, name: str) -> bytes:
        """A pass as the PNG or JPEG file that the server made, without decoding it."""
        if self._describe(name)["encoding"] in ("raw", "zstd"):
            spoilt = ", and with a depth_unit if 16 bits cannot hold all its values"
            raise InvalidArgumentError(
                f"'{name}' is not encoded; capture it with encoding='png'"
                + (spoilt if name in LENGTH_PASSES else "")
            )
        return self._received[name].tobytes()

    def depth_unit(self, name: str = "depth") -> float | None:
        """The metres in one step of that pass's PNG, or None if it is no PNG of lengths."""
        return self._describe(name).get("depth_unit")

    def __getitem__(self, name: str) -> NDArray[Any]:
        described = self._describe(name)
        if described["encoding"] == "raw":
            return self._received[name]
        if name not in self._decoded:
            self._decoded[name] = decode_pass(self._received[name], described)
        return self._decoded[name]

    def __repr__(self) -> str:
        size = f"{self._camera['width']}x{self._camera['height']}"
        return f"<Frame {size} of revision {self.revision}: {', '.join(self)}>"

    def _ids_in_view(self, *passes: str) -> dict[str, int]:
        ids = sorted({number for name in passes for number in Runs(self[name]).ids.tolist()} - {0})
        return dict(zip(self._name_table.names_of(ids), ids))

    def _describe(self, name: str) -> Json:
        if name not in self._passes:
            raise NotFoundError(
                f"this frame has no pass '{name}', only {', '.join(self) or 'objects'}"
            )
        return self._passes[name]


def decode_pass(data: NDArray[np.uint8], described: Json) -> NDArray[Any]:
    # The codecs are imported here because most programs never need them.
    if described["encoding"] == "zstd":
        import zstandard

        array: NDArray[Any] = np.empty(described["shape"], described["dtype"])
        space = bytes_of(array)
        reader = zstandard.ZstdDecompressor().stream_reader(data.data)
        while space and (count := reader.readinto(space)):
            space = space[count:]
        return array

    from PIL.JpegImagePlugin import JpegImageFile
    from PIL.PngImagePlugin import PngImageFile

    reader_class = PngImageFile if described["encoding"] == "png" else JpegImageFile
    array = np.array(reader_class(io.BytesIO(data.data))).astype(described["dtype"], copy=False)
    if "depth_unit" in described:
        array *= described["depth_unit"]
    return array
