"""Expands a xacro file into a URDF, with packages found as those of a URDF are."""

from __future__ import annotations

import errno
import io
import os
import re
from collections.abc import Iterator
from contextlib import redirect_stderr
from pathlib import Path
from types import CodeType
from typing import IO, Any
from xml.parsers.expat import ExpatError

import xacro
from xacro import substitution_args

from ..._errors import BadModelError, Error, InvalidArgumentError, NotFoundError, suggestion
from ..._text import read_text
from ..robot_files import RobotFiles
from .choice import NO_LINKS
from .job import Job
from .text import without_declaration

# A package that only a plugin's settings name need not be there.
_MISSING = "/missing-package/"
# The ways from an expression to Python's modules. xacro looks for fewer, and not within lambdas.
_INTERNAL = re.compile(r"__|(f|gi|cr|ag|tb|co)_(back|builtins|globals|locals|frame|code|consts)$")
# For $(eval), to which xacro gives all of Python's.
_BUILTINS = {
    one.__name__: one for one in (abs, bool, dict, float, int, len, list, map, max, min, round, str)
}


class _Arguments(dict[str, str]):
    """Notes which of them the file asks for."""

    def __init__(self, given: tuple[tuple[str, str], ...]) -> None:
        super().__init__(given)
        self.asked: set[str] = set()

    def __contains__(self, name: object) -> bool:
        self.asked.add(str(name))
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked.add(name)
        return super().__getitem__(name)


class _Files:
    def __init__(self, job: Job) -> None:
        self.packages: dict[str, str] = {}  # Their folders, by name.
        self.mentioned: set[str] = set()  # Arguments, even in branches that are not taken.
        self._job, self._robot = job, RobotFiles(job.source, job.options.package_paths, [])

    def find(self, name: str) -> str:
        return self.packages.setdefault(name, str(self._robot.package(name) or _MISSING + name))

    def open(self, name: str) -> IO[str]:
        if missing := re.search(f"{_MISSING}([^/]+)", name):
            raise FileNotFoundError(
                errno.ENOENT,
                f"cannot find the package '{missing[1]}'; give its folder, or one that holds it, "
                "in package_paths",
                name[missing.end() + 1 :],
            )
        self._job.sources.append(file := Path(name))
        if not os.path.isfile(file):
            raise FileNotFoundError(errno.ENOENT, "there is no such file", name)
        if not self._robot.may_include(file):
            raise NotFoundError(f"{file} is far from the robot; add its folder to package_paths")
        return io.StringIO(self.take(read_text(file, errors="replace")))

    def take(self, text: str) -> str:
        self.mentioned.update(re.findall(r"\$\(arg\s+([^\s)]+)", text))
        return without_declaration(text)

    def as_reference(self, filename: str) -> str:
        """`file://$(find arm)/a.stl` becomes `package://arm/a.stl`."""
        path = filename.strip().removeprefix("file://")
        for name, folder in self.packages.items():
            if path.startswith(folder + "/"):
                return f"package://{name}{path[len(folder) :]}"
        return filename


def convert(job: Job) -> Path:
    files, arguments = _Files(job), _Arguments(job.options.xacro_args)
    document = _expand(job, files, arguments)
    if not document.getElementsByTagName("link"):
        raise BadModelError(NO_LINKS)
    known = arguments.asked | files.mentioned
    for name in sorted(arguments.keys() - known):
        hint = suggestion(name, known)
        raise InvalidArgumentError(f"{job.source} has no xacro argument '{name}'{hint}")
    for element in (
        *document.getElementsByTagName("mesh"),
        *document.getElementsByTagName("texture"),
    ):
        element.setAttribute("filename", files.as_reference(element.getAttribute("filename")))
    file = job.folder / "expanded.urdf"
    file.write_bytes(document.toprettyxml(indent="  ", encoding="utf-8"))
    return file


def _expand(job: Job, files: _Files, arguments: _Arguments) -> Any:
    # xacro has no hooks for these, and this process is ours alone.
    xacro.open = files.open
    xacro.eval = substitution_args.eval = _evaluate
    substitution_args._eval_find = substitution_args._eval_dict["find"] = files.find
    xacro.substitution_args_context["filename"] = str(job.source)
    xacro.init_stacks(str(job.source))
    text = read_text(job.source, errors="replace") if job.options.text is None else job.options.text
    try:
        with redirect_stderr(io.StringIO()):
            document = xacro.parse(files.take(text))
            xacro.process_doc(document, mappings=arguments)
    except Exception as error:  # Expressions may raise anything.
        raise _explained(error, job.source) from None
    return document


def _explained(error: Exception, source: Path) -> Error:
    causes = [error]
    while isinstance(cause := getattr(causes[-1], "exc", None), Exception):
        causes.append(cause)
    last, inner = causes[-1], [file for file in xacro.filestack[-1:] if file != str(source)]
    where = "".join(f"in {file}: " for file in inner)
    if isinstance(last, substitution_args.ArgException):
        return InvalidArgumentError(f"{source}: {where}give its argument '{last}' in xacro_args")
    if isinstance(last, FileNotFoundError):
        return NotFoundError(f"{source}: {where}{last.filename}: {last.strerror}")
    if isinstance(last, Error):
        return last.within(source)
    if isinstance(last, RecursionError):
        return BadModelError(f"{where}its macros or includes never end")
    damaged = "the XML is cut short or damaged: " * isinstance(last, ExpatError)
    return BadModelError(f"{where}{damaged}{' '.join(str(error).split())}")


def _evaluate(source: str | CodeType, symbols: dict[str, Any], own: Any = None) -> Any:
    code = compile(source.strip(), "<expression>", "eval") if isinstance(source, str) else source
    for name in filter(_INTERNAL.match, _names_in(code)):
        raise ValueError(f"an expression may not use '{name}'")
    symbols.setdefault("__builtins__", _BUILTINS)
    return eval(code, symbols, own)


def _names_in(code: object) -> Iterator[str]:
    if isinstance(code, CodeType):
        yield from code.co_names
        for constant in code.co_consts:
            yield from _names_in(constant)
