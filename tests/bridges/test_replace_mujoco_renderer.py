"""Unmodified libraries, drawing through MuJoCo and then through Lenscast."""

import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from support import ROOT, is_running

pytestmark = [
    pytest.mark.once,
    pytest.mark.skipif(not find_spec("dm_control"), reason="dm_control is absent"),
]


def run(folder, program, when, *rest, **env):
    out = folder / f"{program}-{when}.npz"
    usual = {key: value for key, value in os.environ.items() if key not in ("DISPLAY", "MUJOCO_GL")}
    script = ROOT / "tests/support/mujoco_users.py"
    # Run from elsewhere, the script's neighbours cannot be taken for libraries.
    (folder / script.name).write_text(script.read_text().replace("__file__", repr(str(script))))
    command = [sys.executable, folder / script.name, program, when, out, *map(str, rest)]
    done = subprocess.run(command, env=usual | env, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    assert when == "never" or "Traceback" not in done.stderr, done.stderr
    return dict(np.load(out))


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    return run(tmp_path_factory.mktemp("mujoco"), "everything", "never", MUJOCO_GL="egl")


@pytest.fixture
def guarded(launch, tmp_path):
    (tmp_path / "token").write_text("secret" * 4)
    (tmp_path / "token").chmod(0o600)
    return launch(token_file=tmp_path / "token")


def assert_alike(ours, theirs):
    for name in (name for name in theirs if "/" in name):
        got, wanted, kind = ours[name], theirs[name], name.split("/")[1]
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), name
        if kind == "rgb":
            assert np.abs(got.astype(int) - wanted).mean() < 3, name
        elif kind == "mask":
            assert (got == wanted).all(axis=2).mean() > 0.995, name
        else:
            if kind == "buffer":
                got, wanted = 1 - got, 1 - wanted
            # With multisampling, MuJoCo's depth is of a sample that is off the pixel's centre.
            close = np.isclose(got, wanted, 1e-3 if name.startswith("views") else 0.1, 1e-6)
            assert close.mean() > 0.93, name


def test_libraries_that_are_imported_later_load_no_driver(theirs, tmp_path):
    ours = run(tmp_path, "everything", "before", MUJOCO_GL="egl")
    assert_alike(ours, theirs)
    assert theirs["driver"] and not ours["driver"]
    assert ["mjr_overlay" in warning for warning in ours["warnings"]] == [True]


def test_libraries_that_were_imported_earlier_draw_on_the_given_server(theirs, guarded, tmp_path):
    assert_alike(run(tmp_path, "everything", "after", guarded.address[1]), theirs)


@pytest.mark.parametrize("given", [False, True])
def test_vector_environments_share_one_server_and_leave_none(guarded, tmp_path, given):
    ours = run(tmp_path, "vectors", "before", *[guarded.address[1]] * given)
    assert ours["alone"].std() > 10
    for image in (*ours["fork"], *ours["spawn"], ours["afterwards"]):
        assert np.array_equal(image, ours["alone"])
    servers = ours["spawn/servers"].tolist()
    assert servers == ours["fork/servers"].tolist() and len(servers) == (not given)
    assert not any(map(is_running, servers))
