"""Installs that work away from the checkout. They download nothing."""

import os
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from lenscast._programs import find_server
from support import ROOT

pytestmark = [pytest.mark.once, pytest.mark.timeout(600)]

PIP = ["-m", "pip", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


def run(*words, cwd, check=True, **variables):
    ours = ("LENSCAST_BIN_DIR", "PYTHONPATH")
    environment = {key: value for key, value in os.environ.items() if key not in ours}
    done = subprocess.run(
        [str(word) for word in words],
        cwd=cwd,
        env={**environment, **variables},
        capture_output=True,
        text=True,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def tools():
    """A PATH with this interpreter's meson."""
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


@pytest.fixture
def scripts(tmp_path):
    """The bin folder of a new venv, which borrows our pip and libraries but not our lenscast."""
    venv.create(tmp_path / "venv")
    (site,) = (tmp_path / "venv").glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return tmp_path / "venv" / "bin"


@pytest.fixture(scope="module")
def client_wheel(tools, tmp_path_factory):
    folder = tmp_path_factory.mktemp("client")
    alone = "--config-settings=setup-args=-Dserver=false"
    run(sys.executable, *PIP, "wheel", *OFFLINE, alone, ROOT, cwd=folder, PATH=tools, CC="false")
    (wheel,) = folder.glob("lenscast-*-none-any.whl")
    return wheel


def test_a_wheel_holds_the_server_and_its_libraries(
    client_wheel, scripts, tools, tmp_path, monkeypatch
):
    """As `./run wheel` packs it, but from the programs under test and this system's libraries."""
    monkeypatch.syspath_prepend(ROOT / "packaging" / "manylinux")
    monkeypatch.setenv("PATH", tools)
    from bundle import make_wheel
    from origins import from_debian

    def find(name):
        file = Path(run("cc", f"-print-file-name={name}", cwd=tmp_path).strip())
        return file, from_debian(file)

    wheel = make_wheel(client_wheel, Path(find_server()).resolve().parent, find, tmp_path)
    assert re.fullmatch(r"lenscast-[\d.]+-py3-none-manylinux_2_\d+_\w+\.whl", wheel.name)
    run(scripts / "python", *PIP, "install", "--no-compile", *OFFLINE, wheel, cwd=tmp_path)

    libraries = scripts.parent / "libexec" / "lenscast"
    linked = run("ldd", *scripts.glob("lenscast-*"), *libraries.iterdir(), cwd=tmp_path)
    paths = {Path(path) for path in re.findall(r"=> (\S+)", linked)}
    outside = {path.name.split(".")[0] for path in paths if path.resolve().parent != libraries}
    assert outside <= {"libc", "libm", "libdl", "librt", "libpthread", "libgcc_s"}
    assert list(libraries.glob("libassimp.so.*"))
    (licences,) = tmp_path.glob("venv/lib/*/site-packages/lenscast-*/licenses/bundled")
    assert "Assimp" in next(licences.glob("libassimp*/copyright")).read_text().title()
    assert list(tmp_path.glob("venv/lib/*/site-packages/lenscast/py.typed"))
    trial = ROOT / "packaging" / "manylinux" / "trial.py"
    assert "all work" in run(scripts / "python", trial, cwd=tmp_path)


def test_a_build_from_source_names_every_missing_package(tools, tmp_path):
    """With no libraries for pkg-config or CMake to find. The other packages hold only headers."""
    hidden = {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": "", "CMAKE": "false"}
    words = (sys.executable, *PIP, "wheel", *OFFLINE, ROOT)
    advice = run(*words, cwd=tmp_path, check=False, PATH=tools, **hidden)
    named = set(re.search(r"apt install (.*)", advice)[1].split())
    assert named >= {"libassimp-dev", "libuv1-dev", "libzstd-dev"}
    assert not named & {"build-essential", "pkg-config", "uthash-dev", "libembree-dev"}


def test_the_list_of_packages_has_all_that_meson_looks_for():
    listed = (ROOT / "packaging" / "debian-packages.txt").read_text().split()
    files = "".join(path.read_text() for path in ROOT.glob("server/**/meson.build"))
    wanted = set(re.findall(r"\bdependency\('(.*?)'", files))
    assert "libuv" in wanted and wanted - {"threads", "libwebp"} <= set(listed)


def test_the_client_alone_needs_no_compiler(client_wheel, scripts, tmp_path, server):
    run(scripts / "python", *PIP, "install", *OFFLINE, client_wheel, cwd=tmp_path)
    address = "{}:{}".format(*server.address)
    assert "Sessions" in run(scripts / "lenscast", "status", "--server", address, cwd=tmp_path)
    advice = run(
        scripts / "lenscast", "doctor", cwd=tmp_path, check=False, PATH="", HOME=str(tmp_path)
    )
    assert "lenscast-server is not installed" in advice and "--server" in advice


def test_meson_installs_the_command_under_any_prefix(tools, tmp_path):
    options = ("-Dserver=false", f"--prefix={tmp_path / 'prefix'}")
    run("meson", "setup", "build", ROOT, *options, cwd=tmp_path, PATH=tools)
    run("meson", "install", "-C", "build", cwd=tmp_path, PATH=tools)
    assert run(tmp_path / "prefix" / "bin" / "lenscast", "--version", cwd=tmp_path).startswith(
        "lenscast "
    )
