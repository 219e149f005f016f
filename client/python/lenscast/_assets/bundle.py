"""A model's files on this disk, found by following the references that the importer reports."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from .._errors import Error, NotFoundError
from .conversion import Conversions, naming
from .converters.cache import is_cached
from .options import DEFAULTS, Options
from .references import Answers, File, Importer, Reference, references_of
from .robot_files import RobotFiles
from .territory import IMAGES, MESHES, Territory, walk

_EXTENSIONS = {
    "library": frozenset({".mtl"}),
    "buffer": frozenset({".bin", ".glbin", ".glbuf"}),
    "image": IMAGES,
    "mesh": MESHES,
    "hint": MESHES,
}
_REFERRERS = (MESHES - {".stl"}) | {".urdf"}
_BATCH_BYTES, _BATCH_FILES = 32 << 20, 256


class _Referrer(NamedTuple):
    path: Path
    prefix: str  # Of its side files' names.
    territory: Territory
    roles: tuple[str, ...]  # All that it may ask for, so that no server can lead a client on.


class Bundle:
    """Gathers a model's files, in at most three rounds: a robot, its meshes, their libraries.

    Side files that are missing are left out, and the importer reports them.

    Attributes:
        model: The file that the importer gets, which is a converted one if need be.
        side_files: By their names in the upload.
    """

    def __init__(
        self, source: Path, options: Options = DEFAULTS, conversions: Conversions | None = None
    ) -> None:
        self._source, self._package_paths = source, options.package_paths
        self._conversions = conversions or Conversions()
        self.model, self._place = self._conversions.convert(source, options)
        self.side_files: dict[str, Path] = {}
        self._referrers: list[_Referrer] = []
        self._add_model(self.model, "", Territory(self._place))

    @property
    def sources(self) -> list[Path]:
        """The user's files that the model is made of, its own first."""
        converted = filter(os.path.isfile, self._conversions.sources)
        files = (self._source, *converted, *self.side_files.values())
        return [file for file in dict.fromkeys(files) if not is_cached(file)]

    @property
    def unread(self) -> list[Path]:
        """The files whose references `follow` needs next. None once the bundle is whole."""
        return [referrer.path for referrer in self._referrers]

    def follow(self, answers: Sequence[list[Reference]]) -> None:
        referrers, self._referrers = self._referrers, []
        for referrer, references in zip(referrers, answers):
            allowed = [reference for reference in references if reference.role in referrer.roles]
            if "mesh" in referrer.roles:
                self._follow_robot(allowed)
            else:
                for reference in allowed:
                    self._follow(referrer, reference)

    def _add_model(self, path: Path, prefix: str, territory: Territory) -> None:
        if (suffix := path.suffix.lower()) in _REFERRERS:
            is_robot = suffix == ".urdf" and not prefix
            roles = ("mesh", "hint", "image") if is_robot else ("library", "buffer", "image")
            self._referrers.append(_Referrer(path, prefix, territory, roles))

    def _follow(self, referrer: _Referrer, reference: Reference) -> None:
        name = referrer.prefix + reference.name
        if name not in self.side_files and (file := next(_found(referrer, reference), None)):
            self.side_files[name] = file
            if reference.role == "library":
                prefix = name[: name.rfind("/") + 1]
                self._referrers.append(_Referrer(file, prefix, referrer.territory, ("image",)))

    def _follow_robot(self, references: list[Reference]) -> None:
        drawn = [reference for reference in references if reference.role == "mesh"]
        robot = RobotFiles(self._place, self._package_paths, drawn)
        for reference in references:
            if file := robot.find(reference, _EXTENSIONS[reference.role]):
                self._add_part(reference, file, robot)
            elif reference.role == "mesh":
                cause = robot.explain(reference)
                line = f", line {reference.line}" * (self.model.name == self._place.name)
                raise NotFoundError(f"{self._source}{line}: {cause}")

    def _add_part(self, reference: Reference, file: Path, robot: RobotFiles) -> None:
        """A converted mesh keeps its name, by which the robot refers to it."""
        try:
            with naming(reference.name):
                readable = self._conversions.convert(file, DEFAULTS).file
        except Error:
            if reference.role == "hint":
                return
            raise
        self.side_files[reference.name] = readable
        if reference.role == "mesh":
            self._add_model(readable, f"{reference.name}/", robot.territory_of(file))


def _found(referrer: _Referrer, reference: Reference) -> Iterator[Path]:
    extensions, territory = _EXTENSIONS[reference.role], referrer.territory
    is_library = "library" not in referrer.roles
    folders = list(dict.fromkeys([referrer.path.parent] * is_library + territory.folders))
    for place in reference.places:
        if PurePosixPath(place).suffix.lower() in extensions:
            files = (walk(folder, filter(None, place.split("/"))) for folder in folders)
            yield from (file for file in files if file and territory.holds(file, extensions))


def complete(bundles: Sequence[Bundle], ask: Importer, known: Answers) -> dict[Path, bytes]:
    """Gather many bundles with few questions. Returns the digests of the files that it read."""
    digests: dict[Path, bytes] = {}
    while paths := list(dict.fromkeys(path for bundle in bundles for path in bundle.unread)):
        answers: dict[Path, list[Reference]] = {}
        for batch in _batches(paths):
            answers.update(zip(batch, references_of(list(batch.values()), ask, known)))
            digests.update((path, file.digest) for path, file in batch.items())
        for bundle in bundles:
            bundle.follow([answers[path] for path in bundle.unread])
    return digests


def _batches(paths: list[Path]) -> Iterator[dict[Path, File]]:
    batch: dict[Path, File] = {}
    size = 0
    for path in paths:
        file = File.read(path)
        if batch and (size + len(file.content) > _BATCH_BYTES or len(batch) == _BATCH_FILES):
            yield batch
            batch, size = {}, 0
        batch[path] = file
        size += len(file.content)
    yield batch
