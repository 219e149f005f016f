"""A ray caster in double precision that shares nothing with the renderer."""

import itertools
from typing import NamedTuple

import numpy as np

EDGE_PIXELS = 0.01
LEAST_ANGLE_DEG = 1
DEPTH_TOLERANCE = 1e-4

_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
_SIDES = np.array(
    [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
)
CUBE = {"vertices": _CORNERS, "faces": _SIDES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)}


class Hits(NamedTuple):
    instance: np.ndarray
    depth: np.ndarray
    normal: np.ndarray


def rigid(rotation=None, position=(0, 0, 0)):
    pose = np.eye(4)
    pose[:3, :3] = np.eye(3) if rotation is None else rotation
    pose[:3, 3] = position
    return pose


def random_rotation(random):
    q, _ = np.linalg.qr(random.normal(size=(3, 3)))
    return q * np.linalg.det(q)


def triangles_of(entry):
    """The world's triangles of a box, plane or mesh that is placed by `pose`."""
    if entry.get("shape") == "plane":
        local = _CORNERS[[[0, 4, 6], [0, 6, 2]]] * (*entry["size"], 0)
    else:
        mesh = entry.get("mesh", CUBE)
        local = np.asarray(mesh["vertices"], float)[np.asarray(mesh["faces"])]
        local = local * entry.get("size", 1)
    pose = entry["pose"]
    return (local * entry.get("scale", 1)) @ pose[:3, :3].T + pose[:3, 3]


def rays(camera, dx=0.0, dy=0.0):
    """Each pixel's direction in camera axes, with z = 1."""
    columns, rows = np.meshgrid(np.arange(camera.width) + dx, np.arange(camera.height) + dy)
    return np.stack([columns, rows, np.ones_like(rows)], axis=-1) @ np.linalg.inv(camera.K).T


def maybe_in_view(triangles, directions):
    """Leave out those that lie wholly beyond one side of the rays' pyramid."""
    slopes = directions[..., :2].reshape(-1, 2)
    across, z = triangles[..., :2], triangles[..., 2:]
    before, beyond = across < slopes.min(axis=0) * z, across > slopes.max(axis=0) * z
    return triangles[~(before.all(axis=1) | beyond.all(axis=1)).any(axis=1)]


def cast(objects, camera, directions):
    shape = directions.shape[:2]
    hits = Hits(np.zeros(shape, np.uint32), np.full(shape, np.inf), np.zeros((*shape, 3)))
    for object_id, entry in enumerate(objects, 1):
        triangles = (triangles_of(entry) - camera.pose[:3, 3]) @ camera.pose[:3, :3]
        for a, b, c in maybe_in_view(triangles, directions):
            normal = np.cross(b - a, c - a)
            sides = directions @ np.cross([a, b, c], [b, c, a]).T
            with np.errstate(divide="ignore", invalid="ignore"):
                depth = (a @ normal) / (directions @ normal)
            inside = (sides >= 0).all(axis=-1) | (sides <= 0).all(axis=-1)
            hit = inside & (depth >= camera.near) & (depth <= camera.far) & (depth < hits.depth)
            hits.instance[hit] = object_id
            hits.depth[hit] = depth[hit]
            hits.normal[hit] = normal / np.linalg.norm(normal)
    hits.depth[hits.instance == 0] = 0
    return hits


def assert_agrees(frame, objects, camera):
    """Check a frame of `objects`, whose ids count from 1. Returns how many depths were compared."""
    directions = rays(camera)
    truth = cast(objects, camera, directions)
    clear = np.ones(truth.depth.shape, bool)
    for dx, dy in itertools.product((-EDGE_PIXELS, EDGE_PIXELS), repeat=2):
        nearby = cast(objects, camera, rays(camera, dx, dy))
        clear &= nearby.instance == truth.instance
        clear &= np.abs(nearby.normal - truth.normal).max(axis=-1) < 1e-6
    assert clear.mean() > 0.95

    wrong = np.argwhere(clear & (frame["instance"] != truth.instance))
    assert len(wrong) == 0, f"wrong ids at (row, column) {wrong[:5].tolist()}"
    assert np.array_equal(frame["depth"] == 0, frame["instance"] == 0)

    sine = np.abs((truth.normal * directions).sum(axis=-1)) / np.linalg.norm(directions, axis=-1)
    compared = clear & (sine >= np.sin(np.radians(LEAST_ANGLE_DEG)))
    errors = np.abs(frame["depth"][compared] / truth.depth[compared] - 1)
    assert errors.max(initial=0) < DEPTH_TOLERANCE, np.argwhere(compared)[errors.argmax()]
    return compared.sum()
