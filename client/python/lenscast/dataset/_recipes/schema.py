"""The keys of a recipe, with their checks, defaults and meanings.

schemas/make.py makes the recipe's JSON Schema and the tables of docs/recipes.md from them.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from ... import _json_schema as js
from ..._assets.options import FINEST_TOLERANCE, Options
from ..._assets.resolver import PROPS
from ..._errors import InvalidArgumentError
from ..._json import Json, KeyPath, spell
from ..._world.captures import PRESETS
from .checks import (
    Key,
    as_list,
    by_name,
    choice,
    expected,
    fault,
    keys_or,
    list_of,
    mixture,
    number,
    one_or_more,
    section,
    span,
    switched,
    taking,
    text,
)
from .class_names import class_list
from .server_keys import DEPTH_DEVICES, check_quality, keypoints

FORMAT = 2
GROUNDED = ("resting", "crowded", "stacked", "leaning", "held")
SPLITS = ("train", "val", "test")
MOST_OBJECTS = 500
MOST_VIEWS = 1000

_COORDINATE = number(-1e9, 1e9)
_UNIT, _UP_AXIS = choice("mm", "cm", "m"), choice("y", "z")
_SHARE, _PATHS, _SIDE = number(0, 1), one_or_more(text), number(1, 16384, int)
_LENGTH, _SHARES = number(1e-3, 1e6), span(0, 1)


@taking(js.array(js.either(_COORDINATE.schema, js.array(_COORDINATE.schema, 1)), 1, 16))
def _rigid(value: Any, path: KeyPath) -> list[float]:
    rows = as_list(value) or []
    flat = [cell for row in rows for cell in as_list(row) or [row]]
    matrix: list[float] = list_of(_COORDINATE, 16)(flat, path)
    if math.dist(matrix[12:], (0, 0, 0, 1)) > 1e-3:
        raise expected(path, "a 4x4 in rows, of which the last is 0, 0, 0, 1", value)
    return matrix


_VECTOR = list_of(_COORDINATE, 3)
_TURNING = section(
    axis=Key(_VECTOR, (0, 0, 1), doc="The direction of the axis."),
    offset=Key(_VECTOR, (0, 0, 0), doc="A point on the axis."),
)
_SYMMETRIES = section(
    symmetries_discrete=Key(
        list_of(_rigid), doc="Discrete symmetries, as row-major 4x4 transforms."
    ),
    symmetries_continuous=Key(list_of(_TURNING), doc="The axes of continuous rotational symmetry."),
)


def symmetries(value: Any, path: KeyPath) -> Json:
    """The two keys of BOP's models_info.json, without those that are empty."""
    return {key: listed for key, listed in _SYMMETRIES(value, path).items() if listed}


@taking({"type": "object", "additionalProperties": {"type": ["string", "number", "boolean"]}})
def _xacro_args(value: Any, path: KeyPath) -> Json:
    try:
        return dict(Options.of({"xacro_args": value}).xacro_args)
    except InvalidArgumentError:
        raise expected(path, "names with text, numbers or booleans", value) from None


_MODEL = section(
    path=Key(text, doc="A file, a folder or a glob pattern."),
    label=Key(text, doc="The name of the model's class.", fallback="its folder's or file's name"),
    bop_id=Key(number(0, 999_999, int), doc="The model's object id in BOP."),
    unit=Key(_UNIT, doc="The unit of the model file. It overrides any that the file declares."),
    up_axis=Key(
        _UP_AXIS, doc="The up axis of the model file. It overrides any that the file declares."
    ),
    mesh_up_axis=Key(
        _UP_AXIS, doc="The [up axis of a URDF's mesh files](robots.md#which-way-up-meshes-are)."
    ),
    package_paths=Key(_PATHS, doc="Folders in which to look for the packages of a URDF."),
    xacro_args=Key(_xacro_args, doc="The arguments of a xacro file."),
    tolerance=Key(
        number(FINEST_TOLERANCE, 1e6),
        doc="The maximum tessellation error of a STEP or IGES file, in metres.",
        fallback="0.0001",
    ),
    variant=Key(text, doc="The [material variant](gltf.md#material-variants) of a glTF model."),
    symmetries=Key(
        _SYMMETRIES._replace(read=symmetries),
        doc="The model's symmetries, as in BOP's `models_info.json`, in millimetres.",
    ),
    keypoints=Key(
        keypoints, doc="Named [keypoints](scenes.md#keypoints) in the object's frame, in metres."
    ),
)


