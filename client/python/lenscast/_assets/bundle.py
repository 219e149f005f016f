"""A model's files on this disk, found by following the references that the importer reports."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from .._errors import NotFoundError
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
        side_files: By their names in the upload.
    """

    def __init__(self, model: Path, package_paths: Sequence[Path] = ()) -> None:
        self.model, self._package_paths = model, package_paths
        self.side_files: dict[str, Path] = {}
        self._referrers: list[_Referrer] = []
        self._add_model(model, "", Territory(model))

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
        robot = RobotFiles(self.model, self._package_paths, drawn)
        for reference in references:
            if file := robot.find(reference, _EXTENSIONS[reference.role]):
                self.side_files[reference.name] = file
                if reference.role == "mesh":
                    self._add_model(file, f"{reference.name}/", robot.territory_of(file))
            elif reference.role == "mesh":
                cause = robot.explain(reference)
                raise NotFoundError(f"{self.model}, line {reference.line}: {cause}")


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
