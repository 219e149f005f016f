"""A recipe's first images on one sheet."""

from __future__ import annotations

import io
import math
import os
import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image, PngImagePlugin

from ..._errors import InvalidArgumentError
from .._recipes import Model, Sampler
from .generate import MOST_SEED, RecipeLike, as_recipe, whole
from .overlay import draw_labels
from .places import Places, Server
from .truths import TRUTH, describe, describe_mirrors, truths_in

MOST_PANELS = 200
_GAP = 4
_MARK = "Lenscast preview"
_FEW_MODELS = 100  # Of more, only those that are shown are read.


def preview(
    recipe: RecipeLike = None,
    *,
    count: int = 9,
    seed: int = 0,
    servers: Iterable[Server] = (),
    device: str | int | None = None,
    **overrides: Any,
) -> Image.Image:
    """The images that `generate` would begin with, and the label of every object that is seen."""
    count, seed = whole("count", count, 1, MOST_PANELS), whole("seed", seed, 0, MOST_SEED)
    loaded, panels = as_recipe(recipe, overrides), []
    with Places(servers, device=device).openers[0]() as client:
        sampler, shown = Sampler(loaded, seed, client), dict[Model, None]()
        for sample in sampler.samples(range(count), ["rgb"], encoding={"rgb": "png"}, **TRUTH):
            shown.update(dict.fromkeys(one.model for one in sample.instances.values()))
            objects = [describe(sample, truth) for truth in truths_in(sample) if truth.pixels]
            picture = sample.frame.encoded(sample.rgb_pass)
            panels.append(draw_labels(picture, objects, describe_mirrors(sample), loaded.classes))
        for hint in sampler.hints_on(loaded.models if len(loaded.models) <= _FEW_MODELS else shown):
            warnings.warn(hint, stacklevel=2)
    columns = math.ceil(math.sqrt(count))
    across, down = (side + _GAP for side in panels[0].size)
    sheet = Image.new("RGB", (columns * across - _GAP, math.ceil(count / columns) * down - _GAP))
    for place, panel in enumerate(panels):
        sheet.paste(panel, (place % columns * across, place // columns * down))
    return sheet


def write_preview(
    file: Path, *, count: int, seed: int, servers: Iterable[Server], device: Any, **overrides: Any
) -> None:
    """Replaces no file but an earlier preview, which it knows by a comment."""
    recipe = as_recipe(overrides.pop("recipe"), overrides)
    if os.path.lexists(file):
        if not _is_preview(file):
            raise InvalidArgumentError(
                f"{file} is not marked as a preview; move it, or give another --out"
            )
        if any(map(file.samefile, (*recipe.own_pictures(), *(one.path for one in recipe.models)))):
            raise InvalidArgumentError(f"{file} is one of the recipe's files; give another --out")
    sheet = preview(recipe, count=count, seed=seed, servers=servers, device=device)
    text, encoded = PngImagePlugin.PngInfo(), io.BytesIO()
    text.add_text("comment", _MARK)
    kind = Image.registered_extensions()[file.suffix.lower()]
    sheet.save(encoded, kind, compress_level=3, pnginfo=text, quality=90, comment=_MARK)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(encoded.getvalue())


def _is_preview(file: Path) -> bool:
    with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(file) as image:
        return image.info.get("comment") in (_MARK, _MARK.encode())
    return False
