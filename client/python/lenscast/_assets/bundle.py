"""Finds the files that belong to a model, so that they can be uploaded with it."""

from __future__ import annotations

import html
import json
import os
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from .._errors import Error
from .._text import read_text
from .territory import IMAGES as IMAGES
from .territory import TEXTURE_FOLDERS, Territory, above, walk

_LIBRARIES = frozenset({".mtl"})
_BUFFERS = frozenset({".bin", ".glbin", ".glbuf"})
_PLY_HEADER_BYTES = 1 << 20

# JSON has no place for a byte that is not UTF-8, so as in the importer it stands for the character
# of that number.
_STRAY_BYTES = {0xDC00 + byte: byte for byte in range(128, 256)}

_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?"
_MAP_OPTION = (
    r"-(?:s|o|t|mm|bm|boost|texres)(?:[ \t]+" + _NUMBER + r"(?=[ \t])){0,3}"
    r"|-(?:clamp|blendu|blendv|cc|imfchan|type|colorspace)[ \t]+\S+"
)
_MAP = re.compile(
    r"^[ \t]*(map_Kd|map_Ka|map_d|map_Ke|norm)[ \t]+(?:(?:" + _MAP_OPTION + r")[ \t]+)*(.*)",
    re.I | re.M,
)
_MATERIAL = re.compile(r"^[ \t]*newmtl\b", re.I | re.M)
_COMMENT = re.compile(r"[ \t]#(?:[ \t].*|$)", re.M)
_LINE_REST = re.compile(r"[ \t]+(.*)")
_PLY_TEXTURE = re.compile(rb"comment[ \t]+TextureFile[ \t]+([^\r\n]+)", re.I)
_COLLADA_IMAGE = re.compile(r"<init_from[^<>]*>\s*(?:<ref>\s*)?(?:<!\[CDATA\[(.*?)\]\]>|([^<]+))")
_FBX_TEXT_NAME = re.compile(r'RelativeFilename:[ \t]*"([^"\n]*)"')
_FBX_BINARY_NAME = re.compile(rb"RelativeFilenameS(.{4})", re.S)


def collect(path: Path, territory: Territory | None = None) -> list[tuple[str, Path]]:
    """List a model's files as (name in the bundle, file on disk), the model first.

    Side files that are missing are left out, and a damaged model has none: the importer reports
    both.

    Raises:
        OSError: The model itself cannot be read.
    """
    path.open("rb").close()
    bundle = _Bundle(path, territory or Territory(path))
    if reader := _READERS.get(path.suffix.lower()):
        reader(bundle)
    return [(path.name.translate(_STRAY_BYTES), path), *bundle.side_files.items()]


class _Bundle:
    def __init__(self, model: Path, territory: Territory) -> None:
        self.model = model
        self.side_files: dict[str, Path] = {}
        self._territory = territory
        self._missing: set[str] = set()

    def add(self, reference: str, role: frozenset[str], referrer: str = "") -> str | None:
        """Take the file that `reference` means and return its name, or None if there is none.

        `referrer` names the side file in which the reference stands, if it is not in the model.
        """
        reference = reference.strip().replace("\\", "/")
        if len(reference) > 1 and reference[0] == reference[-1] == '"':
            reference = reference[1:-1]
        name = referrer[: referrer.rfind("/") + 1] + reference.translate(_STRAY_BYTES)
        if Path(reference).suffix.lower() not in role or name in self._missing:
            return None
        if name in self.side_files:
            return name
        folders = [self.side_files[referrer].parent] if referrer else []
        for folder, parts in self._places(reference, folders + self._territory.folders):
            file = walk(folder, parts)
            if file and self._territory.holds(file, role):
                self.side_files[name] = file
                return name
        self._missing.add(name)
        return None

    def add_uri(self, uri: str, role: frozenset[str]) -> None:
        if not uri.startswith("data:") and not self.add(
            unquote(uri, errors="surrogateescape"), role
        ):
            self.add(uri, role)  # Not every exporter encodes its percent signs.

    def _places(self, reference: str, folders: list[Path]) -> Iterator[tuple[Path, list[str]]]:
        """Yield where a reference may lead, likeliest first."""
        parts = [part for part in reference.split("/") if part not in ("", ".")]
        if parts[0] in ("model:", "package:"):  # It starts with this package, or one beside it.
            for up in above(folders[-1])[:3]:
                yield up, parts[1:]
        # A path from another machine often ends in folders that were copied with the model.
        for start in range(len(parts)):
            for folder in folders:
                yield folder, parts[start:]
        for folder in folders:
            yield folder, [self.model.stem + ".fbm", parts[-1]]
        for folder in dict.fromkeys(folders):
            for near, names in zip([folder, *above(folder)], TEXTURE_FOLDERS):
                for name in names:
                    yield near, [*name.split("/"), parts[-1]]


