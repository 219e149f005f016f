"""Which of a folder's meshes are objects, and which are only parts or stand-ins of one."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ...._assets.converters.choice import root_macros
from ...._assets.territory import COLLIDER
from ...._errors import InvalidArgumentError
from ...._text import read_text
from .appearance import Appearance, read_appearance
from .sdf_pose import Element, pose_of

MESHES = (".obj", ".ply", ".stl", ".glb", ".gltf", ".dae", ".fbx", ".3mf")
# Collections put each model in a folder of one of these names, inside the folder that names it.
PACKAGING = re.compile(r"mesh(es)?|models?|visual|source|urdf|gltf(-\w+)?|google_\d+k", re.I)
# File names that say nothing of the object.
NONDESCRIPT = re.compile(
    r"((non|un)?textured|model|mesh|object|scene|collision|visual|untitled)"
    r"([_ -]?(simple|normalized|mesh))?",
    re.I,
)
_FORMAT = re.compile(r"(obj|ply|stl|3mf|glb|dae|collada|fbx|ste?p|cad|visual|asset)s?", re.I)
_PACKAGE_URI = re.compile(r"(?:package|model)://+([^/]+)/")


class Found(NamedTuple):
    """`namer` is the file that it is named after: itself, or the SDF file that describes it."""

    file: Path
    namer: Path
    appearance: Appearance = Appearance()


class Sorted(NamedTuple):
    objects: list[Found]
    unread: list[Path]  # Objects in a form that cannot be read.
    spare: list[Path]  # Meshes that may or may not be objects.


class _Description(HTMLParser):
    """The meshes that a URDF or SDF file names. Simulators take files that are not quite XML."""

    def __init__(self, path: Path, expanded: Path | None = None) -> None:
        super().__init__()
        self.path, self.home = path, path.parent
        if self.home.name.lower() in ("urdf", "xacro", "robots", "sdf"):
            self.home = self.home.parent
        self.references: list[str] = []
        self.drawn: list[str] = []
        self.visuals: list[Element] = []
        self.includes = 0
        self._element = Element("", {}, None)  # The innermost that is open.
        self._unclosed: Counter[str] = Counter()
        self.in_visual: dict[str, list[str]] = defaultdict(list)  # Texts, by "parent/tag".
        self._open: dict[str, None] = {}
        with suppress(AssertionError):  # So it reports junk, as a distance field named .sdf is.
            self.feed(read_text(expanded or path, errors="surrogateescape"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._open[tag] = None
        element = Element(tag, {key: value or "" for key, value in attrs}, self._element)
        self._element.children.append(element)
        self._element = element
        self._unclosed[tag] += 1
        self.visuals += [element] * (tag == "visual")
        self.includes += tag == "include"
        if tag == "mesh":
            self._add(dict(attrs).get("filename") or "")

    def handle_endtag(self, tag: str) -> None:
        self._open.pop(tag, None)
        if self._unclosed[tag]:  # It also closes those within it that were left open.
            closed = ""
            while closed != tag and self._element.parent:
                closed, self._element = self._element.tag, self._element.parent
                self._unclosed[closed] -= 1

    def handle_data(self, data: str) -> None:
        if self._element.tag in ("pose", "child"):
            self._element.text += data
        if {"mesh", "uri"} <= self._open.keys():
            self._add(data)
        if "visual" in self._open and data.strip():
            self.in_visual["/".join(list(self._open)[-2:])].append(data.strip())

    def unknown_decl(self, data: str) -> None:
        self.handle_data(data.removeprefix("CDATA["))

    def set_cdata_mode(self, *_: object, **__: object) -> None:
        """Unlike HTML's, a <script> has elements in it."""

    def _add(self, reference: str) -> None:
        if reference.strip():
            self.references.append(reference)
            self.drawn += [reference] * ("visual" in self._open)

    def places(self, reference: str) -> Iterator[Path]:
        """Where a reference may lead, likeliest first."""
        reference = reference.strip().replace("\\", "/").removeprefix("file://")
        folder = self.path.parent
        if package := _PACKAGE_URI.match(reference):
            reference = reference[package.end() :]
            yield from (above / package[1] / reference for above in self.path.parents)
        yield from (near / reference for near in (folder, folder.parent))
        parts = reference.split("/")
        yield from (self.home.joinpath(*parts[start:]) for start in range(1, len(parts)))


