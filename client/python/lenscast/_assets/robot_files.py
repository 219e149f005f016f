"""Finds the meshes and textures that a URDF names."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from .._errors import Error
from .._text import read_text
from .references import Reference
from .territory import MESHES, ROBOTS, Territory, above, is_inside, is_package, real, walk

_ROBOT_FOLDERS = frozenset({"urdf", "urdfs", "xacro"})
_MESH_FOLDERS = frozenset({"meshes", "mesh"})
_SETTINGS = frozenset({".yaml", ".yml", ".xml", ".gazebo", ".trans", ".transmission"})
_WORKSPACE_DEPTH, _WORKSPACE_FOLDERS = 4, 20_000


class RobotFiles:
    """A robot's files lie in its territory, in packages that it names, or where the user said."""

    def __init__(self, robot: Path, package_paths: Sequence[Path], meshes: list[Reference]) -> None:
        self._folder = real(robot.parent)
        self._near = [self._folder, *above(self._folder)[:1]]
        self._given, self._ros = package_paths, _ros_folders()
        self._packages: dict[str, Path | None] = {}
        self._territory = Territory(
            robot,
            owned=self._near if self._folder.name.lower() in _ROBOT_FOLDERS else (),
            trusted=[real(folder) for folder in (*self._given, *self._ros)],
        )
        self._renamed: str | None = None
        self._renamed = self._find_renamed(meshes)

    def territory_of(self, mesh: Path) -> Territory:
        own = self._territory
        return Territory(mesh, [*own.folders, *own.owned, *own.packages], own.trusted)

    def find(self, reference: Reference, role: frozenset[str]) -> Path | None:
        for file, package in self._places(reference):
            if self._territory.holds(file, role) or self._is_shared(real(file), package, role):
                return file
        return None

    def may_include(self, file: Path) -> bool:
        """Whether a xacro file may read it. It may lie in a package that has been looked for."""
        target = real(file)
        if self._territory.holds(file, frozenset({target.suffix.lower()})):
            return True
        roots = (real(folder) for folder in self._packages.values() if folder)
        return any(
            target.suffix.lower() in ROBOTS | _SETTINGS
            and (is_package(root) or target.suffix.lower() in ROBOTS)
            for root in roots
            if root in above(real(file.parent) / file.name)
        )

    def explain(self, reference: Reference) -> str:
        package, name = reference.package, reference.name
        if Path(name.strip()).suffix.lower() not in MESHES:
            return f"the mesh '{name}' is not one of {', '.join(sorted(MESHES))}"
        if any(os.path.isfile(file) for file, _ in self._places(reference)):
            return f"the mesh '{name}' is far from the robot; add its folder to package_paths"
        if package and not self.package(package):
            return (
                f"cannot find the package '{package}' of '{name}'; "
                "give its folder, or one that holds it, in package_paths"
            )
        return f"cannot find the mesh '{name}'"

    def _is_shared(self, file: Path, package: Path | None, role: frozenset[str]) -> bool:
        """It is in the package that was named, or among the meshes of a robot nearby."""
        if not os.path.isfile(file) or file.suffix.lower() not in role:
            return False
        if package and file.is_relative_to(root := real(package)) and root in above(file):
            # A folder that does not declare itself a package could be any of the user's.
            names = _MESH_FOLDERS if role == MESHES else _MESH_FOLDERS | {"textures", "materials"}
            if is_package(root) or file.relative_to(root).parts[0].lower() in names:
                return True
        near = (up for up in above(self._folder)[:2] if file.is_relative_to(up))
        below = (part for up in near for part in file.relative_to(up).parts)
        return any(part.lower() in _MESH_FOLDERS for part in below)

    def _find_renamed(self, meshes: list[Reference]) -> str | None:
        """The package that cannot be found because it is the robot's own, copied under a new name.

        If the robot's folder goes by any other name, its files are only namesakes.
        """
        found = [next(self._places(mesh), (None,))[0] for mesh in meshes]
        lost = {mesh.package for mesh, file in zip(meshes, found) if not file}
        own = [
            *self._territory.folders,
            *(up / name for up in self._near for name in _MESH_FOLDERS),
        ]
        named_otherwise = any(map(_declared_name, self._near)) or any(
            file and is_inside(real(file), [*own, *self._territory.owned]) for file in found
        )
        return lost.pop() if len(lost) == 1 and not named_otherwise else None

    def _places(self, reference: Reference) -> Iterator[tuple[Path, Path | None]]:
        """Where a reference may lead, likeliest first, and the package that it then is in."""
        for start, below, home in self._starts(reference.package):
            for place in reference.places:
                anchor = "" if reference.package else Path(place).anchor
                parts = filter(None, f"{below}/{place[len(anchor) :]}".split("/"))
                if file := walk(Path(anchor) if anchor else start, parts):
                    yield file, home

    def _starts(self, package: str) -> Iterator[tuple[Path, str, Path | None]]:
        if package and (folder := self.package(package)):
            yield folder, "", folder
        # PyBullet's robots use the prefix for plain relative paths.
        yield from ((near, package, None) for near in self._near)
        if package and package == self._renamed:
            yield from ((near, "", near) for near in self._near)

    def package(self, name: str) -> Path | None:
        if name not in self._packages:
            usable = name.strip(".") and not re.search(r"[/\\\0]", name)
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
