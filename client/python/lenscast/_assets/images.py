"""HEIC, the one format of image that a server does not read. It goes there as a PNG file."""

from __future__ import annotations

import hashlib
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .._errors import BadModelError, LimitExceededError
from .._extras import import_extra
from .references import File

if TYPE_CHECKING:
    from PIL.Image import Image

_LONGEST_SIDE = 16384  # LIMIT_TEXTURE_SIDE.
_HEAD_BYTES = 256
_HEIC_BRAND = re.compile(rb"(?s)....ftyp(....)*?he[iv]")


def _is_heic(content: bytes) -> bool:
    """By the brands in its first box."""
    return bool(_HEIC_BRAND.match(content[: content[3]] if len(content) > 3 else b""))


def _decode_heic(content: bytes, name: object) -> Image:
    """The primary image, upright, with what the file says of its colours."""
    from PIL import Image

    library = import_extra("pillow_heif", "heic", f"the HEIC image {name}")
    try:
        file = library.open_heif(io.BytesIO(content))
        if max(file.size) <= _LONGEST_SIDE:
            pixels = file.data  # Which settles the size.
            image = Image.frombytes(file.mode, file.size, pixels, "raw", file.mode, file.stride)
            image.info["icc_profile"] = file.info.get("icc_profile")
            if (codes := file.info.get("nclx_profile")) and not image.info["icc_profile"]:
                named = codes["color_primaries"], codes["transfer_characteristics"]
                image.info["cicp"] = bytes([*named, 0, 1])  # Of RGB, in the full range.
            return image.convert("RGBA") if image.mode == "RGBa" else image
    except (OSError, ValueError, SyntaxError, RuntimeError, EOFError) as error:
        raise BadModelError(f"the image is cut short or damaged ({str(error).strip()})") from None
    width, height = file.size
    raise LimitExceededError(
        f"the image is {width}x{height} pixels; a side may be 1 to {_LONGEST_SIDE}"
    )


def open_image(path: Path) -> Image:
    """As Pillow's `open`, for HEIC too."""
    from PIL import Image

    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        return _decode_heic(head + file.read(), path) if _is_heic(head) else Image.open(path)


def as_png(image: Image) -> bytes:
    """With its colour profile, which the importer applies. Compressing would take longer."""
    from PIL.PngImagePlugin import PngInfo

    file, chunks = io.BytesIO(), PngInfo()
    if "cicp" in image.info:
        chunks.add(b"cICP", image.info["cicp"])
    image.save(file, "PNG", compress_level=0, pnginfo=chunks)
    return file.getvalue()


def without_heic(content: bytes, name: object, *, is_texture: bool = True) -> bytes:
    """Any other file is returned as it is."""
    try:
        return as_png(_decode_heic(content, name)) if _is_heic(content) else content
    except (BadModelError, LimitExceededError):
        if not is_texture:
            raise
        return b"\0"  # The importer warns of a damaged texture, and goes on.


def readable(files: Sequence[File]) -> list[File]:
    """A model or image and its side files, as the importer can read them."""
    result = list(files)
    for index, file in enumerate(files):
        content = without_heic(file.content, file.name, is_texture=index > 0)
        if content is not file.content:
            result[index] = File(file.name, content, hashlib.sha256(content).digest())
    return result