def sort_out(
    root: Path,
    models: Sequence[Path],
    unread: list[Path],
    sdfs: list[Path],
    expand: Callable[[Path], Path | None],
) -> Sorted:
    """`expand` gives the URDF of a xacro file, or None if it only defines macros."""
    by_place = {_folded(file): file for file in models}
    known = set(models)

    def meant(described: _Description, references: list[str]) -> Iterator[Path]:
        for reference in references:
            places = (p for r in (reference, unquote(reference)) for p in described.places(r))
            exact = (Path(os.path.normpath(place)) for place in places)
            files = (place if place in known else by_place.get(_folded(place)) for place in exact)
            if file := next(filter(None, files), None):
                yield file

    robots = [_Description(file) for file in models if file.suffix.lower() == ".urdf"]
    # Beside a URDF, xacro files are its source.
    expanded = {robot.home for robot in robots}
    macros = [file for file in models if file.suffix.lower() == ".xacro"]
    for file in root_macros(macros):
        homes = {
            file.parent,
            *(up for up in file.parents if up != root or up == file.parent.parent),
        }
        if expanded.isdisjoint(homes) and (urdf := expand(file)):
            robots.append(_Description(file, urdf))
    models = [file for file in models if file not in macros]
    robot_homes = {robot.home for robot in robots}
    # Gazebo keeps older versions of model.sdf beside it.
    current = {file.parent for file in sdfs if file.name == "model.sdf"}
    gazebos = [_Description(f) for f in sdfs if f.name == "model.sdf" or f.parent not in current]
    gazebos = [described for described in gazebos if described.visuals]
    objects, assemblies = {robot.path: Found(robot.path, robot.path) for robot in robots}, []
    for described in gazebos:
        drawn = list(meant(described, described.drawn))
        if described.home in robot_homes:
            continue
        if not len(described.visuals) == len(drawn) == 1 or described.includes:
            assemblies.append(described.path)
            continue
        try:
            appearance = read_appearance(described.path, described.in_visual, described.places)
            appearance = appearance._replace(pose=pose_of(described.visuals[0]))
            first = objects.setdefault(drawn[0], Found(drawn[0], described.path, appearance))
            if first.appearance._replace(sources=()) != appearance._replace(sources=()):
                raise InvalidArgumentError(f"{first.namer} gives the same mesh another look")
        except InvalidArgumentError as error:
            raise InvalidArgumentError(
                f"cannot draw {described.path} as Gazebo does: {error}. Edit it or move it away, "
                f"or name {drawn[0]} to have that mesh as it is"
            ) from None

    parts: set[Path] = set()
    stems: dict[Path, set[str]] = defaultdict(set)
    for described in (*robots, *gazebos):
        own = list(meant(described, described.references))
        parts.update(own)
        stems[described.home].update(_stem(file) for file in own)
    part_folders = {file.parent for file in parts} - set(stems)

    forms = {_form(file) for file in parts}
    namesakes: set[Path] = set()  # Of a part, in a folder that may mean something else.

    def is_packaged(file: Path) -> bool:
        """It is another form of something that the description beside or above it names."""
        near = file.parent if file.parent in part_folders else None
        for folder in file.parents:
            if folder in stems and (near or folder == file.parent or folder != root):
                if not _stem(file):
                    return True
                if NONDESCRIPT.fullmatch(file.stem):  # Unless a folder on the way names it.
                    way = file.parent.relative_to(folder).parts
                    return bool(near) or all(map(_only_packages, way))
                if _stem(file) not in stems[folder]:
                    return False
                if near or _form(file) in forms:
                    return True
                namesakes.add(file)
                return False
        return False

    loose = [f for f in models if f not in parts and f not in objects and not is_packaged(f)]
    loose = _without_colliders(loose)
    return Sorted(
        [*objects.values(), *(Found(file, file) for file in loose)],
        sorted([*assemblies, *(file for file in unread if not is_packaged(file))]),
        [file for file in loose if file.parent in part_folders or file in namesakes],
    )


def _without_colliders(files: list[Path]) -> list[Path]:
    """Leaves out `mug_vhacd.obj` beside `mug.obj`, and `collision/a.stl` beside `visual/a.dae`."""
    drawn: dict[Path, set[str]] = defaultdict(set)
    for file in files:
        if not COLLIDER.search(file.stem.lower()):
            drawn[file.parent].add(file.stem.lower())

    def stands_in(file: Path) -> bool:
        stem, folder = _stem(file), file.parent
        if COLLIDER.fullmatch(folder.name.lower()):
            return any(stem in drawn[near] for near in (folder.parent, folder.parent / "visual"))
        is_named = stem != file.stem.lower()
        return is_named and (stem in drawn[folder] if stem else len(drawn[folder]) == 1)

    return [file for file in files if not stands_in(file)]


def _only_packages(folder: str) -> bool:
    return bool(PACKAGING.fullmatch(folder) or COLLIDER.fullmatch(folder.lower()))


def _form(file: Path) -> tuple[str, ...]:
    """The same for `arm/visual/a.dae` and `arm/stl/a.stl`, but not for `arm/tools/a.stl`."""
    folders = (f for f in file.parent.parts if not (_only_packages(f) or _FORMAT.fullmatch(f)))
    return (*folders, _stem(file))


def _stem(file: Path) -> str:
    return COLLIDER.sub("", file.stem.lower())


def _folded(path: Path) -> str:
    return str(path).casefold()
