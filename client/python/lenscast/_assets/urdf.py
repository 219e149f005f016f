"""Finds the meshes and textures that a URDF names. The importer reads the robot itself."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.parsers import expat

from .._errors import BadModelError, Error, NotFoundError
from .._text import read_text
from .bundle import collect
from .territory import IMAGES, MESHES, Territory, above, is_inside, is_package, real, walk

_WITH_UP_AXIS = frozenset({".dae", ".fbx", ".gltf", ".glb"})
_PLUGINS = frozenset({"gazebo", "ros2_control", "transmission"})  # May keep their macros.
_ROBOT_FOLDERS = frozenset({"urdf", "urdfs", "xacro"})
_MESH_FOLDERS = frozenset({"meshes", "mesh"})
_WORKSPACE_DEPTH, _WORKSPACE_FOLDERS = 4, 20_000


class _References(NamedTuple):
    """The line of each."""

    drawn: dict[str, int]
    hints: dict[str, int]  # Collision meshes, which may tell which way up the drawn ones are.
    textures: dict[str, int]


def collect_any(path: Path, package_paths: Sequence[Path]) -> list[tuple[str, Path]]:
    """The files of a robot, or of any other model or image."""
    return collect_robot(path, package_paths) if path.suffix.lower() == ".urdf" else collect(path)


def collect_robot(path: Path, package_paths: Sequence[Path]) -> list[tuple[str, Path]]:
    """As `collect`. Each file is named as the URDF writes it, and a mesh's own are MESH/NAME."""
    references = _references(path)
    finder = _Finder(path, package_paths, list(references.drawn))
    files: dict[str, Path] = {}
    for reference, line in references.drawn.items():
        if not (file := finder.find(reference, MESHES)):
            raise NotFoundError(f"{path}, line {line}: {finder.explain(reference)}")
        files[reference] = file
        territory = Territory(file, finder.owned(), finder.territory.trusted)
        files.update((f"{reference}/{name}", side) for name, side in collect(file, territory)[1:])
    for optional, role in ((references.hints, MESHES), (references.textures, IMAGES)):
        files.update((name, file) for name in optional if (file := finder.find(name, role)))
    return [*collect(path), *files.items()]


def _references(path: Path) -> _References:
    """The importer reports damage, and macros."""
    data = path.read_bytes()
    skipped = data.count(b"\n", 0, len(data) - len(data.lstrip()))
    parser = expat.ParserCreate()
    meshes: dict[str, dict[str, int]] = {}
    textures: dict[str, int] = {}
    inside: list[str] = []

    def refuse(*_: object) -> None:
        raise expat.ExpatError

    def start(tag: str, attributes: dict[str, str]) -> None:
        inside.append(tag)
        if not _PLUGINS.isdisjoint(inside):
            return
        name, line = attributes.get("filename", ""), skipped + parser.CurrentLineNumber
        is_mesh = inside[:2] == ["robot", "link"] and inside[3:] == ["geometry", "mesh"]
        if tag.startswith("xacro:") or (is_mesh and re.search(r"\$[({]", name)):
            refuse()
        if inside[:-1] == ["robot", "link"]:
            meshes.setdefault(tag, {})
        elif name.strip() and is_mesh:
            meshes[inside[2]].setdefault(name, line)
        elif name.strip() and inside[-2:] == ["material", "texture"]:
            textures.setdefault(name, line)

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: inside.pop()
    parser.EntityDeclHandler = refuse
    try:
        parser.Parse(data.lstrip(), True)
    except (ValueError, LookupError) as error:  # It is the declared encoding that is at fault.
        raise BadModelError(f"{path}: {error}; save it as UTF-8, and declare no other") from None
    except expat.ExpatError:
        if inside:  # Otherwise the fault lies after the robot, where the importer may forgive it.
            return _References({}, {}, {})
    collisions = meshes.get("collision", {})
    drawn = meshes.get("visual", collisions)
    in_doubt = any(Path(name.strip()).suffix.lower() in _WITH_UP_AXIS for name in drawn)
    return _References(drawn, collisions if in_doubt else {}, textures)


