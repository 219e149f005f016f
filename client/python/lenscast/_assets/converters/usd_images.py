"""The textures of USD's materials. USD takes any channel of any file, where glTF fixes them."""

from __future__ import annotations

import io
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from pxr import Ar

from ..._errors import BadModelError
from ..images import without_heic
from ..territory import IMAGES, PACKAGE_MARKS, Territory, above, walk
from .glb import Glb
from .job import Job

_EXTENSIONS = IMAGES | {".avif", ".exr"}
_UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


class Band(NamedTuple):
    """One channel of a texture, as it is made from one of a file's."""

    file: str
    channel: int
    scale: float
    bias: float
    from_srgb: bool
    to_srgb: bool

    @property
    def is_plain(self) -> bool:
        return (self.scale, self.bias, self.from_srgb) == (1, 0, self.to_srgb)

    def table(self) -> list[int]:
        x = np.arange(256) / 255
        if self.from_srgb:
            x = np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)
        x = np.clip(x * self.scale + self.bias, 0, 1)
        if self.to_srgb:
            x = np.where(x <= 0.0031308, x * 12.92, 1.055 * x ** (1 / 2.4) - 0.055)
        return [round(value * 255) for value in x]


class Images:
    def __init__(self, glb: Glb, job: Job, territories: list[Territory]) -> None:
        self._glb, self._job, self._territories = glb, job, territories
        self._folders = [folder for territory in territories for folder in territory.folders]
        self._contents: dict[str, bytes] = {}
        self._known: dict[object, int | None] = {}

    def read(self, asset: Any) -> str | None:
        """Returns the name for bands, or None if the file cannot be had."""
        written = str(getattr(asset, "path", asset)).replace("\\", "/")
        if "<UDIM>" in written:
            self._job.warn(f"texture '{written}' is left out: UDIM tiles are not read")
            return None
        if not written:
            return None
        name = getattr(asset, "resolvedPath", "") or self._search(written)
        if name not in self._contents:
            outer, inner = Ar.SplitPackageRelativePathOuter(name)
            self._job.sources.append(file := Path(outer))
            role = frozenset({".usdz"}) if inner else _EXTENSIONS
            if not os.path.isfile(file):
                self._job.warn(f"texture '{written}' is missing")
                return None
            if not any(territory.holds(file, role) for territory in self._territories):
                self._job.warn(f"texture '{written}' is left out: it is far from the model")
                ups = (up for folder in self._folders for up in (folder, *above(folder)))
                self._job.searched += [up / mark for up in ups for mark in PACKAGE_MARKS]
                return None
            content = _unpacked(file, inner) if inner else file.read_bytes()
            self._contents[name] = without_heic(content, written)
        return name

    def _search(self, written: str) -> str:
        """Forgives letter case, and a path from another machine."""
        parts = PurePosixPath(written.lstrip("/")).parts
        ends = [*(parts[start:] for start in range(len(parts))), ("textures", *parts[-1:])]
        places = [(folder, end) for end in ends for folder in self._folders]
        if found := next(filter(None, (walk(*place) for place in places)), None):
            return str(found)
        ways = {walk(folder, end[:depth]) for folder, end in places for depth in range(len(end))}
        self._job.searched += filter(None, ways)
        return str(self._job.source.parent / written)

    def add(self, bands: Sequence[Band | None]) -> int | None:
        """A band that is None is not looked at, or else is white."""
        given = {place: band for place, band in enumerate(bands) if band}
        name = next(iter(given.values())).file
        is_plain = all(b.file == name and b.channel == n and b.is_plain for n, b in given.items())
        # Only a colour's alpha is sure not to be looked at.
        is_whole = all(bands[:3]) or len(bands) == 1 or (not bands[0] and all(bands[1:3]))
        key = name if is_plain and is_whole and (len(bands) < 4 or bands[0]) else tuple(bands)
        if key not in self._known:
            label = name.rstrip("]").replace("[", "/").rpartition("/")[2]
            try:
                content = self._contents[name] if key == name else self._packed(bands)
                image = {"name": label, "bufferView": self._glb.add_view(content)}
                self._known[key] = self._glb.add("images", image)
            except _UNREADABLE:
                self._job.warn(f"texture '{label}' is left out: it cannot be decoded")
                self._known[key] = None
        return self._known[key]

    def _packed(self, bands: Sequence[Band | None]) -> bytes:
        images = {file: self._decoded(file) for file in {band.file for band in bands if band}}
        size = max((image.size for image in images.values()), key=lambda size: size[0] * size[1])
        planes = [
            images[band.file].getchannel(band.channel).point(band.table()).resize(size)
            if band
            else Image.new("L", size, 255)
            for band in bands
        ]
        packed = Image.merge({1: "L", 3: "RGB", 4: "RGBA"}[len(planes)], planes)
        packed.save(content := io.BytesIO(), "PNG", compress_level=1)
        return content.getvalue()

    def _decoded(self, name: str) -> Image.Image:
        image: Image.Image = Image.open(io.BytesIO(self._contents[name]))
        if image.mode.startswith("I"):  # 16 bits, which converting would clip.
            image = image.convert("I").point(lambda value: value * (1 / 257))
        return image.convert("RGBA")


def _unpacked(package: Path | io.BytesIO, name: str) -> bytes:
    outer, inner = Ar.SplitPackageRelativePathOuter(name)
    try:
        with zipfile.ZipFile(package) as archive:
            content = archive.read(outer)
    except zipfile.BadZipFile:
        raise BadModelError(f"the file is cut short or damaged at '{outer}'") from None
    return _unpacked(io.BytesIO(content), inner) if inner else content
