"""A terrain's heights and layer map, from arrays, lists and files."""

from __future__ import annotations

from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from .._errors import InvalidArgumentError, LimitExceededError
from .._text import unreadable
from .arrays import mismatch, numbers

_MOST_SIDE = 16385
_PNG, _NPY = b"\x89PNG", b"\x93NUM"
_MILLIMETRES = (0, 65.535)
_PNG_MODES = {"heights": (16, ("I;16", "I")), "layer_map": (8, ("L", "P"))}


def heights_array(given: object, height_range: object) -> NDArray[np.float32]:
    array, from_png = _grid("heights", given)
    if from_png:
        wanted = "height_range must be two numbers"
        ends = numbers(
            _MILLIMETRES if height_range is None else height_range, "height_range", wanted
        )
        if ends.shape != (2,):
            raise mismatch(wanted, ends)
        array = np.linspace(ends[0], ends[1], 1 << 16, dtype="<f4")[array]
    elif height_range is not None:
        raise InvalidArgumentError("height_range is for heights from a PNG file")
    with np.errstate(over="ignore"):  # The server says which is too large.
        return np.ascontiguousarray(array, "<f4")


def layer_array(given: object) -> NDArray[np.uint8]:
    array = _grid("layer_map", given)[0]
    with np.errstate(invalid="ignore"):
        layers = np.ascontiguousarray(array, np.uint8)
    if (layers != array).any():
        raise InvalidArgumentError("layer_map must hold the numbers of layers, from 0")
    return layers


def _grid(key: str, given: object) -> tuple[NDArray[Any], bool]:
    """Its rows by rising y, and whether they came from a PNG."""
    from_png = False
    if isinstance(given, Path):
        given, from_png = _read(key, given)
    if getattr(given, "dtype", None) == np.bool_:
        given = np.asarray(given, np.uint8)
    wanted = f"{key} must be a file's path or rows of numbers, at least 2x2"
    array = numbers(given, key, wanted)
    if array.ndim != 2 or min(array.shape) < 2:
        raise mismatch(wanted, array)
    _check_size(key, array.shape)
    return array, from_png


def _check_size(key: str, shape: tuple[int, ...]) -> None:
    if max(shape) > _MOST_SIDE:
        raise LimitExceededError(
            f"{key} has {max(shape)} samples along a side; the limit is {_MOST_SIDE}"
        )


def _read(key: str, path: Path) -> tuple[NDArray[Any], bool]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise unreadable(path, error).within(key) from None
    with file:
        kind = file.read(4)
        if kind not in (_PNG, _NPY):
            raise InvalidArgumentError(f"{key} {path} is neither a PNG nor a .npy file")
        try:
            if kind == _PNG:
                return _read_png(key, path, file), True
            # Mapped, so that a header which claims more than the file has takes no memory.
            return np.load(path, mmap_mode="r"), False
        except InvalidArgumentError:
            raise
        except (OSError, ValueError, SyntaxError, EOFError) as error:
            raise InvalidArgumentError(f"{key} {path} is damaged: {error}") from None


def _read_png(key: str, path: Path, file: IO[bytes]) -> NDArray[Any]:
    from PIL.PngImagePlugin import PngImageFile

    file.seek(0)
    image = PngImageFile(file)
    bits, modes = _PNG_MODES[key]
    if image.mode not in modes:
        raise InvalidArgumentError(
            f"{key} {path} must be a PNG with one {bits}-bit channel, not of mode {image.mode}"
        )
    _check_size(key, image.size)
    return np.asarray(image)[::-1]
