"""The keys of a scene file. The server's readers (server/daemon/schema) are the authority."""

from __future__ import annotations

from lenscast._json import Json
from lenscast._json_schema import (
    FLAG,
    TEXT,
    array,
    choice,
    closed,
    either,
    number,
    row,
    whole,
)

Keys = dict[str, tuple[Json, str]]  # For each key, its values and what it means.


def section(keys: Keys, *required: str) -> Json:
    described = {name: {"description": text, **values} for name, (values, text) in keys.items()}
    return closed(described, *required)


def by_name(item: Json) -> Json:
    return {"type": "object", "propertyNames": NAME, "additionalProperties": item}


def effect(keys: Keys) -> Json:
    return either(FLAG, section(keys))


FAR, MOST = 10**9, 2**31 - 1
NAME = {**TEXT, "maxLength": 255}
SHARE, COORDINATE, LENGTH = number(0, 1), number(-FAR, FAR), number(1e-6, FAR)
VECTOR, COLOR, NAMES = row(COORDINATE, 3), row(SHARE, 3), array(NAME, most=4096)
TIME, SEED = number(-(10**12), 10**12), whole(0, 2**32 - 1)
ROWS = array({"type": "array"})  # Arrays can be large, so their cells are left to the loader.
IMAGE = either(TEXT, ROWS)
TIERS = ("low", "medium", "high", "hero")

PLACING: Keys = {
    "position": (VECTOR, "x, y and z in metres. Z is up."),
    "quat_xyzw": (row(COORDINATE, 4), "The rotation as a quaternion, with w last."),
    "quat_wxyz": (row(COORDINATE, 4), "The rotation as a quaternion, with w first."),
    "rpy_deg": (VECTOR, "The rotation in degrees about fixed X, then Y, then Z."),
    "pose": (row(row(COORDINATE, 4), 4), "Instead of those: a local-to-world 4x4 without scale."),
}

LENSES = choice("pinhole", "fisheye", "orthographic", "equirectangular", "lidar")
OPTICS: Keys = {
    "width": (whole(1, 16384), "In pixels; 640."),
    "height": (whole(1, 16384), "In pixels; 480."),
    "lens": (LENSES, "The projection; pinhole."),
    "K": (row(VECTOR, 3), "The intrinsic matrix: [[fx, skew, cx], [0, fy, cy], [0, 0, 1]]."),
    "fov_x_deg": (number(0.001, 360), "Instead of K: the field of view across; 60 on a pinhole."),
    "fov_y_deg": (number(0.001, 360), "Instead of K: the field of view from top to bottom."),
    "view_width": (LENGTH, "Instead of K on an orthographic lens: metres across."),
    "distortion": (array(COORDINATE, most=12), "4, 5, 8 or 12 coefficients in OpenCV's order."),
    "max_angle_deg": (number(0.001, 180), "Rays further from the axis see nothing."),
    "baseline": (number(1e-9, FAR), "Metres to the other camera of a stereo pair."),
    "near": (number(1e-9, FAR), "Nearer surfaces are not seen; 0.01 m."),
    "far": (number(1e-9, 10 * FAR), "Further surfaces are not seen; 10000 m."),
    "axes": (choice("opencv", "opengl", "ros"), "How a pose is meant; opencv: y down, z forward."),
}
CAMERA = section(
    {
        **OPTICS,
        "elevations_deg": (array(number(-90, 90), 1, 512), "A lidar's beams, one for each row."),
        "eye": (VECTOR, "Where the camera is. It goes with target, instead of a pose."),
        "target": (VECTOR, "The point that the camera looks at."),
        "up": (VECTOR, "With eye and target: +Z, or +Y when looking straight up or down."),
        **PLACING,
        "parent": (NAME, "The object in whose frame the camera is placed, and which it follows."),
        "link": (NAME, "The link of the parent robot that carries the camera."),
    }
)

