"""The scale, the pose and the material that an SDF file gives to its one mesh."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from ...._assets.territory import IMAGES, Territory, walk
from ...._errors import InvalidArgumentError
from ...._json import Json
from ...._text import read_text
from .sdf_pose import Rows, read_numbers

# What else an Ogre material may say that changes which colour is where.
_UNAPPLIED = re.compile(
    r"scene_blend|scale|scroll|rotate|transform|env_map|\w+_anim|\w+_texture|\w+_program_ref"
)


class Appearance(NamedTuple):
    """`sources` are the files that it was read from. There are none without an SDF file."""

    scale: tuple[float, ...] = (1, 1, 1)
    color: tuple[float, ...] | None = None
    texture: Path | None = None
    sources: tuple[Path, ...] = ()
    pose: Rows | None = None

    @property
    def is_scaled(self) -> bool:
        return self.scale != (1, 1, 1)

    def material(self) -> Json:
        """As keys of `spawn`."""
        keys = {"color": self.color, "texture": self.texture}
        return {key: value for key, value in keys.items() if value}


def read_appearance(
    sdf: Path, visual: Mapping[str, list[str]], places: Callable[[str], Iterable[Path]]
) -> Appearance:
    """`visual` has the texts of the visual's elements, as "parent/tag"."""

    def words(key: str) -> list[str]:
        return " ".join(visual.get(key, ())).split()

    if words("submesh/name"):
        raise InvalidArgumentError("it draws only a <submesh>")
    scale = read_numbers("scale", words("mesh/scale") or ["1"] * 3, 3)
    if not all(scale):
        raise InvalidArgumentError("its scale has a 0")
    script: dict[str, list[str]] = {}
    sources, folders = [sdf], [p for uri in visual.get("script/uri", ()) for p in places(uri)]
    maps = [*visual.get("metal/albedo_map", ()), *visual.get("specular/albedo_map", ())]
    candidates: list[Path | None] = [place for name in maps for place in places(name)]
    # Files that are written for both generations of Gazebo say the same in a script.
    if (name := " ".join(words("script/name"))) not in ("", "__default__") and not maps:
        if found := _find_script(name, folders):
            sources.append(found[0])
            script = found[1]
        elif not words("material/diffuse"):
            raise InvalidArgumentError(f"no script in its folders defines the material '{name}'")
        maps = script.get("texture", [])[:1]
        candidates = [walk(folder, name.split("/")) for name in maps for folder in folders]
    territory = Territory(sdf)
    texture = next((file for file in candidates if file and territory.holds(file, IMAGES)), None)
    if maps and not texture:
        raise InvalidArgumentError(f"its texture '{maps[0]}' is not in its folders")
    if texture and "alpha_rejection" not in script and _has_holes(texture):
        raise InvalidArgumentError(f"the alpha of its texture '{maps[0]}' would cut holes into it")
    diffuse = words("material/diffuse") or script.get("diffuse")
    if not diffuse and not texture:
        diffuse = words("material/ambient") or script.get("ambient")
    rgba = read_numbers("diffuse colour", [*diffuse, "1"][:4], 4) if diffuse else (1, 1, 1, 1)
    if rgba[3] < 1 or any(read_numbers("transparency", words("visual/transparency") or ["0"], 1)):
        raise InvalidArgumentError("it is transparent")
    color = tuple(min(max(part, 0), 1) for part in rgba[:3]) if diffuse or script else None
    return Appearance(scale, color, texture, (*sources, *filter(None, [texture])))


def _find_script(name: str, places: list[Path]) -> tuple[Path, dict[str, list[str]]] | None:
    """The file that defines an Ogre material, and the words after each keyword of that."""
    for file in (f for place in places for f in (place, *sorted(place.glob("*.material")))):
        if file.suffix != ".material" or not file.is_file():
            continue
        text = re.sub(r'(?s)//[^\n]*|/\*.*?\*/|"', "", read_text(file, errors="surrogateescape"))
        for block in re.split(r"(?m)^[ \t]*material[ \t]+", text)[1:]:
            head, _, body = block.partition("{")
            if head.partition(":")[0].strip() == name:
                lines = [line.split() for line in re.split(r"[\n{}]", body) if line.strip()]
                keywords = [line[0] for line in lines]
                odd = [*filter(_UNAPPLIED.fullmatch, keywords), *["a parent"] * (":" in head)]
                odd += ["several textures"] * (keywords.count("texture") > 1)
                if odd:
                    raise InvalidArgumentError(f"the material '{name}' in {file} has {odd[0]}")
                return file, {line[0]: line[1:] for line in lines}
    return None


def _has_holes(texture: Path) -> bool:
    try:
        with Image.open(texture) as image:
            return image.has_transparency_data and any(
                image.convert("RGBA").getchannel("A").histogram()[:128]
            )
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise InvalidArgumentError(f"its texture {texture} is damaged") from None
