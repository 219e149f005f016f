"""The colour generator, against UnrealCV's published values."""

import zlib

import numpy as np
import pytest

from lenscast import palette_color
from support import raises


@pytest.mark.once
def test_the_first_32768_colours_are_unrealcvs():
    assert [palette_color(i) for i in (0, 1, 9, 27, 100, 1000, 10000, 32767)] == [
        (0, 0, 0),
        (0, 0, 255),
        (0, 255, 127),
        (0, 0, 63),
        (191, 0, 0),
        (0, 0, 47),
        (175, 71, 191),
        (231, 231, 231),
    ]
    assert zlib.crc32(b"".join(bytes(palette_color(i)) for i in range(32768))) == 0x78B08FC8


@pytest.mark.once
def test_no_colour_repeats():
    # Round m ends with the grey of level m. Its colours have that level, and no later one.
    levels = [palette_color((m + 1) ** 3 - 1)[0] for m in range(256)]
    assert sorted(levels) == list(range(256))
    for m in (1, 31, 32, 64, 127, 255):
        colours = {palette_color(index) for index in range(m**3, (m + 1) ** 3)}
        assert len(colours) == (m + 1) ** 3 - m**3
        assert all(levels[m] in colour for colour in colours)
        assert set().union(*colours) == set(levels[: m + 1])


@pytest.mark.once
@pytest.mark.parametrize("index", [-1, 1 << 24])
def test_an_index_beyond_the_palette_is_an_error(index):
    with raises("invalid_argument", "16777215"):
        palette_color(np.int64(index))


def test_the_server_gives_each_id_its_palette_colour(world):
    world.load({"objects": [{"name": str(i), "shape": "box"} for i in range(1, 40_001)]})
    assert world.annotation_colors() == {str(i): palette_color(i) for i in range(1, 40_001)}