NEARBY: Keys = {
    "radius": (number(1e-6, 10**6), "How far it reaches, in metres."),
    "strength": (number(0, 100), "A factor; 1."),
}
FOG: Keys = {
    "density": (number(0, 10**6), "Per metre, at height; 0.05."),
    "height": (COORDINATE, "Where density holds; 0."),
    "falloff": (number(0, 10**6), "How fast it thins upwards, per metre; 0."),
    "color": (COLOR, "sRGB in 0..1."),
}
BLOOM: Keys = {
    "strength": (number(0, 100), "A factor; 0.3."),
    "threshold": (number(0, 10**4), "Linear light above this glows; 1."),
}
BLUR: Keys = {
    "shutter_s": (number(0, 3600), "How long the shutter is open; 0.02."),
    "samples": (whole(2, 64), "Pictures that are averaged; 8."),
    "camera_velocity": (VECTOR, "Metres a second, in world axes."),
    "camera_angular_velocity_deg": (VECTOR, "Degrees a second, in world axes."),
}
PRESET = choice("plain", "fast", "high", "best")
EFFECTS = section(
    {
        "preset": (PRESET, "The effects to start from."),
        "shadows": (FLAG, "Whether lights cast shadows."),
        "shadow_size": (whole(128, 4096), "Texels along a shadow map's side; 1024."),
        "dynamic_lights": (FLAG, "False leaves out the lights that are marked dynamic."),
        "antialias": (choice("none", "fxaa", "msaa"), "Smooths edges, in rgb only."),
        "exposure": (number(-20, 20), "In stops; 0."),
        "tone_mapping": (choice("none", "neutral", "reinhard", "aces"), "Compresses highlights."),
        "fog": (effect(FOG), "Haze that grows with distance."),
        "bloom": (effect(BLOOM), "A glow around bright things."),
        "ambient_occlusion": (effect(NEARBY), "Darkens corners."),
        "indirect_light": (effect(NEARBY), "One bounce of light."),
        "motion_blur": (effect(BLUR), "Blurs what moves, in rgb only."),
        "reflections": (whole(0, MOST), "Planar reflectors: 0 off, 1 if force_on, 2 always."),
        "reflection_percent": (number(1, 100), "The size of a reflector's picture; 100."),
        "surface_tier": (choice("off", *TIERS), "Fixes the tier of mirrors and portals."),
    }
)

LAMP: Keys = {
    "shadows": (FLAG, "By default as quality says."),
    "softness": (number(1, 16), "The blur of its shadows, in texels; 1."),
    "dynamic": (FLAG, "Marks a light that may be left out."),
}
DIRECTED: Keys = {"direction": (VECTOR, "In which the light travels.")}
PLACED: Keys = {"position": PLACING["position"]}
CONE: Keys = {
    "angle_deg": (number(0.1, 80), "From the axis to the rim; 45."),
    "inner_angle_deg": (number(0, 80), "Where it starts to fade; 80% of angle_deg."),
}
SHOWN: Keys = {"background": (FLAG, "Whether it is also the background; true.")}
PANORAMA: Keys = {
    "image": (IMAGE, "An equirectangular .hdr or ordinary image."),
    "rotation_deg": (COORDINATE, "Turns it about +Z."),
}
SKY: Keys = {
    "haze": (SHARE, "From clear to overcast; 0.3."),
    "ground": (COLOR, "Its colour below the horizon."),
}


def light(kind: str, keys: Keys, *required: str) -> Json:
    common: Keys = {
        "type": (choice(kind), "The kind of light; sun."),
        "intensity": (number(0, FAR), "Under an ambient 1 or a sun of π, a colour shows as it is."),
        "color": (COLOR, "sRGB in 0..1; white."),
    }
    return section({**common, **keys}, *required)


LIGHT = either(
    light("sun", {**DIRECTED, **LAMP}),
    light("point", {**PLACED, **LAMP}, "type", "position"),
    light("spot", {**PLACED, **DIRECTED, **CONE, **LAMP}, "type", "position"),
    light("ambient", {}, "type"),
    light("environment", {**PANORAMA, **SHOWN}, "type", "image"),
    light("sky", {**SKY, **SHOWN}, "type"),
)

REFLECTOR = section(
    {
        **PLACING,
        "polygon": (array(row(COORDINATE, 2), 3, 64), "Points (x, y) that say if it is in view."),
        "smooth": (FLAG, "Draws a curve through the polygon's points."),
        "active": (FLAG, "Whether it may be used; true."),
        "force_on": (FLAG, "Whether it runs when quality's reflections is 1."),
        **dict.fromkeys(
            ("sun_shadow", "environment", "particles", "ssao", "dynamic_lighting"),
            (FLAG, "Whether its picture has this when quality's reflections is 1."),
        ),
    }
)
SURFACES: Keys = {
    "enabled": (FLAG, "False shuts all of them down."),
    "max_bounces": (whole(0, 8), "How many a ray may cross; 3."),
    "most": (whole(0, 1024), "How many may run; 256."),
}
PHOTO = section({"image": (IMAGE, "A photograph, cropped to fill the frame.")}, "image")
SETTINGS: Keys = {
    "background": (either(COLOR, PHOTO, TEXT), "sRGB in 0..1, or a photograph; black."),
    "lights": (array(LIGHT, most=16), "By default a sun and an ambient light; [] is none."),
    "quality": (either(PRESET, EFFECTS), "A preset, or single effects. They change rgb only."),
    "time": (TIME, "In seconds, for animation and particles; 0."),
    "cameras": (by_name(CAMERA), "By name."),
    "labels": (array(NAME), "The classes of the semantic pass, in order from 1."),
    "surfaces": (section(SURFACES), "Settings for all mirrors, portals and monitors."),
    "reflectors": (array(REFLECTOR, most=64), "Planes that glossy floors and water reflect in."),
    "static_reflectors": (array(REFLECTOR, most=64), "Used when none of reflectors is in view."),
}
