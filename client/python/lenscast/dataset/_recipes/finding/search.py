"""The files that a recipe's paths reach. Each model or picture is used, or else refused by name."""

from __future__ import annotations

import glob
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...._assets.conversion import CONVERTERS, Conversions, fitting, naming
from ...._assets.converters.choice import NO_LINKS, best_export, root_layers
from ...._assets.options import DEFAULTS, Options
from ...._assets.territory import ARCHIVES, CAD, ROBOTS, USD
from ...._errors import BadModelError, InvalidArgumentError, NotFoundError
from ...._text import unreadable
from .packages import MESHES, Found, Sorted, sort_out

_MOST_NAMED = 20
_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst)$")
_ARCHIVES = (".zip", ".7z", ".rar", ".tar", ".tgz")
# How files begin whose extensions do not tell.
_PHOTOGRAPH = re.compile(
    rb"(?s)\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0{4}|....ftyp(avif|heic)"
)
_XML_MODEL = re.compile(rb"<(mujoco|robot)[\s>]")


class Kind(NamedTuple):
    """Extensions: those that 0.1.0 searched for, those added since, and those that are refused."""

    first: tuple[str, ...]
    added: tuple[str, ...]
    unread: tuple[str, ...]
    remedy: str

    @property
    def read(self) -> tuple[str, ...]:
        return (*self.first, *self.added)


def _extensions(words: str) -> tuple[str, ...]:
    return tuple(f".{word}" for word in words.split())


MODELS = Kind(
    MESHES,
    tuple(sorted(ROBOTS | ARCHIVES | CAD | USD)),
    _extensions(
        "3dm 3ds abc ac amf blend brep c4d catpart catproduct drc dwg dxf e57 f3d fcstd iam "
        "ifc ipt jt las laz lwo ma max mb md2 mesh mjcf msh off par pcd pmx prt sat scad skp "
        "sldasm sldprt splat vox vrm vrml vtk vtp vtu wrl x x3d x_b x_t xyz"
    ),
    "export each as one GLB, OBJ or STL file",
)
IMAGES = Kind(
    _extensions("jpg jpeg png bmp tga"),
    _extensions(
        "apng avif dib exr gif hdr heic heif hif j2c j2k jfif jp2 jpe jpf jpx ktx2 mpo pbm pcx pgm "
        "pnm ppm psd qoi sgi tif tiff webp"
    ),
    _extensions("arw cr2 cr3 dds dng jxl jxr ktx nef orf pef pfm raf raw rw2 srw svg xcf"),
    "convert them to JPEG or PNG",
)
PANORAMAS = IMAGES._replace(first=(*IMAGES.first, ".hdr"), remedy="convert them to Radiance HDR")


def locate(written: str, folder: Path) -> Path:
    path = folder / os.path.expanduser(written)
    if not os.path.exists(path):
        path = folder / os.path.expanduser(written.replace("\\", "/"))
    if not os.path.exists(path):
        raise NotFoundError(f"there is no file or folder {path}")
    return Path(os.path.abspath(path))


def locate_all(written: str, folder: Path) -> list[Path]:
    """Also takes a pattern, such as `scans/*/textured.obj`."""
    if re.search(r"[*?]", written) and not os.path.exists(folder / written):
        pattern = os.path.expanduser(written.replace("\\", "/"))
        if found := sorted(glob.glob(os.path.join(glob.escape(str(folder)), pattern))):
            return [Path(os.path.abspath(path)) for path in found]
    return [locate(written, folder)]


