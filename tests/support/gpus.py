"""Servers whose driver passes for GPUs, and fails when it is told to. See gl_shim.c."""

import subprocess

import pytest

from support import ROOT


class Driver:
    def __init__(self, folder, launch):
        self.folder, self._launch = folder, launch

    def launch(self, gpus="", **flags):
        (self.folder / "gpus").write_text(gpus)
        return self._launch(**{"device": "auto", "workers": None, **flags})

    def fail(self, fault, when="once"):
        """Returns the file that says so. It goes when the one failure has happened."""
        order = self.folder / f"{fault}.{when}"
        order.touch()
        return order

    def trace(self):
        """Returns the calls since the last time, as (name, number)."""
        file = self.folder / "trace"
        lines = file.read_text().splitlines() if file.exists() else []
        file.write_text("")
        return [(name, int(number)) for name, number in map(str.split, lines)]


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "gl_shim.so"
    source = ROOT / "tests/support/gl_shim.c"
    flags = ["-D_GNU_SOURCE", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "-o", library, source, "-ldl"], check=True)
    return library


@pytest.fixture
def driver(shim, launch, tmp_path, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", str(shim))
    monkeypatch.setenv("SHIM_FOLDER", str(tmp_path))
    return Driver(tmp_path, launch)
