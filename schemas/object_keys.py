"""The keys of an object in a scene file."""

from __future__ import annotations

from lenscast._json_schema import FLAG, TEXT, array, choice, either, number, one_or_two, row, whole
from scene_keys import (
    COLOR,
    COORDINATE,
    FAR,
    IMAGE,
    LENGTH,
    MOST,
    NAME,
    NAMES,
    PLACING,
    ROWS,
    SEED,
    SHARE,
    TIERS,
    TIME,
    VECTOR,
    Keys,
    by_name,
    section,
)

MILLION = 10**6
SMALL, SIGNED = number(1e-6, MILLION), number(-MILLION, MILLION)
CLIP = either({"type": "string"}, whole(0, MOST))

MESH: Keys = {
    "vertices": (ROWS, "Rows of x, y and z."),
    "faces": (ROWS, "Rows of three places in vertices, from 0."),
    "normals": (ROWS, "A row of x, y and z for each vertex."),
    "uv": (ROWS, "A row of u and v for each vertex."),
}
PLAYBACK: Keys = {
    "clip": (CLIP, "A clip's name, its index from 0, or all."),
    "speed": (SIGNED, "The clip is sampled at offset_s + speed * time; 1."),
    "offset_s": (TIME, "Where the clip is at time 0; 0."),
    "loop": (FLAG, "False holds the clip's ends; true."),
}
ON_LINK: Keys = {
    "link": (NAME, "The robot's link that carries the point."),
    "position": (VECTOR, "In that link's frame; its origin."),
}
GROOM: Keys = {
    "strands": (ROWS, "(strands, points, 3) in metres in the object's frame, root first."),
    "width": (either(number(1e-9, 1000), ROWS), "At the root, or at each point; 0.001 m."),
    "tip_width": (number(0, 1000), "At the tip; a fifth of width."),
    "color": (COLOR, "sRGB in 0..1; brown."),
    "count": (whole(1, MOST), "Instead of strands: how many to grow; 10,000."),
    "seed": (whole(0, MOST), "Of grown strands; 0."),
    "length": (number(1e-6, 1000), "Of grown strands; 0.05 m."),
    "segments": (whole(1, 1000), "In each grown strand; 3."),
    "droop": (SHARE, "How far grown strands bend towards -Z; 0.3."),
    "frizz": (SHARE, "How far grown strands bend at random; 0.2."),
}
PARTICLES: Keys = {
    "type": (choice("rain", "snow", "dust"), "It sets the other keys' defaults."),
    "count": (whole(1, 500_000), "How many specks; 5,000."),
    "seed": (whole(0, MOST), "Of their places; 0."),
    "size": (row(SMALL, 3), "Of their box; [4, 4, 4]."),
    "velocity": (row(SIGNED, 3), "Metres a second, in the object's axes."),
    "width": (SMALL, "Of a speck, in metres."),
    "length": (SMALL, "Of a speck along its velocity, in metres."),
    "sway": (number(0, MILLION), "How far each wanders, in metres."),
    "labelled": (FLAG, "Whether label passes see them; false."),
}

EFFECT = choice(
    *("post", "fog", "shadows", "dynamic_lights", "fxaa", "msaa", "bloom"),
    *("ambient_occlusion", "indirect_light", "motion_blur"),
)
PROFILE = section(
    {
        "longest_side": (whole(1, 4096), "Of its picture, in pixels."),
        "least_interval_s": (number(0, 100), "Between two of its pictures."),
        "effects": (array(EFFECT), "Those that its picture may have."),
        "clip_plane": (FLAG, "Keeps what is behind the glass out of rgb."),
    }
)
CONTROLS = {
    "reflectivity": "The share of the picture, against its own material; 1.",
    "tint": "How far it takes on tint_color.",
    "blur": "Blurs it evenly.",
    "steam": "Mists it in patches.",
    "dirt": "Stains it.",
    "cracks": "Breaks it into shards.",
    "ripple": "Waves it.",
    "darkness": "Dims it to black.",
    "scan_lines": "A screen's lines.",
    "static": "A screen's snow.",
}
MODE = choice("mirror", "portal", "monitor", "fake_window", "horror_mirror", "horror_portal")
SURFACE: Keys = {
    "mode": (MODE, "What its front, local +Z, shows; mirror."),
    "target": (NAME, "The object out of whose front it looks."),
    "camera": (NAME, "The named camera that a monitor shows."),
    "fov_deg": (number(0.001, 179.999), "Across a monitor without a camera; 90."),
    "offset": (VECTOR, "Where a fake_window would stand instead, in world axes."),
    "stand_in": (NAME, "An object that exists only in its view, while it is active."),
    "active": (FLAG, "Turns a horror mode on."),
    "delay_frames": (whole(0, 64), "While active, it shows the world this many intervals ago."),
    "show_only": (NAMES, "The objects in its view; by default all."),
    "hidden": (NAMES, "Objects that are left out of its view."),
    "view_distance": (LENGTH, "Metres at which its view ends; 50."),
    "clip_plane": (FLAG, "Keeps out what is behind the glass; true."),
    "priority": (SHARE, "For its score; 0."),
    "tier": (choice("off", *TIERS), "A tier of its own, in place of its score."),
    "profiles": (section(dict.fromkeys(TIERS, (PROFILE, "Its picture at this tier."))), "By tier."),
    "running": (FLAG, "False shuts it down."),
    "tint_color": (COLOR, "See tint; a greenish glass."),
    **{key: (SHARE, text) for key, text in CONTROLS.items()},
}