@taking(js.either(text.schema, {**_MODEL.schema, "required": ["path"]}), _MODEL.keys)
def _model(value: Any, path: KeyPath) -> Json:
    entry: Json = _MODEL(value if isinstance(value, Mapping) else {"path": text(value, path)}, path)
    if entry["path"] is None:
        raise fault(path, f"'{spell(path)}' needs a 'path'")
    return entry


_WEIGHT = number(0, 1e9)
_WEIGHTS = section(**{name: Key(_WEIGHT, 0, "The relative size of this split.") for name in SPLITS})
_LISTED_WEIGHT = js.either(_WEIGHT.schema, js.TEXT, {"type": "null"})


@taking(js.either(js.array(_LISTED_WEIGHT, 1, len(SPLITS)), js.TEXT, _WEIGHTS.schema))
def _split(value: Any, path: KeyPath) -> Json:
    shares = value.split(",") if isinstance(value, str) else as_list(value)
    try:
        if shares is not None and 1 <= len(shares) <= len(SPLITS):
            value = {n: float(s) if isinstance(s, str) else s for n, s in zip(SPLITS, shares)}
    except ValueError:
        pass
    if not isinstance(value, Mapping):
        raise expected(path, "the shares of train, val and test, such as [80, 10, 10]", value)
    weights = _WEIGHTS(value, path)
    total = sum(weights.values())
    if not total:
        raise expected(path, "shares of which one is above 0", value)
    # In per cent, so that 8,1,1 and 0.8,0.1,0.1 are one recipe.
    return {n: w and max(round(100 * w / total, 2), 0.01) for n, w in weights.items()}


_LAYER = section(
    name=Key(text, doc="The name by which scatters refer to the layer."),
    textures=Key(
        _PATHS, doc="Texture images. One is chosen for each arrangement.", fallback="built-in soil"
    ),
    texture_size=Key(span(1e-3, 1e6), 2, doc="The width of one tile of the texture, in metres."),
    rows=Key(
        list_of(_LENGTH, 2),
        doc="`[spacing, width]` in metres. The layer covers only strips along y, which line up "
        "with the rows of a scatter whose `grid` has that spacing.",
    ),
    share=Key(
        span(0, 1), 1, doc="The fraction of the ground that the layer covers, in random patches."
    ),
    patch_size=Key(_LENGTH, 8, doc="The approximate width of those patches, in metres."),
)
_SCATTER = section(
    **{
        "class": Key(
            text,
            doc="The class to scatter. One of its models is chosen for each arrangement. Without "
            "a class, one of `distractors.models` is scattered, at its original size.",
        )
    },
    density=Key(
        span(1e-9, 1e4),
        doc="The number of [candidate positions](outdoors.md#scatter) per square metre.",
    ),
    spacing=Key(
        number(0, 1e6), doc="With `density`, the minimum distance between instances, in metres."
    ),
    grid=Key(
        list_of(_LENGTH, 2),
        doc="Places instances on a grid with these spacings along x and y, in metres. Give either "
        "this or `density`.",
    ),
    jitter=Key(
        _SHARE, doc="With `grid`, the random offset of each instance, as a fraction of the spacing."
    ),
    region=Key(
        list_of(_COORDINATE, 4),
        doc="The rectangle to fill, as (x0, y0, x1, y1) in world coordinates.",
    ),
    slope_deg=Key(span(0, 90), doc="The range of ground slopes on which instances are placed."),
    height=Key(
        span(-1e9, 1e9), doc="The range of ground heights at which instances are placed, in metres."
    ),
    layers=Key(
        list_of(text), doc="The names of the layers on which instances are placed.", fallback="all"
    ),
    radius=Key(
        _LENGTH,
        doc="Instances exist only within this many metres of the camera. This keeps small, "
        "distant objects from becoming thousands of tiny labels.",
    ),
    scale=Key(span(1e-3, 1e3), 1, doc="The scale factor of each instance. BOP requires 1."),
)
_VIEWPOINT = section(
    height=Key(span(1e-3, 1e5), 1.6, doc="The camera's height above the ground, in metres."),
    elevation_deg=Key(span(-90, 90), (0, 20), doc="The angle at which the camera looks down."),
    azimuth_deg=Key(
        span(-360, 360),
        doc="The direction from which the camera looks, as an angle about the vertical.",
        fallback="`camera.azimuth_deg`",
    ),
)
_TERRAIN = section(
    size=Key(
        _LENGTH, 100, doc="The side of the square terrain, in metres. It is centred on the origin."
    ),
    samples=Key(number(2, 4097, int), 257, doc="The number of height samples along each side."),
    height=Key(span(0, 1e5), (2, 6), doc="The height of the hills from valley to peak, in metres."),
    scale=Key(span(1e-3, 1e6), (40, 80), doc="The typical distance between hills, in metres."),
    layers=Key(
        list_of(_LAYER),
        [{"name": "ground"}],
        doc="Up to 16 ground materials. Each is painted over the earlier ones.",
        fallback="one layer of soil",
    ),
    scatters=Key(
        list_of(_SCATTER),
        [],
        doc="The rules that place models on the terrain. At least one must have a `class`.",
    ),
    viewpoints=Key(
        list_of(_VIEWPOINT),
        [{}, {"height": (10, 25), "elevation_deg": (50, 90)}],
        doc="The kinds of camera position. The images of each split cycle through them.",
        fallback="one on the ground and one in the air",
    ),
    roam=Key(
        _SHARE,
        0.4,
        doc="Cameras are placed in a central square whose side is this fraction of `size`, and "
        "never inside an instance.",
    ),
)

