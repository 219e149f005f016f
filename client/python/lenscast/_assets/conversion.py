"""Files that the importer cannot read, converted on this machine into ones that it can."""

from __future__ import annotations

import importlib.util
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .._errors import BadModelError, InvalidArgumentError, LimitExceededError
from .._extras import require_extra
from .._text import unreadable
from .converters import cache
from .converters.child import run_apart, run_here
from .converters.job import Job
from .options import Options, check_keys, suits
from .territory import ARCHIVES, IGES, STEP, USD

_VERSION = 3  # It must rise whenever a converter's results change.
# What the importer refuses as a macro, and where it lets one pass: see find_macro in urdf.c.
_UNEXPANDED = re.compile(
    rb"(?s)<!--.*?-->|<texture\b[^>]*>|<(gazebo|ros2_control|transmission)\b[^>]*(?<!/)>.*?</\1>"
)
_MACRO = re.compile(rb"""<xacro:\w|=\s*("[^"<]*|'[^'<]*)\$[{(]""")


class Converter(NamedTuple):
    """A module of `converters`. One that needs a `library` runs in a process of its own."""

    module: str
    library: str = ""
    extra: str = ""
    has_side_files: bool = False  # So its result depends on where the file lies.


CONVERTERS = {
    **dict.fromkeys(ARCHIVES, Converter("archive")),
    **dict.fromkeys(IGES, Converter("iges", "OCP", "iges")),
    **dict.fromkeys(STEP, Converter("step", "cascadio", "step")),
    **dict.fromkeys(USD, Converter("usd", "pxr", "usd", has_side_files=True)),
}


class Converted(NamedTuple):
    file: Path  # What the importer gets.
    place: Path  # Its side files are looked for as if it lay here.


class Conversions:
    """Converts the files of one model.

    Attributes:
        sources: The user's files that went into them, even if one failed, and those found missing.
    """

    def __init__(self) -> None:
        self.sources: list[Path] = []
        self.warnings: list[str] = []

    def convert(self, path: Path, options: Options) -> Converted:
        """A file that needs no conversion is left as it is."""
        suffix = path.suffix.lower()
        check_keys(options.given(), path)
        if converter := CONVERTERS.get(suffix):
            file = self._cached(converter, path, options)
            return self.convert(file, options) if suffix in ARCHIVES else Converted(file, file)
        if _has_macros(path, options.text):
            return Converted(self._afresh(Converter("macros", "xacro"), path, options), path)
        if options.xacro_args:
            raise InvalidArgumentError("xacro_args needs a model that is a xacro file")
        if options.text is not None:
            return Converted(self._afresh(Converter("text"), path, options), path)
        return Converted(path, path)

    def _cached(self, converter: Converter, path: Path, options: Options) -> Path:
        self._note([path])
        with path.open("rb") as file:
            if not (start := file.read(32)):
                raise BadModelError("the file is empty")
        if start.startswith(b"version https://git-lfs"):
            raise BadModelError("this is a Git LFS pointer; run `git lfs pull` for the model")
        if converter.extra:
            require_extra(converter.library, converter.extra, f"reading {path.name}")
        key = (
            _VERSION,
            converter.module,
            _installed_at(converter.library),
            str(path) if converter.has_side_files else path.name,
            cache.digest_of(path),
            options.tolerance,
        )
        entry = cache.look_up(key) or cache.store(
            lambda _: key, lambda folder: self._run(converter, Job(path, folder, options))
        )
        self._note(entry.sources)
        self.warnings += entry.warnings
        return entry.file

    def _afresh(self, converter: Converter, path: Path, options: Options) -> Path:
        """For results that depend on more than files, as a xacro file's may on the environment."""
        self._note([path] if options.text is None else [])
        entry = cache.store(
            lambda file: (file.name, cache.digest_of(file)),
            lambda folder: self._run(converter, Job(path, folder, options))._replace(sources=[]),
        )
        self.warnings += entry.warnings
        return entry.file

    def _run(self, converter: Converter, job: Job) -> cache.Entry:
        try:
            file = (run_apart if converter.library else run_here)(converter.module, job)
        finally:
            self._note(job.sources)
        return cache.Entry(file, list(dict.fromkeys(job.sources)), job.warnings, job.searched)

    def _note(self, files: list[Path]) -> None:
        self.sources += [file for file in files if not cache.is_cached(file)]


def unpacked(path: Path) -> Path:
    """The model that an archive holds, or else the file itself."""
    if (suffix := path.suffix.lower()) not in ARCHIVES:
        return path
    with naming(path):
        return Conversions()._cached(CONVERTERS[suffix], path, Options())


def fitting(options: Options, path: Path) -> Options:
    """Those that apply to this model."""
    if not options.given():
        return options
    model = unpacked(path)
    keys = {key: value for key, value in options.given().items() if suits(key, model)}
    with naming(path):
        return Options.of(keys if _has_macros(model, None) else {**keys, "xacro_args": None})


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Says which file a converter's error is about."""
    try:
        yield
    except (BadModelError, LimitExceededError) as error:
        raise error.within(path) from None
    except OSError as error:
        raise unreadable(Path(str(path)), error) from None


def _installed_at(library: str) -> float | None:
    spec = importlib.util.find_spec(library) if library else None
    return os.path.getmtime(spec.origin) if spec and spec.origin else None


def _has_macros(path: Path, text: str | None) -> bool:
    if (suffix := path.suffix.lower()) != ".urdf":
        return suffix == ".xacro"
    content = path.read_bytes() if text is None else text.encode(errors="replace")
    return b"xmlns:xacro" in content and bool(_MACRO.search(_UNEXPANDED.sub(b"", content)))
