"""A folder that holds one frame, beside whatever else its user keeps there."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from .._errors import InvalidArgumentError

FORMAT = 1
RECORD = "frame.json"

# The record lies here while the files change, so a save that is cut short can be done again.
_UNFINISHED = ".lenscast-unfinished.json"
_FRAMES_FILE = re.compile(r"[a-z_]+\.(png|npy|flo|ply)")


def in_the_way(path: Path) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"{path} would be overwritten, and is not known as Lenscast's own; move it, or write "
        "somewhere else"
    )


def own_files(folder: Path) -> set[str]:
    """The names of the files of the frame that is there."""
    names: set[str] = set()
    for name in (RECORD, _UNFINISHED):
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            record = json.loads((folder / name).read_bytes()) if (folder / name).is_file() else {}
            if record["format"] == FORMAT and {"revision", "camera"} <= record.keys():
                passes = record["passes"].values()
                listed = [saved.get(key, "") for saved in passes for key in ("file", "png")]
                names.update(
                    [name, *filter(_FRAMES_FILE.fullmatch, listed + record.get("extras", []))]
                )
    return names


def check_room(folder: Path, names: Iterable[str], own: Collection[str]) -> None:
    if os.path.lexists(folder) and not folder.is_dir():
        raise in_the_way(folder)
    for name in names:
        if (name not in own and os.path.lexists(folder / name)) or (folder / name).is_dir():
            raise in_the_way(folder / name)


def remove_frame(folder: Path, own: Collection[str]) -> None:
    if RECORD in own:
        (folder / RECORD).replace(folder / _UNFINISHED)
    for name in set(own) - {_UNFINISHED}:
        (folder / name).unlink(missing_ok=True)
    (folder / _UNFINISHED).unlink(missing_ok=True)


def write_frame(folder: Path, files: Mapping[str, bytes], own: set[str] | None = None) -> None:
    """Replaces the files that are `own`. The record comes last, so a folder with one is whole."""
    own = own_files(folder) if own is None else own
    check_room(folder, files, own)
    folder.mkdir(parents=True, exist_ok=True)
    remove_frame(folder, own)
    (folder / _UNFINISHED).write_bytes(files[RECORD])
    for name in files.keys() - {RECORD}:
        (folder / name).write_bytes(files[name])
    (folder / _UNFINISHED).replace(folder / RECORD)
