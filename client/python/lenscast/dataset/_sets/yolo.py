"""Ultralytics YOLO. Boxes and polygons cannot share a set, so each has its own `name`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Union

import numpy as np
import yaml

from ..._errors import InvalidArgumentError
from ..._frame.truth import ObjectTruth, Reflection
from .image import Image, Summary, is_labelled, stem_of
from .manifest import Manifest, Plan
from .store import File, Store
from .truths import reflections_in

Region = Union[ObjectTruth, Reflection]
_SMALLEST_SIDE = 10


def image_files(name: str, plan: Plan, image: Image) -> Iterator[File]:
    record = image.record
    width, height = record["camera"]["width"], record["camera"]["height"]
    if min(width, height) < _SMALLEST_SIDE:
        raise InvalidArgumentError(f"YOLO ignores images with a side under {_SMALLEST_SIDE} pixels")
    shape = _polygon if name == "yolo-seg" else _box
    kept = [pair for pair in zip(record["objects"], image.truths) if is_labelled(plan, pair[0])]

    def rows(regions: Iterable[Region]) -> bytes:
        places = ((plan.classes.index(str(seen.label)), seen) for seen in regions)
        return "".join(f"{n} {shape(seen, width, height)}\n" for n, seen in places).encode()

    place = f"{record['split']}/{stem_of(record)}"
    yield f"{name}/images/{place}.{plan.image_format}", image.rgb
    yield f"{name}/labels/{place}.txt", rows(truth for _, truth in kept)
    if "mirrors" in record:
        reflected = (seen for one in image.frame.objects.values() for seen in reflections_in(one))
        yield f"{name}/reflections/{place}.txt", rows(reflected)
    if record["flow"]:
        yield f"{name}/tracks/{place}.txt", "".join(f"{e['track_id']}\n" for e, _ in kept).encode()
        yield from image.flow_files(f"{name}/flow/{place}")


def summaries(name: str, store: Store, manifest: Manifest) -> Iterator[Summary]:
    # The loader insists on the keys train and val. A score on the training images would mislead.
    folders = {split: f" images/{split}" for split in manifest.splits}
    folders = {"train": "", "val": folders.get("test", ""), **folders}
    lines = [f"{key}:{folder}\n" for key, folder in folders.items()]
    lines += [f"nc: {len(store.plan.classes)}\n", "names:\n"]
    for place, label in enumerate(store.plan.classes):
        # Quoted and escaped, or `007`, `no` and what the loader takes for junk would not survive.
        lines.append(f"  {place}: " + yaml.safe_dump(label, default_style='"', width=1 << 30))
    yield f"{name}/data.yaml", ["".join(lines).encode()]


def _box(truth: Region, width: int, height: int) -> str:
    x, y, w, h = truth.box
    shares = ((x + w / 2) / width, (y + h / 2) / height, w / width, h / height)
    return " ".join(f"{share:.6g}" for share in shares)


def _polygon(truth: Region, width: int, height: int) -> str:
    across, down = _shares(width), _shares(height)
    return " ".join([f"{across[x]} {down[y]}" for x, y in np.asarray(truth.polygon).tolist()])


@lru_cache(maxsize=8)
def _shares(side: int) -> list[str]:
    # Rounded up, because the loader multiplies by the side and then truncates.
    return [f"{-(-corner * 10**6 // side) / 10**6:.6g}" for corner in range(side + 1)]