_MATERIAL = {
    "recolor_share": Key(
        _SHARE,
        doc="The fraction of objects that get a random colour.",
        fallback="1 for models without colours, otherwise 0",
    ),
    "texture_share": Key(
        _SHARE,
        0,
        doc="The fraction of objects that get a random texture from `ground.textures`. It applies "
        "only to models with texture coordinates.",
    ),
    "metal_share": Key(_SHARE, 0, doc="The fraction of objects that become bare metal."),
    "roughness": Key(
        span(0, 1),
        doc="The roughness of the objects, from 0 (glossy) to 1 (matt).",
        fallback="the model's",
    ),
}
_FLAWS = section(
    brightness=Key(
        span(0, 1),
        (0.3, 0.58),
        doc="The mean sRGB value that auto-exposure aims for. 0 turns it off.",
    ),
    color_cast=Key(span(0, 4), (0, 0.25), doc="The white-balance error, in stops."),
    defocus=Key(span(0, 20), (0.3, 1.1), doc="The standard deviation of the lens blur, in pixels."),
    saturation=Key(
        span(0, 4), (0.75, 1.2), doc="The colour saturation. 0 is greyscale, and 1 changes nothing."
    ),
    vignetting=Key(
        _SHARES,
        doc="The fraction of light that is lost in the corners.",
        fallback="[0, 0.35], or 0 with `noise`",
    ),
    shot=Key(
        _SHARES,
        doc="The standard deviation of shot noise at white, in linear light.",
        fallback="[0.002, 0.03], or 0 with `noise`",
    ),
    read=Key(
        _SHARES,
        doc="The standard deviation of read noise, in linear light.",
        fallback="[0, 0.004], or 0 with `noise`",
    ),
    contrast=Key(span(0.25, 4), (0.9, 1.45), doc="The slope of the tone curve at middle grey."),
    sharpening=Key(span(0, 8), (0, 1.5), doc="The strength of an unsharp mask."),
    jpeg_quality=Key(
        span(1, 100), (60, 100), doc="The quality of simulated JPEG compression. 100 turns it off."
    ),
)

