"""Installs that work away from the checkout. They download nothing."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from support import DEMO, ROOT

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


@pytest.fixture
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


def test_a_wheel_holds_the_client_and_the_server(scripts, tools, tmp_path):
    quickly = "--config-settings=setup-args=-Doptimization=0"
    run(sys.executable, *PIP, "wheel", *OFFLINE, quickly, ROOT, cwd=tmp_path, PATH=tools)
    (wheel,) = tmp_path.glob("lenscast-*.whl")
    run(scripts / "python", *PIP, "install", *OFFLINE, wheel, cwd=tmp_path)
    assert f"Server {scripts}" in run(scripts / "lenscast", "doctor", cwd=tmp_path, PATH="")
    run(scripts / "lenscast", "capture", DEMO, "--out=out", "--camera=close", cwd=tmp_path, PATH="")
    assert (tmp_path / "out" / "close" / "preview.png").exists()
    assert list(tmp_path.glob("venv/lib/*/site-packages/lenscast/py.typed"))


def test_the_client_alone_needs_no_compiler(scripts, tools, tmp_path, server):
    alone = "--config-settings=setup-args=-Dserver=false"
    run(sys.executable, *PIP, "wheel", *OFFLINE, alone, ROOT, cwd=tmp_path, PATH=tools, CC="false")
    (wheel,) = tmp_path.glob("lenscast-*-none-any.whl")
    run(scripts / "python", *PIP, "install", *OFFLINE, wheel, cwd=tmp_path)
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
