"""A ray caster that follows mirrors, portals and fake windows, and a small set to film."""

import itertools
from typing import NamedTuple

import numpy as np

from lenscast import Camera
from oracle.lenses import grid, moved, rays
from oracle.raycast import DEPTH_TOLERANCE, EDGE_PIXELS, random_rotation, rigid, triangles_of
from support import FLAT_LIGHT

SEEN = ("seen_instance", "seen_depth", "bounces")
LABELS = ("instance", "depth", *SEEN)
PASSES = ("rgb", *LABELS)
SKIN_M = 1e-5
HALF_TURN = np.diag([-1.0, 1, -1, 1])
RED, GREEN, BLUE, GREY = (1, 0, 0), (0, 1, 0), (0, 0, 1), (0.4, 0.4, 0.4)

# At the origin, looking along +Z. A metre at depth z is 50 / z pixels.
EYE = Camera(64, 48, K=[[50, 0, 31.5], [0, 50, 23.5], [0, 0, 1]])


def facing(x=0, y=0, z=2, turn_deg=0):
    """A pose whose front looks back at EYE, with +Y up in its image, then turned about Y."""
    cos, sin = np.cos(np.radians(turn_deg)), np.sin(np.radians(turn_deg))
    turn = np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])
    return rigid(turn @ np.diag([1, -1, -1]), (x, y, z))


def card(name, position, size=(1, 1), color=RED, **keys):
    pose = position if np.ndim(position) == 2 else rigid(None, position)
    return {"name": name, "shape": "plane", "size": size, "pose": pose, "color": color, **keys}


def glass(name="glass", pose=None, size=(1.6, 1.2), **surface):
    """By default it fills EYE's columns 12-51 and rows 9-38."""
    return card(name, facing() if pose is None else pose, size, GREY, surface=surface)


BEHIND = card("card", (0.5, 0, -1))  # In the default glass: columns 32-41 and rows 19-28.


def area(left, right, top, bottom):
    mask = np.zeros((EYE.height, EYE.width), bool)
    mask[top : bottom + 1, left : right + 1] = True
    return mask


GLASS_AREA, CARD_AREA = area(12, 51, 9, 38), area(32, 41, 19, 28)


def load(world, *objects, **settings):
    """Under a light in which each object shows exactly its own colour."""
    world.load({"objects": list(objects), "lights": FLAT_LIGHT, **settings})
    return list(objects)


def painted(image, color):
    return (image == np.rint(np.multiply(color, 255))).all(axis=-1)


class Seen(NamedTuple):
    instance: np.ndarray
    depth: np.ndarray
    bounces: np.ndarray
    route: np.ndarray  # Differs between rays that met different triangles.


def _faces_of(objects):
    """Each visible triangle's object, index, first corner and matrix into its own axes."""
    for number, entry in enumerate(objects, 1):
        if entry.get("visible", True):
            handed = np.prod(np.sign(np.ones(3) * entry.get("scale", 1)))
            corners, seconds, thirds = triangles_of(entry).transpose(1, 0, 2)
            edges = [seconds - corners, thirds - corners]
            to_frames = np.linalg.inv(np.stack([*edges, handed * np.cross(*edges)], 1))
            for face, placed in enumerate(zip(corners, to_frames)):
                yield number, entry, face, *placed


def _nearest(triangles, shown, origins, directions, least, most):
    """Each ray's object, length and triangle. Of faces that coincide, the later one."""
    ids, best = np.zeros(len(origins), int), np.full(len(origins), np.inf)
    faces = ids.copy()
    numbers, entries, indices, corners, to_frames = zip(*triangles)
    start, step = (origins - np.array(corners)[:, None]) @ to_frames, directions @ to_frames
    with np.errstate(all="ignore"):
        lengths = -start[..., 2] / step[..., 2]
        u, v = (start[..., axis] + lengths * step[..., axis] for axis in (0, 1))
        met = (np.minimum(u, v) >= -1e-12) & (u + v <= 1 + 1e-12)
    met &= (lengths >= least) & (lengths <= most)
    for at in np.flatnonzero(met.any(axis=1)):
        if shown(entries[at]["name"]):
            hit = met[at] & (lengths[at] < best + 1e-7)
            hit &= (step[at, :, 2] < 0) | entries[at].get("double_sided", True)
            ids[hit], best[hit], faces[hit] = numbers[at], lengths[at, hit], indices[at]
    return ids, best, faces


def front_of(entry):
    corner, second, third = triangles_of(entry)[0]
    normal = np.cross(second - corner, third - corner)
    normal /= np.linalg.norm(normal)
    return -normal if normal @ entry["pose"][:3, 2] < -1e-6 else normal


def _cross(entry, poses, points, directions):
    """Where rays that enter a surface at `points` go on from, and which way."""
    keys = entry["surface"]
    if keys.get("mode", "mirror").endswith("mirror"):
        normal = front_of(entry)
        return points, directions - 2 * np.outer(directions @ normal, normal)
    if "offset" in keys:
        return points + keys["offset"], directions
    turn = np.eye(4) if keys["mode"] == "fake_window" else HALF_TURN
    local = (points - entry["pose"][:3, 3]) @ entry["pose"][:3, :3]
    way_out = poses[keys["target"]] @ turn
    return moved(way_out, local), directions @ entry["pose"][:3, :3] @ way_out[:3, :3].T


