"""`./run wheel`: compiles the server against an old glibc and conda-forge's libraries."""

from __future__ import annotations

import platform
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import bundle
from commands import DIST, OLDEST_GLIBC, ROOT, WORK, run, say
from origins import Package, from_conda, from_debian

PREFIX, FROM_DEBIAN, SERVER = WORK / "conda", WORK / "debian", WORK / "server"
SUBDIR = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}[platform.machine()]
TOOL = f"{PREFIX}/bin/{platform.machine()}-conda-linux-gnu-"
# GCC 12 is the compiler for which the kernels are tuned.
PACKAGES = f"""
    gcc_impl_{SUBDIR}=12 gxx_impl_{SUBDIR}=12 sysroot_{SUBDIR}=2.{OLDEST_GLIBC} pkg-config
    assimp=6 draco embree=4 expat isa-l lcms2 libavif libegl-devel libexif libgles-devel
    libjpeg-turbo libpng libsodium libtiff libuv libwebp-base libzip meshoptimizer openexr=3
    openssl=3 qhull zlib zstd
""".split()
CJSON = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"), "libcjson.so.1")


def install_libraries() -> None:
    create = ("create", "--yes", "--no-rc", "--override-channels", "--channel=conda-forge")
    run("micromamba", *create, "--prefix", PREFIX, *PACKAGES, CONDA_PKGS_DIRS=WORK / "downloads")
    (PREFIX / "include" / "iconv.h").unlink(missing_ok=True)  # The importer uses glibc's.


def borrow_from_debian() -> None:
    """cJSON, stb and uthash, which conda-forge lacks. Debian's libstb needs too new a glibc."""
    FROM_DEBIAN.mkdir()
    for file in (*bundle.HEADERS, "/usr/include/utlist.h", "/usr/include/cjson/cJSON.h"):
        shutil.copy(file, FROM_DEBIAN)
    shutil.copy(CJSON, FROM_DEBIAN / "libcjson.so")
    source, code = FROM_DEBIAN / "stb_image.h", FROM_DEBIAN / "stb_image.o"
    run(TOOL + "gcc", "-O2", "-fPIC", "-DSTB_IMAGE_IMPLEMENTATION", "-xc", "-c", source, "-o", code)
    run(TOOL + "ar", "rcs", FROM_DEBIAN / "libstb.a", code)
    for name, library in {"libcjson": "cjson", "stb": "stb"}.items():
        (FROM_DEBIAN / f"{name}.pc").write_text(
            f"Name: {name}\nDescription:\nVersion: 0\nLibs: -L${{pcfiledir}} -l{library}\n"
        )


def compile_server() -> None:
    headers = ["-isystem", f"{PREFIX}/include", "-isystem", str(FROM_DEBIAN)]
    libraries = [f"-L{PREFIX}/lib", f"-Wl,-rpath-link,{PREFIX}/lib"]
    machine = WORK / "machine.ini"
    machine.write_text(
        f"[binaries]\nc = '{TOOL}gcc'\ncpp = '{TOOL}g++'\nar = '{TOOL}ar'\n"
        f"[built-in options]\nc_args = {headers}\ncpp_args = {headers}\n"
        f"c_link_args = {libraries}\ncpp_link_args = {libraries}\n"
    )
    run(
        *("meson", "setup", SERVER, ROOT, "--native-file", machine, "-Dpython=false"),
        PKG_CONFIG=PREFIX / "bin" / "pkg-config",
        PKG_CONFIG_PATH=FROM_DEBIAN,
        PKG_CONFIG_LIBDIR=f"{PREFIX}/lib/pkgconfig:{PREFIX}/share/pkgconfig",
    )
    run("ninja", "-C", SERVER)


def make_client_wheel() -> Path:
    alone = ("--no-deps", "--no-build-isolation", "--config-settings=setup-args=-Dserver=false")
    run(sys.executable, "-m", "pip", "wheel", *alone, "--wheel-dir", SERVER, ROOT)
    return next(SERVER.glob("lenscast-*-none-any.whl"))


def pack() -> Path:
    packages: dict[Path, Package] = {**from_conda(PREFIX), CJSON: from_debian(CJSON)}
    files = {file.name: file for file in packages if file.parent.name == "lib" or file == CJSON}

    def find(name: str) -> bundle.Library:
        if name not in files:
            sys.exit(f"run: the server needs {name}, which is in none of the wheel's packages")
        package = packages[files[name]]
        if re.search(r"\bA?GPL(?!\S* WITH GCC-exception)", package.licence):
            sys.exit(f"run: the server needs {name}, whose licence is {package.licence}")
        return files[name], package

    return bundle.make_wheel(make_client_wheel(), SERVER / "server", find, DIST)


def main() -> None:
    for folder in (PREFIX, FROM_DEBIAN, SERVER):
        shutil.rmtree(folder, ignore_errors=True)
    say("installing a compiler and libraries from conda-forge in build/wheel")
    install_libraries()
    borrow_from_debian()
    say("compiling the server")
    compile_server()
    wheel = pack()
    say(f"wrote {wheel.relative_to(ROOT)}, of {wheel.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
