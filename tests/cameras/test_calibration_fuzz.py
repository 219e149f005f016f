"""Damaged calibration files give a camera or an error of ours. $FUZZ_ROUNDS tries more of them."""

import copy
import json
import os
import random
import re
import warnings
from contextlib import suppress

import pytest

from lenscast import Camera, InvalidArgumentError
from support.calibrations import KALIBR, PAIRS, SIZE, K, as_json, write_files

pytestmark = pytest.mark.once

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "60"))
LONE = {
    "yaml": KALIBR,
    "ros": as_json({**SIZE, "K": K, "D": [0.1] * 5, "binning_x": 2, "roi": {"width": 90}}),
    "realsense": as_json(
        {**SIZE, "fx": 6, "fy": 6, "ppx": 320, "ppy": 240, "model": 2, "coeffs": [0.1] * 5}
    ),
    "matlab": as_json(
        {"IntrinsicMatrix": list(zip(*K)), "RadialDistortion": [0, 1], "ImageSize": [480, 640]}
    ),
    "instant-ngp": as_json({"w": 64, "h": 48, "camera_angle_x": 1, "k1": 0.1, "frames": [{}]}),
}
SEEDS = {**PAIRS, **{name: (("",), {}, {"a.yaml": text}) for name, text in LONE.items()}}
WORDS = [
    b"",
    b"0",
    b"-1",
    b"1e999",
    b"1e308",
    b"nan",
    b"9" * 5000,
    b"[]",
    b"{}",
    b"null",
    b"\xff",
    b"\0",
]
VALUES = [None, True, 0, -1, 1e308, 10**400, "", "x", [], [[]], [[[1]]], {}, {"data": {}}, [1] * 99]


def with_other_bytes(data, draws):
    start = draws.randrange(len(data))
    span = start, start + draws.choice((1, 1, 4, 30, len(data)))
    if draws.random() < 0.6:
        span = draws.choice([span, *(word.span() for word in re.finditer(rb"[\w.-]+|\n.*", data))])
    new = draws.choice([*WORDS, draws.randbytes(span[1] - span[0]), data[slice(*span)] * 2])
    return data[: span[0]] + new + data[span[1] :]


def with_another_value(data, draws):
    places, pending = [], [tree := json.loads(data)]
    while pending:
        node = pending.pop()
        for key in range(len(node)) if isinstance(node, list) else node:
            places.append((node, key))
            pending += [node[key]] * isinstance(node[key], (list, dict))
    (node, key), (other, its_key) = draws.choices(places, k=2)
    node[key] = copy.deepcopy(draws.choice([*VALUES, other[its_key]]))
    if draws.random() < 0.2:
        del node[key]
    return json.dumps(tree).encode()


@pytest.mark.parametrize("form", SEEDS)
def test_mutations(tmp_path, form):
    (names, keys, files), draws = SEEDS[form], random.Random(form)
    alone = {key: value for key, value in keys.items() if key != "unit"}
    outcomes = set()
    for _ in range(ROUNDS):
        name = draws.choice(list(files))
        data = files[name].encode() if isinstance(files[name], str) else files[name]
        by_value = data.startswith(b"{") and draws.random() < 0.7
        damaged = (with_another_value if by_value else with_other_bytes)(data, draws)
        path = write_files(tmp_path, {**files, name: damaged})
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", UserWarning)
            with suppress(InvalidArgumentError):
                Camera.from_file(path, entry=draws.choice((None, *names)), **alone)
            try:
                rig = Camera.rig_from_file(path, **keys)
            except InvalidArgumentError as error:
                assert str(path) in str(error)
                outcomes.add("refused")
            else:
                assert all(Camera(**camera.to_dict()) == camera for camera in rig.values())
                outcomes.add("read")
    assert outcomes == {"read", "refused"}
