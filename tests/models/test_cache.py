"""The cache of baked models when it is large, or within other users' reach."""

import os
import random
import shutil
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support import baked
from support.baked import bake
from support.model_files import OBJ, picture, textured
from support.users import OTHER, needs_root

MB = 1 << 20


def fill(folder, sizes):
    """Stand-ins for entries, oldest first."""
    paths = [folder / f"{number:064x}.model" for number in range(len(sizes))]
    for age, (path, size) in enumerate(zip(paths, sizes)):
        with path.open("wb") as file:
            file.truncate(size)
        os.utime(path, (age, age))
    return paths


def model(number, side=4):
    return textured(png=picture(np.tile((number % 256, number // 256, 0), (side, side, 1))))


def used(folder):
    return sum(-(-path.stat().st_size // 4096) * 4096 for path in folder.glob("*.model"))


@pytest.mark.once
@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_an_import_looks_at_no_more_of_a_larger_cache(tmp_path):
    (tmp_path / "bundle").write_bytes(baked.pack({"a.obj": OBJ}))

    def calls(entries):
        (cache := tmp_path / str(entries)).mkdir()
        fill(cache, [100] * entries)
        with (tmp_path / "bundle").open("rb") as bundle:
            command = ["strace", baked.program(), "--cache", cache]
            done = subprocess.run(command, stdin=bundle, capture_output=True)
        if b"ptrace" in done.stderr.lower():
            pytest.skip("processes cannot be traced here")
        assert len(list(cache.glob("*.model"))) == entries + 1
        return done.stderr.count(b"\n")

    assert calls(5000) <= calls(500) + 10


@pytest.mark.parametrize("seed", range(2))
def test_a_large_cache_stays_full_within_its_bound_and_loses_old_entries(tmp_path, seed):
    draw = random.Random(seed)
    old = fill(tmp_path, [draw.choice([1, 2, 5]) * 4096 for _ in range(700)])
    capacity = used(tmp_path) // MB

    def store(job):
        bake(model(*job), "--cache", tmp_path, "--cache-mb", capacity)

    for number in range(6):  # The first lap counts what was there.
        store((number,))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(store, [(n, draw.choice([4, 60, 200])) for n in range(6, 30)]))
    assert 0.85 * capacity * MB < used(tmp_path) <= capacity * MB
    assert all(path.exists() for path in old[-200:])
    assert len(set(tmp_path.glob("*.model")) - set(old)) == 30


@pytest.mark.parametrize("tally", [b"", b"\xff" * 24, b"\x01" * 24, bytes(24)], ids=range(4))
def test_a_damaged_tally_heals(tmp_path, tally):
    fill(tmp_path, [8192] * 400)
    (tmp_path / "lenscast.tally").write_bytes(tally)
    for number in range(8):
        bake(model(number), "--cache", tmp_path, "--cache-mb", 2)
    assert MB < used(tmp_path) <= 2 * MB


def test_the_cache_is_private_whatever_the_umask(tmp_path):
    cache = tmp_path / "new" / "cache"
    bake(model(0), "--cache", cache, umask=0)
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (cache.parent, cache, *cache.iterdir())]
    assert modes == [0o700, 0o700, 0o600]


@needs_root
def test_an_entry_of_another_user_is_not_believed(tmp_path):
    bake(model(0), "--cache", tmp_path)
    (entry,) = tmp_path.iterdir()
    os.chown(entry, OTHER, OTHER)
    bake(model(0), "--cache", tmp_path)
    assert entry.stat().st_uid == 0