read_keys = section(
    format=Key(
        number(1, FORMAT, int),
        FORMAT,
        doc="The version of the recipe format, which selects the defaults.",
    ),
    models=Key(
        one_or_more(_model),
        doc="The labelled models: files in any [supported format](models.md#formats), folders or "
        "glob patterns.",
        fallback="11 built-in models",
    ),
    classes=Key(
        class_list,
        doc="The names of the classes, in the order of their ids.",
        fallback="the models' classes, sorted by name",
    ),
    unit=Key(
        _UNIT,
        doc="The unit of every model that has no `unit` in its own entry.",
        fallback="[set by the file format](models.md#formats)",
    ),
    up_axis=Key(
        _UP_AXIS,
        doc="The up axis of every model that has no `up_axis` in its own entry.",
        fallback="set by the file format",
    ),
    objects=Key(
        section(
            count=Key(
                span(1, MOST_OBJECTS, int),
                (10, 16),
                doc="The number of labelled objects. Every class is equally likely.",
            ),
            repeats=Key(
                choice("last", "any"),
                "last",
                doc="With `last`, a class is repeated only after all the others have been used. "
                "With `any`, each object's class is chosen independently.",
            ),
            kinds=Key(
                span(1, MOST_OBJECTS, int),
                doc="The number of classes from which one arrangement's objects are chosen.",
                fallback="all",
            ),
            scale=Key(span(1e-3, 1e3), 1, doc="The scale factor of each object. BOP requires 1."),
        ),
        {},
        doc="The labelled objects of an arrangement.",
    ),
    distractors=Key(
        section(
            count=Key(
                span(0, MOST_OBJECTS, int),
                (8, 13),
                doc="The number of distractors, which are unlabelled objects.",
            ),
            size=Key(
                span(0.01, 100),
                (0.45, 1.1),
                doc="The diameter of each distractor, relative to the median diameter of the "
                "labelled objects.",
            ),
            models=Key(
                _PATHS,
                doc="Your own distractor models. They are resized, so their unit does not matter.",
                fallback="abstract shapes",
            ),
            prop_share=Key(
                _SHARE,
                doc="The fraction of distractors that are procedural [props](procedural.md). The "
                "rest come from `distractors.models`.",
                fallback="1, or 0 with `distractors.models`",
            ),
            props=Key(
                list_of(choice(*PROPS)),
                doc="The [kinds of props](procedural.md) to use, both as distractors and as "
                "clutter in rooms.",
                fallback="all that match no class name",
            ),
        ),
        {},
        doc="Unlabelled objects that are placed among the labelled ones.",
    ),
    empty_share=Key(
        _SHARE,
        0.05,
        doc="The fraction of arrangements that have distractors but no labelled objects. They are "
        "spread evenly through each split.",
    ),
    placement=Key(
        section(
            mode=Key(
                mixture(*GROUNDED, "flying", "pile", "bin"),
                {"resting": 3, "crowded": 3, "stacked": 2, "leaning": 1, "held": 1},
                fallback="resting 3, crowded 3, stacked 2, leaning 1, held 1",
                doc="The [placement mode](recipes.md#placement), or the weights of several modes.",
            ),
            density=Key(span(0.01, 1), (0.45, 0.7), doc="How densely the objects are packed."),
            upright_share=Key(
                _SHARE,
                doc="The fraction of resting objects that stand with their +Z axis up, if that "
                "pose is stable.",
                fallback="0.4",
            ),
            standing_share=Key(
                _SHARE,
                doc="The fraction of the remaining objects that stand on a narrow base, as a "
                "person would put them down. The rest lie as if dropped.",
                fallback="0.6",
            ),
            collision=Key(
                choice("concave", "convex"),
                doc="Whether objects in piles and bins collide using their concave shapes or "
                "their convex hulls, which is faster.",
                fallback="`concave`",
            ),
        ),
        {},
        doc="How objects are laid out.",
    ),
    materials=Key(
        section(
            **_MATERIAL,
            classes=Key(
                by_name(
                    section(**{name: key._replace(default=None) for name, key in _MATERIAL.items()})
                ),
                doc="Overrides for single classes: a map from a class name to any of the other "
                "keys of `materials`.",
            ),
        ),
        {},
        doc="Random changes to the materials of the labelled objects.",
    ),
    room=Key(
        switched(
            section(
                share=Key(_SHARE, 1, doc="The fraction of arrangements that are in a room."),
                support=Key(
                    mixture("table", "floor", "shelves", "bin"),
                    doc="What the objects stand on, or the weights of several choices.",
                    fallback="table 5, floor 2, shelves 2, bin 1",
                ),
                scenes=Key(
                    _PATHS,
                    doc="Model files of [your own "
                    "rooms](recipes.md#your-own-materials-and-scenes).",
                    fallback="procedural rooms",
                ),
            )
        ),
        doc="Puts the objects in a furnished room. `true` uses the default settings.",
        fallback="true, unless the only mode is `flying`, the camera may look upwards, or you set "
        "`backgrounds`, `lights.environments` or `ground.share`",
    ),
    ground=Key(
        section(
            share=Key(
                _SHARE,
                doc="The fraction of the arrangements without a room that have a ground plane.",
                fallback="1, or 0.5 with `backgrounds`, or 0 if the only mode is `flying`",
            ),
            size=Key(
                span(1, 100),
                (1.1, 3),
                doc="The side lengths of the ground or the table, relative to the width of the "
                "arrangement.",
            ),
            textures=Key(
                _PATHS,
                doc="Tileable images for the ground, floors, walls and tables. They are also used "
                "on bins and on the built-in abstract distractors.",
                fallback="procedural materials in a room, otherwise 28 built-in images",
            ),
            materials=Key(
                _PATHS,
                doc="Folders of [PBR materials](recipes.md#your-own-materials-and-scenes) for the "
                "ground, floors, walls and tables.",
            ),
        ),
        {},
        doc="The surface that the objects lie on.",
    ),
    backgrounds=Key(
        _PATHS,
        doc="Background photographs, which fill every pixel that shows no geometry.",
        fallback="24 built-in images",
    ),
    lights=Key(
        section(
            key=Key(
                span(0, 1000),
                (1.3, 3.6),
                doc="The intensity of the key (main) light at the objects, on the same scale as a "
                "[sun](rendering.md#lights).",
            ),
            ambient=Key(span(0, 1000), (0.2, 0.65), doc="The intensity of the environment map."),
            elevation_deg=Key(
                span(1, 90), (25, 80), doc="The angle of the key light above the horizon."
            ),
            warmth=Key(
                span(-1, 1),
                (-0.4, 0.6),
                doc="The colour of the key and fill lights, from blue at -1 to orange at 1.",
            ),
            softness=Key(
                span(1, 16),
                1,
                doc="The blur of the key light's shadows. Values above 1 take longer to render on "
                "the CPU.",
            ),
            sun_share=Key(
                _SHARE,
                0,
                doc="The fraction of arrangements whose key light is a sun instead of a "
                "spotlight. Mixing both doubles the number of shaders to compile.",
            ),
            fill_count=Key(
                span(0, 6, int),
                doc="The number of fill lights, which cast no shadows.",
                fallback="2, or 0 on a terrain",
            ),
            fill=Key(
                span(0, 1000),
                doc="The intensity of each fill light, on the same scale as `lights.key`.",
                fallback="[0, 1.2]",
            ),
            environments=Key(
                _PATHS,
                doc="Equirectangular environment maps that light the scene. Maps that you supply "
                "are also the background, except in clips or with `backgrounds`.",
                fallback="6 built-in indoor maps",
            ),
        ),
        {},
        doc="A key light, fill lights and an environment map.",
    ),
    camera=Key(
        section(
            width=Key(_SIDE, doc="The image width, in pixels.", fallback="640"),
            height=Key(_SIDE, doc="The image height, in pixels.", fallback="480"),
            fov_x_deg=Key(span(1, 160), doc="The horizontal field of view.", fallback="[45, 70]"),
            centre_shift=Key(
                number(0, 0.5),
                doc="The maximum offset of the principal point from the centre, as a fraction of "
                "the image size.",
                fallback="0.02",
            ),
            calibration=Key(
                keys_or(text),
                doc="A real camera's [calibration](calibration.md), as a path or as keys. It "
                "replaces `width`, `height`, `fov_x_deg` and `centre_shift`.",
            ),
            elevation_deg=Key(
                span(-90, 90),
                (15, 75),
                doc="The angle at which the camera looks down at the objects.",
            ),
            azimuth_deg=Key(
                span(-360, 360),
                (0, 360),
                doc="The direction from which the camera looks, as an angle about the vertical.",
            ),
            roll_deg=Key(
                span(-180, 180), (-20, 20), doc="The camera's rotation about its line of sight."
            ),
            framing=Key(
                span(0.05, 100),
                doc="The camera's distance, relative to the distance at which the objects just "
                "fit in the image. Values below 1 crop some objects.",
                fallback="[0.6, 0.95]",
            ),
            distance=Key(
                span(1e-6, 1e6),
                doc="The camera's distance in metres. Give either this or `framing`.",
            ),
        ),
        {},
        doc="The camera's intrinsics and viewpoint.",
    ),
    noise=Key(
        switched(
            section(
                shot=Key(
                    span(0, 1),
                    (0.002, 0.03),
                    doc="The standard deviation of shot noise at white, in linear light.",
                ),
                read=Key(
                    span(0, 1),
                    (0, 0.004),
                    doc="The standard deviation of read noise, in linear light.",
                ),
                vignetting=Key(
                    span(0, 1), (0, 0.35), doc="The fraction of light that is lost in the corners."
                ),
                baseline=Key(span(1e-6, 1e3), doc="The baseline of the depth sensor, in metres."),
                disparity_step=Key(
                    span(0, 100),
                    doc="The step to which disparity is quantised, in pixels. 0 turns it off.",
                ),
                min_depth=Key(span(0, 1e9), doc="Depths below this many metres become 0."),
                max_depth=Key(span(0, 1e9), doc="Depths above this many metres become 0."),
                grazing_deg=Key(
                    span(0, 90),
                    doc="Depth is missing where the angle between the ray and the surface normal "
                    "exceeds this.",
                ),
                edge_step=Key(span(0, 1), doc="The relative jump in depth that counts as an edge."),
                edge_dropout=Key(
                    span(0, 1), doc="The probability that depth is missing at an edge."
                ),
                range_noise=Key(
                    span(0, 1e3),
                    doc="The standard deviation of the noise in each depth reading, in metres.",
                ),
                sensor=Key(choice("simple", "stereo"), doc="The model of the depth sensor."),
                preset=Key(
                    choice(*DEPTH_DEVICES),
                    doc="Selects the stereo model with the parameters of a real device.",
                ),
                disparity_noise=Key(
                    span(0, 100), doc="The standard deviation of disparity noise, in pixels."
                ),
                fattening=Key(
                    span(0, 16),
                    doc="The number of pixels by which foreground objects grow in the depth image.",
                ),
                min_intensity=Key(
                    span(0, 1), doc="Depth is missing where the returned light is weaker than this."
                ),
            )
        ),
        doc="Adds [sensor noise](labels.md#sensor-noise) to colour and depth. `true` uses the "
        "default settings.",
        fallback="off",
    ),
    flaws=Key(
        switched(_FLAWS),
        doc="Adds [the imperfections of a real camera](rendering.md#a-cameras-flaws) to the "
        "colour image. `true` uses the default settings.",
        fallback="true, unless `quality` is `plain` or has `flaws` of its own",
    ),
    mirrors=Key(
        switched(
            section(
                count=Key(
                    span(0, 8, int),
                    (1, 2),
                    doc="The number of mirrors. There are fewer if they do not all fit.",
                ),
                width=Key(
                    span(0.01, 100),
                    (0.6, 1.1),
                    doc="The width of a mirror, relative to the width of the arrangement.",
                ),
                height=Key(
                    span(0.01, 100),
                    (0.4, 0.7),
                    doc="The height of a mirror, relative to the width of the arrangement.",
                ),
                azimuth_deg=Key(
                    span(-180, 180),
                    (-55, 55),
                    doc="The direction from the objects to a mirror. At 0, it is straight behind "
                    "them in the first view.",
                ),
                tilt_deg=Key(
                    span(-45, 45),
                    (0, 12),
                    doc="The angle by which a mirror leans towards the objects.",
                ),
                dirt=Key(
                    span(0, 1),
                    (0, 0.15),
                    doc="The amount of [dirt](surfaces.md#appearance) on the glass. It affects "
                    "only the colour image.",
                ),
                frame_share=Key(
                    _SHARE,
                    0.7,
                    doc="The fraction of mirrors that have a frame. Frames are not labelled.",
                ),
            )
        ),
        doc="Puts mirrors behind the objects. `true` uses the default settings.",
        fallback="off",
    ),
    terrain=Key(
        _TERRAIN, doc="Makes each arrangement an outdoor landscape with scattered objects."
    ),
    quality=Key(
        keys_or(choice(*PRESETS), check_quality),
        "fast",
        doc="A [quality preset or single effects](rendering.md#quality). `fast` uses a "
        "`shadow_size` of 512 for images of up to 640 pixels a side, except on a terrain.",
    ),
    views=Key(
        number(1, MOST_VIEWS, int),
        1,
        doc="The number of images of each arrangement, or of frames in each clip.",
    ),
    split=Key(_split, (80, 10, 10), doc="The relative sizes of the train, val and test splits."),
    clip=Key(
        switched(
            section(
                orbit_deg=Key(
                    span(-90, 90),
                    (-1.5, 1.5),
                    doc="The angle by which the camera orbits the objects per frame.",
                ),
                speed=Key(
                    span(0, 10),
                    doc="The distance that a flying object moves per frame, relative to the "
                    "median diameter of the objects.",
                    fallback="[0.01, 0.06]",
                ),
                spin_deg=Key(
                    span(0, 180),
                    doc="The angle by which a flying object rotates per frame.",
                    fallback="[0, 5]",
                ),
            )
        ),
        doc="Makes the views of each arrangement the frames of a video clip. `true` uses the "
        "default settings.",
        fallback="off",
    ),
)
