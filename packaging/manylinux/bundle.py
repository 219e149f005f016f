"""Adds the server's programs, their libraries and those libraries' licences to the client's wheel.

`auditwheel repair` would miss the libraries that are loaded at run time, put a Python script in
the place of each program, and leave out libstdc++, of which old systems have too old a version.
"""

from __future__ import annotations

import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from commands import run
from origins import Package, from_debian, write_licences

PROGRAMS = ("lenscast-server", "lenscast-worker", "lenscast-import")
# Under the prefix, whose `bin` has the programs. The importer's sandbox knows this path too.
LIBRARIES = "libexec/lenscast"
HEADERS = (Path("/usr/include/stb/stb_image.h"), Path("/usr/include/uthash.h"))

_ON_EVERY_SYSTEM = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|gcc_s))\.so\.\d")
_LOADED_LATER = re.compile(rb"lib(?:assimp|embree\d)\.so\.\d+")

Library = tuple[Path, Package]


def make_wheel(client: Path, built: Path, find: Callable[[str], Library], out: Path) -> Path:
    """`built` is the folder of the programs, and `find` gives the library that has some name."""
    programs = [*(built / name for name in PROGRAMS), *built.glob("lenscast-import-*.so")]
    loaded_later = {
        name.decode() for file in programs for name in _LOADED_LATER.findall(file.read_bytes())
    }
    libraries = _gather(loaded_later.union(*map(_needs, programs)), find)
    # A GPU's driver must get the system's libstdc++ or zlib, and not ours of the same name.
    names = {
        name: name if name in loaded_later else name.replace(".so", "-lenscast.so", 1)
        for name in libraries
    }
    with tempfile.TemporaryDirectory() as scratch:
        run(sys.executable, "-m", "wheel", "unpack", client, "--dest", scratch)
        (tree,) = Path(scratch).iterdir()
        data, info = tree / f"{tree.name}.data", tree / f"{tree.name}.dist-info"
        copies = [
            _relink(file, data / "scripts" / file.name, f"$ORIGIN/../{LIBRARIES}", names)
            for file in programs
        ]
        for name, (file, _) in libraries.items():
            copies.append(_relink(file, data / "data" / LIBRARIES / names[name], "$ORIGIN", names))
            run("patchelf", "--set-soname", names[name], copies[-1])
        packages = [*(package for _, package in libraries.values()), *map(from_debian, HEADERS)]
        write_licences(packages, info / "licenses" / "bundled")
        tag = f"py3-none-manylinux_2_{_glibc_needed(copies)}_{platform.machine()}"
        (info / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nGenerator: lenscast\nRoot-Is-Purelib: false\nTag: {tag}\n"
        )
        out.mkdir(exist_ok=True)
        run(sys.executable, "-m", "wheel", "pack", tree, "--dest-dir", out)
    return out / f"{tree.name}-{tag}.whl"


def _needs(file: Path) -> list[str]:
    names = run("patchelf", "--print-needed", file).split()
    return [name for name in names if not _ON_EVERY_SYSTEM.fullmatch(name)]


def _gather(names: Iterable[str], find: Callable[[str], Library]) -> dict[str, Library]:
    libraries: dict[str, Library] = {}
    waiting = list(names)
    while waiting:
        if (name := waiting.pop()) not in libraries:
            libraries[name] = find(name)
            waiting += _needs(libraries[name][0])
    return libraries


def _relink(file: Path, copy: Path, search_path: str, names: Mapping[str, str]) -> Path:
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, copy)
    copy.chmod(0o755)
    run("strip", "--strip-unneeded", copy)
    if words := [word for name in _needs(copy) for word in ("--replace-needed", name, names[name])]:
        run("patchelf", *words, copy)
    # An RPATH, unlike a RUNPATH, comes before the $LD_LIBRARY_PATH that ROS or conda has set.
    run("patchelf", "--remove-rpath", copy)
    run("patchelf", "--force-rpath", "--set-rpath", search_path, copy)
    return copy


def _glibc_needed(files: Iterable[Path]) -> int:
    versions = run("readelf", "--version-info", "--wide", *files)
    return max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)\S* +Flags", versions)))
