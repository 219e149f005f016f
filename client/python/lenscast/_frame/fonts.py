"""Fonts for users' names in pictures. Pillow's own has little but ASCII."""

from __future__ import annotations

import unicodedata
from contextlib import suppress
from functools import cache
from typing import Union

from PIL import ImageFont

Font = Union[ImageFont.FreeTypeFont, ImageFont.ImageFont]

_SYSTEM_FONTS = ("DejaVuSans.ttf", "NotoSans-Regular.ttf", "Arial Unicode.ttf", "arial.ttf")


def legible(name: str, size: int) -> tuple[str, Font]:
    """A name and a font for it. On a system without fonts, it loses its accents."""
    # Text layout fails on what separates lines or paragraphs.
    name = "".join(c if c.isprintable() or unicodedata.category(c) == "Cf" else " " for c in name)
    if not name.isascii() and (font := _system_font(size)):
        return unicodedata.normalize("NFC", name), font
    letters = unicodedata.normalize("NFKD", name.replace("ß", "ss"))
    return "".join(c for c in letters if not unicodedata.combining(c)), _own_font(size)


_own_font = cache(ImageFont.load_default)


@cache
def _system_font(size: int) -> Font | None:
    for file in _SYSTEM_FONTS:
        with suppress(OSError, ImportError):
            return ImageFont.truetype(file, size)
    return None
