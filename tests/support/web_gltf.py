"""glTF documents with the extensions of the web, and the files that their own encoders made."""

from support import ROOT
from support.model_files import BLUE, GREEN, RED
from support.stage import Card, y_up

FOLDER = ROOT / "tests" / "fixtures" / "compressed"
DOWN = [-(0.5**0.5), 0, 0, 0.5**0.5]  # Turns a light's -Z to glTF's -Y.
LAMP = {"type": "point", "intensity": 2, "color": [1, 0.5, 0.25]}


def with_variants():
    """A red card, which the variant `green` or `blue` paints and `unmapped` leaves alone."""
    card, name = Card(), "KHR_materials_variants"
    card["materials"] = [
        {"pbrMetallicRoughness": card.pbr | {"baseColorTexture": card.texture(colour)}}
        for colour in (RED, GREEN, BLUE)
    ]
    variants = [{"name": each} for each in ("blue", "unmapped", "green")]
    card.update(extensionsUsed=[name], extensions={name: {"variants": variants}})
    mappings = [{"material": 1, "variants": [2]}, {"material": 2, "variants": [0]}]
    card.primitive["extensions"] = {name: {"mappings": mappings}}
    return card


def with_lights(light=LAMP, count=1):
    """A white card, and on the nodes after its own, lights at (0.5, 0, 1) that point down."""
    card, name = Card(), "KHR_lights_punctual"
    card.update(extensionsUsed=[name], extensions={name: {"lights": [light]}})
    node = {"translation": y_up((0.5, 0, 1)).tolist(), "rotation": DOWN}
    card["nodes"] += [node | {"extensions": {name: {"light": 0}}}] * count
    card["nodes"][0]["children"] = list(range(1, count + 1))
    return card
