"""A short, repeatable run of each fuzz target (fuzz/README.md), and damaged zips for Python."""

import random
import subprocess
import zipfile
from pathlib import Path

import pytest

import lenscast
from fuzz import seeds
from lenscast._programs import find_server

MUTATIONS = {"model_files": 400, "3mf": 400, "requests": 80, "baked": 80, "unrealcv": 100}
ATTEMPTS = 400


@pytest.fixture(scope="module")
def replay():
    path = Path(find_server()).resolve().parent.parent / "tests" / "fuzz" / "replay"
    if not path.is_file():
        pytest.skip("this build was not set up with -Dtests=true")
    return path


# One test, so that the seeds are made once however the tests are shared out.
def test_the_targets_survive_their_seeds_and_mutations_of_them(replay, server, tmp_path):
    seeds.write(server.address, tmp_path)
    for target in seeds.TARGETS:
        folder, mutations = tmp_path / target, MUTATIONS.get(target, 40)
        command = [replay, target, folder / "seeds", str(mutations), folder / "last-input"]
        done = subprocess.run(command, capture_output=True, errors="replace", timeout=300)
        assert done.returncode == 0, f"{folder}/last-input: {done.stderr}"
        assert int(done.stdout.split()[0]) > mutations


def damaged(data, rng):
    at = rng.randrange(len(data))
    filling = rng.choice([b"", b"\0", b"\xff" * 4, b"\xff\xff\xff\x7f", rng.randbytes(1), b"1e999"])
    return data[:at] + filling + data[at + rng.choice([len(filling), len(filling), 1, 9999]) :]


@pytest.mark.once
def test_a_damaged_saved_world_loads_or_is_refused_with_no_change(world, tmp_path):
    path, rng = tmp_path / "a.lenscast", random.Random(1)
    world.add_terrain("ground", [[0, 1], [1, 0]], size=2)
    world.spawn("card", mesh={"vertices": [(0, 0, 0), (1, 0, 0), (0, 1, 0)], "faces": [(0, 1, 2)]})
    world.save(path)
    whole = path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    refused = 0
    for attempt in range(ATTEMPTS):
        if attempt % 2:
            path.write_bytes(damaged(whole, rng))
        else:  # Under a checksum that is right.
            victim = rng.choice(list(members))
            with zipfile.ZipFile(path, "w") as archive:
                for name, data in members.items():
                    archive.writestr(name, damaged(data, rng) if name == victim else data)
        revision = world.stats()["revision"]
        try:
            world.load(path)
        except lenscast.Error as error:
            assert error.code != "internal" and world.stats()["revision"] == revision
            refused += 1
    assert ATTEMPTS / 2 < refused < ATTEMPTS