NOISE: Keys = {
    "seed": (SEED, "Of the hills; 0."),
    "samples": (one_or_two(whole(2, 16385)), "Heights along x and y; 257."),
    "height": (number(0, MILLION), "Metres from trough to crest, at most; 10."),
    "scale": (number(1e-3, FAR), "Metres between hills; 100."),
    "octaves": (whole(1, 12), "Sizes of detail; 5."),
}
LAYER: Keys = {
    "name": (NAME, "By which scatters and brushes know it."),
    "label": (NAME, "Its class; by default the terrain's."),
    "color": (COLOR, "sRGB in 0..1."),
    "texture": (IMAGE, "An image that tiles."),
    "texture_size": (LENGTH, "Metres in one tile; 1."),
    "roughness": (SHARE, "From glossy to matt."),
}
TERRAIN: Keys = {
    "size": (one_or_two(LENGTH), "Metres along x and y."),
    "heights": (IMAGE, "Rows at rising y, a .npy file or a 16-bit PNG."),
    "height_range": (row({"type": "number"}, 2), "For a PNG, the heights of 0 and of 65,535."),
    "noise": (section(NOISE), "Instead of heights: seeded hills."),
    "layers": (array(section(LAYER, "name"), most=16), "The ground's materials."),
    "layer_map": (IMAGE, "Each sample's layer from 0: rows, a .npy file or an 8-bit PNG."),
}
SCATTER: Keys = {
    "terrain": (NAME, "The terrain that it stands on."),
    "density": (number(1e-12, FAR), "Candidates in a square metre."),
    "spacing": (number(0, FAR), "With density: the least distance between two; 0."),
    "grid": (one_or_two(LENGTH), "Instead of density: the distances of rows along x and y."),
    "jitter": (SHARE, "With grid: the share of those by which one may stray; 0."),
    "seed": (SEED, "Of their places; 0."),
    "region": (row(COORDINATE, 4), "x0, y0, x1 and y1 in the world; by default the terrain."),
    "slope_deg": (one_or_two(number(0, 90)), "[least, most] where it grows."),
    "height": (one_or_two(number(-3 * FAR, 3 * FAR)), "[least, most] where it grows."),
    "layers": (NAMES, "The layers on which it grows; by default all."),
    "scale_range": (one_or_two(SMALL), "[least, most], drawn for each instance; 1."),
    "yaw_deg": (one_or_two(number(-720, 720)), "[least, most] for each instance; [0, 360]."),
    "cell_size": (LENGTH, "Metres: it is refreshed cell by cell."),
    "radius": (LENGTH, "Metres: it exists only this near the camera."),
    "refresh": (FLAG, "Whether it follows changes of the ground; true."),
    "on_paint": (FLAG, "Whether painting refreshes it; by default if it has layers."),
    "margin": (number(0, FAR), "Metres by which a changed box grows; 0."),
    "throttle_s": (number(0, 10**12), "The least time between two refreshes; 0."),
    "after_stroke": (FLAG, "Whether refreshes wait for a stroke's end; false."),
}

OBJECT = section(
    {
        "name": (NAME, "Unique in the world."),
        "shape": (
            choice("box", "sphere", "cylinder", "capsule", "plane"),
            "Centred on its origin.",
        ),
        "size": (array(number(1e-9, FAR), 2, 3), "A shape's three full extents, or a plane's two."),
        "model": (TEXT, "Instead of a shape: a model's file, relative to this one."),
        "mesh": (section(MESH, "vertices", "faces"), "Instead of a shape: triangles."),
        "particles": (section(PARTICLES, "type"), "Instead of a shape: a box of moving specks."),
        "terrain": (section(TERRAIN, "size"), "Instead of a shape: a field of heights."),
        "scatter": (section(SCATTER, "terrain"), "Spreads copies of the object over a terrain."),
        "unit": (choice("mm", "cm", "m"), "Overrides what a model or mesh declares."),
        "up_axis": (choice("y", "z"), "Overrides what a model or mesh declares."),
        "package_paths": (
            either(TEXT, array({"type": "string"})),
            "Folders with a URDF's packages.",
        ),
        "mesh_up_axis": (choice("y", "z"), "How a URDF's mesh files are meant."),
        "joints": (by_name(COORDINATE), "A robot's joints by name, in radians or metres."),
        **PLACING,
        "scale": (either(COORDINATE, VECTOR), "One factor or three, none zero."),
        "label": (NAME, "Its class."),
        "keypoints": (
            by_name(either(VECTOR, section(ON_LINK, "link"))),
            "Points by name, in the object's frame at rest and before scale.",
        ),
        "visible": (FLAG, "False hides it from every pass."),
        "double_sided": (FLAG, "Overrides which sides are drawn."),
        "color": (COLOR, "sRGB in 0..1. It replaces a model's colours, and tints texture."),
        "texture": (IMAGE, "An image on its first UV set. Alpha under 0.5 cuts it out."),
        "texture_repeat": (one_or_two(SIGNED), "How often texture repeats; 1."),
        "roughness": (SHARE, "From glossy to matt."),
        "metalness": (SHARE, "1 is bare metal."),
        "emissive": (row(number(0, MILLION), 3), "Linear light that it gives off."),
        "opacity": (SHARE, "Under 1 it is blended."),
        "glass": (choice("stop", "through"), "Where labels go at a blended surface; stop."),
        "animation": (either(CLIP, section(PLAYBACK, "clip")), "The clip that it plays."),
        "velocity": (VECTOR, "Metres a second, for motion blur only."),
        "angular_velocity_deg": (VECTOR, "Degrees a second, for motion blur only."),
        "groom": (section(GROOM), "Hair or fur."),
        "surface": (section(SURFACE), "Makes a flat object a mirror, portal or monitor."),
    },
    "name",
)