def trace(objects, camera, pixels=None, max_bounces=3):
    """What the pixels finally see of `objects`, whose ids count from 1."""
    origins, directions = rays(camera, pixels)
    shape = directions.shape[:-1]
    origins, directions = origins.reshape(-1, 3), directions.reshape(-1, 3)
    forward = directions[:, 2]
    bounded = forward if camera.lens in ("pinhole", "orthographic") else np.ones_like(forward)
    near, far = camera.near / bounded, camera.far / bounded
    seen = Seen(*(np.zeros(len(origins), kind) for kind in (int, float, int, int)))
    poses = {entry["name"]: entry["pose"] for entry in objects}
    triangles = list(_faces_of(objects))

    def go(which, points, ways, gone, least, most, shown, bounces):
        ids, lengths, faces = _nearest(triangles, shown, points, ways, least, most)
        seen.instance[which], seen.bounces[which] = ids, bounces
        seen.depth[which] = np.where(ids, (gone + np.where(ids, lengths, 0)) * forward[which], 0)
        seen.route[which] = (seen.route[which] * 1009 + 31 * ids + faces) % (1 << 40)
        for number in np.unique(ids[ids > 0]) if bounces < max_bounces else ():
            entry = objects[number - 1]
            keys = entry.get("surface")
            if keys is None or keys.get("mode") == "monitor" or not keys.get("running", True):
                continue
            pace = -ways @ front_of(entry)
            on = (ids == number) & (pace > 0)
            at, length = which[on], (gone + lengths)[on]
            go(
                at,
                *_cross(entry, poses, points[on] + lengths[on, None] * ways[on], ways[on]),
                length,
                SKIN_M / pace[on] if keys.get("clip_plane", True) else near[at] - length,
                np.minimum(keys.get("view_distance", 50) / pace[on], far[at] - length),
                lambda name, keys=keys, entry=entry: (
                    name in (keys.get("show_only") or [name])
                    and name not in [*keys.get("hidden", ()), keys.get("target", entry["name"])]
                ),
                bounces + 1,
            )

    starts, ways = moved(camera.pose, origins), directions @ camera.pose[:3, :3].T
    go(np.arange(len(starts)), starts, ways, 0.0, near, far, lambda name: True, 0)
    return Seen(*(values.reshape(shape) for values in seen))


def assert_seen(frame, objects, max_bounces=3):
    """Each pixel agrees with `trace`, unless it lies on an edge. Returns the truth."""
    truth = trace(objects, frame.camera, None, max_bounces)
    same = (frame["seen_instance"] == truth.instance) & (frame["bounces"] == truth.bounces)
    same &= (
        np.abs(frame["seen_depth"] - truth.depth) <= DEPTH_TOLERANCE * np.abs(truth.depth) + 1e-6
    )
    assert same.mean() > 0.99, f"wrong at (row, column) {np.argwhere(~same)[:5].tolist()}"
    if not same.all():
        nudges = np.array(list(itertools.product((-EDGE_PIXELS, EDGE_PIXELS), repeat=2)))
        around = trace(
            objects, frame.camera, grid(frame.camera)[~same] + nudges[:, None], max_bounces
        )
        on_edge = np.ptp(around.route, axis=0) > 0
        assert on_edge.all(), f"wrong at (row, column) {np.argwhere(~same)[~on_edge][:5].tolist()}"
    direct = frame["bounces"] == 0
    for name in ("instance", "depth"):
        assert np.array_equal(frame[f"seen_{name}"][direct], frame[name][direct])
    return truth


def inside(*images, margin=1):
    """The pixels that are `margin` or more from any change in these images."""
    calm = np.ones(images[0].shape, bool)
    for image in images:
        padded = np.pad(image, margin, "edge")
        windows = np.lib.stride_tricks.sliding_window_view(padded, (2 * margin + 1,) * 2)
        calm &= windows.min(axis=(2, 3)) == windows.max(axis=(2, 3))
    return calm


def assert_picture_agrees(frame, objects):
    """Under `load`'s light, `rgb` is the colour of `seen_instance`."""
    colors = np.array([(0, 0, 0), *(entry["color"] for entry in objects)]) * 255
    wrong = np.abs(frame["rgb"] - colors[frame["seen_instance"]]).max(axis=-1) > 2
    camera = frame.camera
    if camera.lens in ("pinhole", "orthographic") and not camera.distortion:
        assert wrong.mean() < 0.004, np.argwhere(wrong)[:5].tolist()
    else:  # Its picture is resampled, so what is thinner than a pixel leaves a trace.
        wrong &= inside(frame["seen_instance"], frame["bounces"], margin=2)
        assert wrong.mean() < 0.004, np.argwhere(wrong)[:5].tolist()


def hall(random, around, modes=("mirror", "mirror", "mirror")):
    """Tilted surfaces that roughly face a pose, two ahead and one behind, among boxes and cards."""

    def tilted(pose):
        turn, _ = np.linalg.qr(np.eye(3) + random.normal(0, 0.15, (3, 3)))
        return around @ pose @ rigid(turn * np.sign(np.diag(turn)))

    objects = []
    places = (facing(-1, 0, 3, -20), facing(1.2, 0, 2.6, 25), facing(0, 0, -2, 180))
    for index, (mode, place) in enumerate(zip(modes, places)):
        objects.append(glass(f"glass{index}", tilted(place), (2 + index, 3), mode=mode))
        if mode != "mirror":
            objects[-1]["surface"]["target"] = f"exit{index}"
            exit_pose = tilted(facing(0.3, 0, 1.5, 180 * (mode == "fake_window")))
            objects.append(card(f"exit{index}", exit_pose, visible=False))
    for index in range(8):
        pose = around @ rigid(random_rotation(random), random.uniform((-2, -1, -3), (2, 1, 4)))
        shape, sides = ("box", 3) if index % 2 else ("plane", 2)
        keys = {"shape": shape, "double_sided": index % 4 > 1, "color": random.random(3)}
        keys["scale"] = random.choice([-1, 1], 3) if index % 2 else 1
        objects.append(card(f"thing{index}", pose, random.uniform(0.3, 0.8, sides)) | keys)
    return objects
