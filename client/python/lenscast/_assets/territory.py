"""Where a model's side files may lie, and how a reference to one is followed.

A model is untrusted, and so is the server that reads it: either may name any path, and an archive
may hold links to anywhere. So a side file is taken only if its extension suits its role and it
really lies in the model's territory. client/c/territory.c has the same rules.
"""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import takewhile
from pathlib import Path

IMAGES = frozenset(
    {".png", ".jpg", ".jpeg", ".bmp", ".tga", ".gif", ".psd", ".hdr", ".ppm", ".pgm", ".pnm"}
    | {".webp", ".avif", ".tif", ".tiff", ".exr", ".ktx2", ".heic", ".heif", ".hif"}
)
ARCHIVES = frozenset({".zip"})
IGES, STEP = frozenset({".iges", ".igs"}), frozenset({".step", ".stp"})
CAD = IGES | STEP
ROBOTS = frozenset({".urdf", ".xacro"})
USD = frozenset({".usd", ".usda", ".usdc", ".usdz"})
MESHES = frozenset({".obj", ".ply", ".stl", ".3mf", ".dae", ".fbx", ".gltf", ".glb"}) | CAD | USD
# The end of the name of a mesh that only stands in for another.
COLLIDER = re.compile(
    r"(?:^|[_ .-])(?:collisions?|collider|vhacd|coacd)(?:[_ .-]?(?:vhacd|mesh|\d))*$"
)

_GAZEBO = "materials/textures"
# In the folder above the model's, and in the one above that.
_TEXTURE_FOLDERS = (
    ("textures", "texture", "images", "materials", "maps", "tex", "sourceimages"),
    ("textures", "materials"),
)
PACKAGE_MARKS = ("package.xml", "model.config", "manifest.xml")

# Python spells a byte that is not UTF-8 as a surrogate. From Windows it is often an accent.
_ACCENTS = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def above(folder: Path) -> list[Path]:
    """The folders above one, nearest first. From the home folder on, none belongs to a model."""
    home = real(Path(os.path.expanduser("~")))
    return list(takewhile(lambda up: not home.is_relative_to(up), folder.parents))


def is_package(folder: Path) -> bool:
    return any(os.path.isfile(folder / mark) for mark in PACKAGE_MARKS)


class Territory:
    """A model's own folder, its package, and the conventional texture folders near it.

    Attributes:
        folders: Its own: two if it is a link, which may come without links to its side files.
        owned: More folders that are the model's.
        trusted: Folders that the user chose, whose links may lead anywhere.
    """

    def __init__(
        self, model: Path, owned: Sequence[Path] = (), trusted: Sequence[Path] = ()
    ) -> None:
        self.folders = list(dict.fromkeys([real(model.parent), real(model).parent]))
        self.owned, self.trusted = list(owned), list(trusted)
        self._is_link = os.path.islink(model)

    @cached_property
    def packages(self) -> list[Path]:
        nearest = (next(filter(is_package, [f, *above(f)]), None) for f in self.folders)
        return [package for package in nearest if package]

    def holds(self, file: Path, role: frozenset[str]) -> bool:
        target = real(file)
        if not os.path.isfile(target) or not os.access(target, os.R_OK):
            return False
        # Download caches link every file of a model to one folder of nameless blobs.
        blob = self._is_link and target.parent == self.folders[-1] and not target.suffix
        return (blob or target.suffix.lower() in role) and (
            is_inside(target, [*self.folders, *self.owned])
            or is_inside(real(file.parent), self.trusted)
            or is_inside(target, self.packages)
            or (role != MESHES and self._in_texture_folder(target))
        )

    def _in_texture_folder(self, file: Path) -> bool:
        for folder in self.folders:
            for up, names in zip(above(folder), _TEXTURE_FOLDERS):
                if file.is_relative_to(up):
                    first, *rest = (
                        part.lower() for part in file.parent.relative_to(up).parts or [""]
                    )
                    # Gazebo's models share textures with the models beside them.
                    if first in names or "/".join(rest[:2]) == _GAZEBO:
                        return True
        return False


def is_inside(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def walk(folder: Path, parts: Iterable[str]) -> Path | None:
    """Follow `parts` from `folder`, forgiving letter case and the spelling of accents."""
    for part in parts:
        name: str | None = part
        if not os.path.exists(folder / part):
            try:
                status = folder.stat()
                name = _listing(folder, status.st_ino, status.st_mtime_ns).get(_fold(part))
            except OSError:
                return None
        if name is None:
            return None
        folder /= name
    return folder


@lru_cache(maxsize=64)
def _listing(folder: Path, *_state: int) -> dict[str, str]:
    """Kept while the folder is unchanged, or every missing file would cost a listing."""
    return {_fold(entry): entry for entry in sorted(os.listdir(folder), reverse=True)}


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name.translate(_ACCENTS)).casefold()