class _Finder:
    """A robot's files lie in its territory, in packages that it names, or where the user said."""

    def __init__(self, robot: Path, package_paths: Sequence[Path], meshes: list[str]) -> None:
        self._folder = real(robot.parent)
        self._near = [self._folder, *above(self._folder)[:1]]
        self._given, self._ros = package_paths, _ros_folders()
        self._packages: dict[str, Path | None] = {}
        self.territory = Territory(
            robot,
            owned=self._near if self._folder.name.lower() in _ROBOT_FOLDERS else (),
            trusted=[real(folder) for folder in (*self._given, *self._ros)],
        )
        self._renamed: str | None = None
        self._renamed = self._find_renamed(meshes)

    def owned(self) -> list[Path]:
        return [*self.territory.folders, *self.territory.owned, *self.territory.packages]

    def find(self, reference: str, role: frozenset[str]) -> Path | None:
        for file, package in self._places(reference):
            if self.territory.holds(file, role) or self._is_shared(real(file), package, role):
                return file
        return None

    def explain(self, reference: str) -> str:
        package, _ = _split(reference)
        if Path(reference.strip()).suffix.lower() not in MESHES:
            return f"the mesh '{reference}' is not one of {', '.join(sorted(MESHES))}"
        if any(os.path.isfile(file) for file, _ in self._places(reference)):
            return f"the mesh '{reference}' is far from the robot; add its folder to package_paths"
        if package and not self._package(package):
            return (
                f"cannot find the package '{package}' of '{reference}'; "
                "give its folder, or one that holds it, in package_paths"
            )
        return f"cannot find the mesh '{reference}'"

    def _is_shared(self, file: Path, package: Path | None, role: frozenset[str]) -> bool:
        """It is in the package that was named, or among the meshes of a robot nearby."""
        if not os.path.isfile(file) or file.suffix.lower() not in role:
            return False
        near = above(self._folder)[:2]
        if package and file.is_relative_to(root := real(package)):
            # A folder that does not declare itself a package could be any of the user's.
            if is_package(root) or (role == MESHES and is_inside(root, near)):
                return True
            near.append(root)
        below = (file.relative_to(up).parts for up in near if file.is_relative_to(up))
        names = _MESH_FOLDERS if role == MESHES else _MESH_FOLDERS | {"textures", "materials"}
        return any(part.lower() in names for parts in below for part in parts)

    def _find_renamed(self, meshes: list[str]) -> str | None:
        """The package that cannot be found because it is the robot's own, copied under a new name.

        If the robot's folder goes by any other name, its files are only namesakes.
        """
        found = {mesh: next(self._places(mesh), (None,))[0] for mesh in meshes}
        lost = {_split(mesh)[0] for mesh, file in found.items() if not file}
        own = [*self.territory.folders, *(up / name for up in self._near for name in _MESH_FOLDERS)]
        named_otherwise = any(map(_declared_name, self._near)) or any(
            file and is_inside(real(file), [*own, *self.territory.owned]) for file in found.values()
        )
        return lost.pop() if len(lost) == 1 and not named_otherwise else None

    def _places(self, reference: str) -> Iterator[tuple[Path, Path | None]]:
        """Where a reference may lead, likeliest first, and the package that it then is in."""
        package, rest = _split(reference)
        starts: list[tuple[Path, str, Path | None]] = []
        if package:
            if folder := self._package(package):
                starts.append((folder, rest, folder))
            # PyBullet's robots use the prefix for plain relative paths.
            starts += [(near, f"{package}/{rest}", None) for near in self._near]
            if package == self._renamed:
                starts += [(near, rest, near) for near in self._near]
        elif os.path.isabs(rest):
            starts.append((Path(Path(rest).anchor), rest[len(Path(rest).anchor) :], None))
        else:
            starts += [(near, rest, None) for near in self._near]
        for start, below, home in starts:
            for spelling in dict.fromkeys([below, unquote(below)]):
                if file := walk(start, filter(None, spelling.split("/"))):
                    yield file, home

    def _package(self, name: str) -> Path | None:
        if name not in self._packages:
            usable = name.strip(".")
            self._packages[name] = next(self._candidates(name), None) if usable else None
        return self._packages[name]

    def _candidates(self, name: str) -> Iterator[Path]:
        around = [self._folder, *self._folder.parents]
        for root in self._given:
            yield from _packages_in(root, name)
        yield from (folder for folder in around if _has_name(folder, name))
        near = [self._folder, *above(self._folder)[:2]]
        for folder in around:  # Packages of one workspace lie side by side.
            if _declared_name(folder / name) == name or (
                folder in near and os.path.isdir(folder / name)
            ):
                yield folder / name
        for root in self._ros:
            yield from _packages_in(root, name)


def _split(reference: str) -> tuple[str, str]:
    """The package, or an empty name, and the path."""
    reference = reference.strip().replace("\\", "/")
    if match := re.match(r"(?:package|model)://+([^/]+)/(.*)", reference, re.S):
        return match[1], match[2]
    return "", reference.removeprefix("file://")


def _ros_folders() -> list[Path]:
    listed = (("ROS_PACKAGE_PATH", ""), ("AMENT_PREFIX_PATH", "share"))
    return [
        Path(folder, below)
        for variable, below in listed
        for folder in os.environ.get(variable, "").split(os.pathsep)
        if folder
    ]


def _declared_name(folder: Path) -> str | None:
    with suppress(Error):
        if os.path.isfile(file := folder / "package.xml"):
            match = re.search(r"<name>\s*([^<\s]+)", read_text(file, errors="replace"))
            return match[1] if match else None
    return None


def _has_name(folder: Path, name: str) -> bool:
    return folder.name == name or _declared_name(folder) == name


def _packages_in(root: Path, name: str) -> Iterator[Path]:
    if os.path.isdir(root / name):
        yield root / name
    for folder in islice(_folders_under(root), _WORKSPACE_FOLDERS):
        if _has_name(folder, name):
            yield folder


def _folders_under(root: Path) -> Iterator[Path]:
    """Nearest first."""
    level = [root]
    for _ in range(_WORKSPACE_DEPTH):
        below: list[Path] = []
        for folder in level:
            yield folder
            with suppress(OSError), os.scandir(folder) as entries:
                below += sorted(Path(e) for e in entries if e.is_dir() and e.name[0] != ".")
        level = below
