"""Hashes that tell one recipe's files and function from another's."""

from __future__ import annotations

import argparse
import enum
import functools
import hashlib
import inspect
import os
import posixpath
import sys
import sysconfig
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from numbers import Number
from pathlib import Path, PurePath
from types import CodeType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ..._assets.bundle import Bundle, complete
from ..._assets.conversion import naming
from ..._assets.converters.cache import digest_of
from ..._assets.options import DEFAULTS, Options
from ..._assets.references import (
    REMEMBERED,
    Answers,
    Importer,
    answer_in,
    ask_server,
    local_importer,
)
from ..._errors import InvalidArgumentError, LaunchError
from ..._session.client import Client
from ..._text import unreadable

_MODELS_AT_ONCE = 128
_INSTALLED = (
    *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")),
    str(Path(__file__).parents[2]) + os.sep,
)


class Source(NamedTuple):
    file: Path
    options: Options = DEFAULTS


def importer_of(client: Client) -> Importer:
    return lambda files: answer_in(ask_server(client._connection, files))


def _no_importer(files: object) -> bytes:
    raise LaunchError(
        "only the importer knows a model's side files, and it is not installed here; "
        "give a connected client, as in recipe.assets(client)"
    )


def asset_hashes(named: Mapping[str, Source], remote: Importer | None = None) -> dict[str, str]:
    """Of these files and their side files, each under a name of its own.

    `remote` is asked only if there is no importer here, since the models must be sent to it.
    """
    ask = local_importer() or remote or _no_importer
    digests: dict[tuple[int, int], str] = {}

    def digest(path: Path) -> str:
        status = path.stat()
        if not status.st_ino or (status.st_dev, status.st_ino) not in digests:
            digests[status.st_dev, status.st_ino] = found = digest_of(path)
            return found
        return digests[status.st_dev, status.st_ino]

    def hash_bundles(sources: list[Source]) -> list[dict[Path, str]]:
        found = [_bundle(source) for source in sources]
        answers: Answers = {}
        try:
            read = complete(found, ask, answers)
            REMEMBERED.update(answers)
            return [
                {
                    path: read[path].hex() if path in read else digest(path)
                    for path in bundle.sources
                }
                for bundle in found
            ]
        except OSError as error:
            if not error.filename:  # The connection's.
                raise
            raise unreadable(Path(error.filename), error) from None

    sources, threads = list(named.values()), min(os.cpu_count() or 1, 4)
    step = min(len(sources) // threads + 1, _MODELS_AT_ONCE)
    with ThreadPoolExecutor(threads) as pool:
        parts = pool.map(
            hash_bundles, (sources[at : at + step] for at in range(0, len(sources), step))
        )
        bundles = dict(zip(named, (bundle for part in parts for bundle in part)))
    _refuse_copies(named, bundles)
    owners = {name: source.file for name, source in named.items()}
    hashes = {name: bundles[name][file] for name, file in owners.items()}
    for name, (file, _) in named.items():
        for path, found in list(bundles[name].items())[1:]:
            relative = Path(os.path.relpath(path, os.path.realpath(file.parent))).as_posix()
            key = posixpath.normpath(f"{name}/../{relative}")
            # The files of a pattern have no folders in their names to keep their side files apart.
            if owners.setdefault(key, path) != path:
                key = f"{name}/{relative}"
            hashes[key] = found
    return hashes


def _bundle(source: Source) -> Bundle:
    with naming(source.file):
        return Bundle(*source)


def _refuse_copies(named: Mapping[str, Source], bundles: Mapping[str, dict[Path, str]]) -> None:
    contents = {name: tuple(hashes.values()) for name, hashes in bundles.items()}
    models = {contents[name]: name for name in named if name.startswith("models/")}
    for name, source in named.items():
        if name.startswith("distractors/") and (model := models.get(contents[name])):
            raise InvalidArgumentError(
                f"the distractor {source.file} is a copy of the model {named[model].file}, "
                "which would be drawn both with its label and without; remove one"
            )


def function_hash(function: Any) -> str:
    """Of its code, and of the values and the user's other functions that it can reach."""
    return hashlib.sha256(repr(_Walk().callable(function)).encode()).hexdigest()


def _is_users(thing: Any) -> bool:
    """Whether a module, class or function is not part of Python or of an installed package."""
    name = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", "")
    file = getattr(sys.modules.get(name), "__file__", None)
    return name == "__main__" or (file is not None and not file.startswith(_INSTALLED))


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(one) for one in code.co_consts if isinstance(one, CodeType))
    return set(code.co_names).union(*inner)