def portable(name: str, errors: str = "backslashreplace") -> str:
    """One spelling on every file system."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors=errors))


def listed(files: Sequence[Path]) -> str:
    more = f" and {len(files) - _MOST_NAMED} more" * (len(files) > _MOST_NAMED)
    return ", ".join(portable(str(file)) for file in files[:_MOST_NAMED]) + more


def find_all(
    roots: Sequence[Path], kind: Kind, as_first: bool, options: Sequence[Options] = ()
) -> list[dict[str, Found]]:
    """For each root the file itself, or those at any depth in the folder, by sorted name.

    A name that an earlier root has gets its root's number in front. `as_first` searches as 0.1.0
    did, for a set that it began. `options` are those of each root's models.
    """
    taken: set[str] = set()
    groups = []
    for number, root in enumerate(roots, 1):
        found = _find(root, kind, as_first, options[number - 1] if options else DEFAULTS)
        groups.append({f"{number}:{n}" if n in taken else n: one for n, one in found.items()})
        taken.update(found)
    return groups


def _find(root: Path, kind: Kind, as_first: bool, options: Options) -> dict[str, Found]:
    errors = "replace" if as_first else "backslashreplace"
    if not root.is_dir():
        return {portable(root.name, errors): Found(root, root)}
    files = list(_files_under(root))
    if as_first:
        usable = [Found(file, file) for file in files if file.suffix.lower() in kind.first]
    else:
        usable = _usable(root, sorted(files), kind, options)
    found: dict[str, Found] = {}
    for one in usable:
        name = portable(one.file.relative_to(root).as_posix(), errors)
        if name in found and not as_first:
            raise InvalidArgumentError(
                f"{listed([one.file])} has a twin whose name differs only in how its accents are "
                "stored; rename one"
            )
        found[name] = one
    if not found:
        raise NotFoundError(f"{root} holds no {', '.join(kind.read)} file")
    return dict(sorted(found.items()))


def _head(file: Path, size: int) -> bytes:
    if not file.is_file():
        return b""
    try:
        with file.open("rb") as opened:
            return opened.read(size)
    except OSError as error:
        raise unreadable(file, error) from None


def _is_read(file: Path, kind: Kind) -> bool:
    if (suffix := file.suffix.lower()) in kind.read:
        return True
    may_be_photograph = kind is not MODELS and suffix not in kind.unread
    return may_be_photograph and bool(_PHOTOGRAPH.match(_head(file, 16)))


def _is_original(file: Path) -> bool:
    return file.suffix.lower() in (".exr", ".heic", ".heif", ".hif", ".ktx2")


def _is_unpacked(archive: Path) -> bool:
    return os.path.isdir(archive.parent / Path(_COMPRESSED.sub("", archive.name)).stem)


def _without_sources(models: list[Path]) -> list[Path]:
    """Leaves out a USD file's layers, and what has been unpacked or exported beside itself."""
    layers = [file for file in models if file.suffix.lower() in USD]
    namesakes: dict[tuple[Path, str], list[Path]] = {}
    for file in models:
        namesakes.setdefault((file.parent, file.stem.lower()), []).append(file)
    spare = set(layers) - set(root_layers(layers))
    for files in namesakes.values():
        sources = [file for file in files if file.suffix.lower() in CONVERTERS]
        whole = [file for file in sources if file not in spare]
        kept = [best_export(whole)] if whole and sources == files else []
        spare.update(set(sources) - set(kept))
    spare.update(f for f in models if f.suffix.lower() in ARCHIVES and _is_unpacked(f))
    return [file for file in models if file not in spare]


def _expanded(macros: Path, options: Options) -> Path | None:
    try:
        with naming(macros):
            return Conversions().convert(macros, fitting(options, macros)).file
    except BadModelError as error:
        if NO_LINKS in str(error):
            return None
        raise


def _usable(root: Path, files: list[Path], kind: Kind, options: Options) -> list[Found]:
    read = [file for file in files if _is_read(file, kind)]
    # Phones and renderers leave these beside the JPEG or HDR file of the same picture.
    copies = {(file.parent, file.stem.lower()) for file in read if not _is_original(file)}
    read = [f for f in read if not (_is_original(f) and (f.parent, f.stem.lower()) in copies)]
    stems = {(file.parent, file.stem.lower()) for file in read}
    unread = []
    for file in files:
        inner = Path(_COMPRESSED.sub("", file.name.lower()))
        is_packed = inner.suffix in kind.read and inner.name != file.name.lower()
        is_packed |= inner.suffix in _ARCHIVES and not _is_unpacked(file)
        is_xml = kind is MODELS and inner.suffix == ".xml"
        is_other = inner.suffix in kind.unread or (is_xml and _XML_MODEL.search(_head(file, 8192)))
        # One with a namesake that is read is the source of that, or another export.
        if (is_packed or is_other) and (file.parent, inner.stem) not in stems:
            unread.append(file)
    if kind is MODELS:
        sdfs = [file for file in files if file.suffix.lower() == ".sdf"]
        outcome = sort_out(
            root, _without_sources(read), unread, sdfs, lambda file: _expanded(file, options)
        )
    else:
        outcome = Sorted([Found(file, file) for file in read], unread, [])
    others = "or name only the others with a pattern"
    if outcome.unread:
        are_packed = all(file.suffix.lower() in _ARCHIVES for file in outcome.unread)
        remedy = "unpack them" if are_packed else kind.remedy
        raise InvalidArgumentError(
            f"cannot read {listed(outcome.unread)}; {remedy} and move these away, {others}"
        )
    if outcome.spare:
        raise InvalidArgumentError(
            f"{listed(outcome.spare)} may be objects or spare parts: a URDF or SDF file does not "
            "use them, but they lie among its meshes or have the name of one. Give each a folder "
            f"and a name of its own, {others}"
        )
    return outcome.objects


def _is_output(path: Path) -> bool:
    """A set or a preview, which may have been written among the files that it is made from."""
    if not path.is_dir():
        return path.name == "preview.png"
    is_copy = os.path.isfile(path / "manifest.json") and os.path.isdir(path / "records")
    return is_copy or os.path.isdir(path / ".lenscast")


def _files_under(folder: Path, above: frozenset[str] = frozenset()) -> Iterator[Path]:
    real = os.path.realpath(folder)
    if real in above:  # A link that leads in a circle.
        return
    try:
        entries = [e for e in os.scandir(folder) if not e.name.startswith((".", "__MACOSX"))]
    except OSError as error:
        raise InvalidArgumentError(f"cannot read {folder}: {error.strerror}") from None
    for entry in entries:
        if not _is_output(path := Path(entry.path)):
            yield from _files_under(path, above | {real}) if entry.is_dir() else [path]
