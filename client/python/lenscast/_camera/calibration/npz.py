"""The small arrays of a NumPy archive, as lists. Nothing is ever unpickled."""

from __future__ import annotations

import io
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ..._errors import InvalidArgumentError
from ..._json import Json
from .values import Unread

_LARGEST_ARRAY = 4096  # Bytes. Corners and rectifying maps are larger.
_MOST_ARRAYS = 4096


def arrays(path: Path) -> Json:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            if len(names) > _MOST_ARRAYS:
                raise ValueError(f"it has over {_MOST_ARRAYS} arrays")
            return {name.removesuffix(".npy"): _array(archive, name) for name in names}
    except Exception as error:  # zipfile, its codecs and NumPy raise a dozen kinds.
        raise InvalidArgumentError(f"this archive cannot be read: {error}") from None


def _array(archive: zipfile.ZipFile, name: str) -> Any:
    with archive.open(name) as member:
        data = member.read(_LARGEST_ARRAY + 1)
    if b"'|O'" in data.partition(b"\n")[0]:
        return Unread("holds pickled objects, which are never loaded; save plain arrays")
    if len(data) > _LARGEST_ARRAY:
        return Unread("has too many numbers")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That Python 2 wrote it.
        array = np.load(io.BytesIO(data), allow_pickle=False)
    if array.dtype.kind not in "biufU" or not array.itemsize:
        return Unread("holds neither numbers nor text")
    return array.squeeze().tolist() if array.size else []