def _text(path: Path) -> str:
    """These formats name no encoding, so their references are bytes, as a file's name is."""
    with suppress(Error):  # The importer says what is wrong with it.
        return read_text(path, errors="surrogateescape")
    return ""


def _library_lines(text: str) -> Iterator[str]:
    """Yield what follows each `mtllib`. Searching is far faster than reading line by line."""
    for keyword in ("mtllib", "MTLLIB"):
        # One letter is found ten times as fast, and in a scan the last "b" is near the top.
        at, end = -1, text.rfind(keyword[-1]) + 1
        while (at := text.find(keyword, at + 1, end)) >= 0:
            before = text[max(at - 256, 0) : at].rstrip(" \t")[-1:]
            rest = _LINE_REST.match(text, at + len(keyword))
            if rest and before in ("", "\n"):
                yield _COMMENT.sub("", rest[1])


def _read_obj(bundle: _Bundle) -> None:
    libraries: list[str | None] = []
    for line in dict.fromkeys(_library_lines(_text(bundle.model))):
        # One name with spaces in it is commoner than the list that the format defines.
        is_list = all(word.lower().endswith(".mtl") for word in line.split())
        libraries += [
            bundle.add(name, _LIBRARIES) for name in (line.split() if is_list else [line])
        ]
    for library in dict.fromkeys(filter(None, libraries)):
        for material in _MATERIAL.split(_COMMENT.sub("", _text(bundle.side_files[library]))):
            maps = {key.lower(): name for key, name in _MAP.findall(material) if name.strip()}
            if "map_kd" in maps:
                maps.pop("map_ka", None)
            for name in maps.values():
                bundle.add(name, IMAGES, library)


def _read_ply(bundle: _Bundle) -> None:
    with bundle.model.open("rb") as file:
        header = file.read(_PLY_HEADER_BYTES).partition(b"end_header")[0]
    for name in _PLY_TEXTURE.findall(header):
        bundle.add(os.fsdecode(name), IMAGES)


def _read_collada(bundle: _Bundle) -> None:
    for literal, escaped in _COLLADA_IMAGE.findall(_text(bundle.model)):
        bundle.add_uri(literal or html.unescape(escaped), IMAGES)


def _read_fbx(bundle: _Bundle) -> None:
    data = bundle.model.read_bytes()
    if not data.startswith(b"Kaydara FBX Binary"):
        for name in _FBX_TEXT_NAME.findall(_text(bundle.model)):
            bundle.add(name, IMAGES)
        return
    for match in _FBX_BINARY_NAME.finditer(data):
        size = min(int.from_bytes(match[1], "little"), 4096)
        bundle.add(os.fsdecode(data[match.end() : match.end() + size]), IMAGES)


def _gltf_json(path: Path) -> str:
    with path.open("rb") as file:
        header = file.read(20)
        if len(header) == 20 and header.startswith(b"glTF"):
            size = min(struct.unpack_from("<I", header, 12)[0], path.stat().st_size)
            return file.read(size).decode(errors="surrogateescape")
    return _text(path)


def _read_gltf(bundle: _Bundle) -> None:
    try:
        document = json.loads(_gltf_json(bundle.model).rstrip("\0"), strict=False)
    except (ValueError, RecursionError):
        return
    for key, role in (("buffers", _BUFFERS), ("images", IMAGES)):
        items = document.get(key) if isinstance(document, dict) else None
        for item in items if isinstance(items, list) else []:
            if isinstance(item, dict) and isinstance(uri := item.get("uri"), str):
                bundle.add_uri(uri, role)


_READERS: dict[str, Callable[[_Bundle], None]] = {
    ".obj": _read_obj,
    ".ply": _read_ply,
    ".dae": _read_collada,
    ".fbx": _read_fbx,
    ".gltf": _read_gltf,
    ".glb": _read_gltf,
}
