"""What the importer can still do once it has begun to read a model."""

import ctypes
import os
import subprocess
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from support import ROOT, baked
from support import model_files as files

pytestmark = pytest.mark.once  # A sanitizer's build has no sandbox.

FILES = {"read", "write", "create", "list", "entries"}
CALLS = {"network", "local", "signal"}
EITHER = {"program", "memory"}
HAS = {
    # landlock_create_ruleset, asked for its version.
    "landlock": ctypes.CDLL(None).syscall(444, None, 0, 1) > 0,
    "seccomp": "Seccomp:" in Path("/proc/self/status").read_text(),
}


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "sandbox_shim.so"
    source = ROOT / "tests/models/sandbox_shim.c"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


@pytest.mark.parametrize(
    ("used", "denied"),
    [
        ({"landlock", "seccomp"}, FILES | CALLS | EITHER),
        ({"landlock"}, FILES | EITHER),
        ({"seccomp"}, CALLS | EITHER),
        (set(), set()),
    ],
    ids=["both", "landlock", "seccomp", "neither"],
)
def test_the_importer_gives_up_what_the_kernel_lets_it(shim, tmp_path, used, denied):
    if missing := [name for name in used if not HAS[name]]:
        pytest.skip(f"this kernel has no {missing[0]}")
    (tmp_path / "cache").mkdir()
    for name in ("private", "cache/other"):
        (tmp_path / name).touch()
    # This needs assimp and a converter of iconv's, which are both loaded late.
    (tmp_path / "bundle").write_bytes(
        baked.pack({"a.dae": files.collada().decode().encode("utf-16")})
    )
    told = {"LD_PRELOAD": shim, "SHIM_FOLDER": tmp_path, "SHIM_LACKS": " ".join(set(HAS) - used)}
    with (tmp_path / "bundle").open("rb") as bundle:
        command = [baked.program(), "--cache", tmp_path / "cache"]
        done = subprocess.run(command, stdin=bundle, capture_output=True, env=os.environ | told)
    before, after = (set(line.split()) for line in done.stderr.decode().splitlines())
    # Yama may keep a child from its parent's memory, and not every file system has O_TMPFILE.
    assert before >= (FILES | CALLS | EITHER | {"environment"}) - {"memory", "create"}
    assert after == before - denied - {"environment"}
    assert_array_equal(baked.Model(done.stdout).triangles(), files.TRIANGLES)
    assert len(list((tmp_path / "cache").glob("*.model"))) == 1