def _source(thing: Any) -> list[Any]:
    code = getattr(thing, "__code__", None)
    compiled = [code.co_code.hex(), code.co_names, *code.co_consts] if code else []
    try:
        # Two lambdas on one line have the same source.
        return [inspect.getsource(thing), *(compiled[1:] if thing.__name__ == "<lambda>" else ())]
    except (OSError, TypeError):  # Typed at a prompt.
        return compiled or [getattr(thing, "__qualname__", "")]


class _Walk:
    """Turns values into ones whose `repr` is the same in every process, or into None."""

    def __init__(self) -> None:
        self._seen: dict[tuple[int, frozenset[str]], object] = {}

    def callable(self, function: Any) -> list[Any]:
        bound: list[Any] = []
        if isinstance(function, functools.partial):
            bound, function = [*function.args, *sorted(function.keywords.items())], function.func
        if not (inspect.isroutine(function) or inspect.isclass(function)):
            function = function.__call__
        if inspect.ismethod(function):
            owner, function = function.__self__, function.__func__
            members = {*getattr(owner, "__dict__", ()), *vars(type(owner))}
            bound.append(self._attributes(owner, frozenset(members), everything=True))
        names: frozenset[str] = frozenset()
        if inspect.isfunction(function):
            names = frozenset(_names_in(function.__code__))
            bound += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).items()]
            for cell in function.__closure__ or ():
                with suppress(ValueError):  # The variable has no value yet.
                    bound.append(cell.cell_contents)
            if _is_users(function):
                bound += [function.__globals__.get(name) for name in sorted(names)]
        values = (self._value(value, names) for value in [*_source(function), *bound])
        return [value for value in values if value is not None]

    def _value(self, value: Any, names: frozenset[str]) -> Any:
        """`names` are the attributes that the function in hand can read."""
        if isinstance(value, (Number, str, bytes, range, PurePath, enum.Enum)):
            return value
        if isinstance(value, (np.ndarray, np.generic)) and value.dtype != object:
            return value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
        if isinstance(value, tuple):
            return tuple(self._value(item, names) for item in value)
        if value is None or (id(value), names) in self._seen:
            return None
        self._seen[id(value), names] = value  # Held, so that its id is not used again.
        if isinstance(value, (list, dict)):
            items = value.items() if isinstance(value, dict) else value
            return [self._value(item, names) for item in items]
        if isinstance(value, (set, frozenset)):
            return sorted(repr(self._value(item, names)) for item in value)
        if isinstance(value, functools.partial) or (inspect.isroutine(value) and _is_users(value)):
            return self.callable(value)
        is_kind = inspect.ismodule(value) or inspect.isclass(value)
        if isinstance(value, (SimpleNamespace, argparse.Namespace)):
            return self._attributes(value, names)
        if _is_users(value if is_kind else type(value)):
            return self._attributes(value, names, everything=not is_kind and callable(value))
        return None

    def _attributes(self, owner: Any, names: frozenset[str], everything: bool = False) -> Any:
        """Only those that are read, so that a script's other options are free to change."""
        chosen = {*names, *getattr(owner, "__dict__", ()), "__call__"} if everything else names
        found = []
        for name in sorted(chosen):
            member = inspect.getattr_static(owner, name, None)
            if inspect.ismemberdescriptor(member):  # A slot.
                member = getattr(owner, name, None)
            elif inspect.isfunction(member) and not inspect.ismodule(owner):
                # A method reads attributes of its own.
                reach = names.union(_names_in(member.__code__))
                found.append(self._value(owner, reach) if reach != names else None)
            if name == "__call__" or not name.startswith("__"):
                found.append(self._value(member, names))
        return tuple(value for value in found if value is not None) or None
