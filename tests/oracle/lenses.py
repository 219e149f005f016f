"""Every kind of lens, with OpenCV as the judge, and a ray caster for any rays."""

import itertools

import cv2
import numpy as np
import pytest

from lenscast import Camera
from oracle.raycast import EDGE_PIXELS, Hits, random_rotation, rigid, triangles_of

SIZE = {"width": 96, "height": 72}
K = [[80, 0, 46.2], [0, 84, 37.1], [0, 0, 1]]
RATIONAL = (0.6, -0.1, 0.004, -0.003, 0.02, 0.9, 0.03, -0.01)
FISHEYE = (0.03, -0.008, 0.001, -0.0001)
LENSES = {
    "plain": {**SIZE, "K": [[80, 6, 46.2], *K[1:]]},
    "barrel": {**SIZE, "K": K, "distortion": (-0.25, 0.08, 0.003, -0.002)},
    "pincushion": {**SIZE, "K": K, "distortion": (0.3, 0.1, -0.004, 0.005, 0.05)},
    "rational": {**SIZE, "K": K, "distortion": RATIONAL},
    "prism": {
        **SIZE,
        "K": [[80, -5, 46.2], *K[1:]],
        "distortion": (*RATIONAL, 0.01, -0.004, -0.008, 0.003),
    },
    "fisheye": {**SIZE, "lens": "fisheye", "fov_x_deg": 130, "distortion": FISHEYE},
    "wide fisheye": {
        **SIZE,
        "lens": "fisheye",
        "K": [[19, 1, 46.2], [0, 18, 37.1], [0, 0, 1]],
        "distortion": FISHEYE,
        "max_angle_deg": 140,
    },
    "orthographic": {**SIZE, "lens": "orthographic", "K": [[20, 2, 46.2], [0, 19, 37.1], K[2]]},
    "panorama": {"width": 120, "height": 60, "lens": "equirectangular"},
    "part of a panorama": {**SIZE, "lens": "equirectangular", "fov_x_deg": 150},
    "lidar": {"width": 300, "lens": "lidar", "elevations_deg": (40, 15, 9, 2, 0, -3, -50, -21, 88)},
    "tilted": {**SIZE, "K": K, "distortion": (*RATIONAL, 0.01, 0, 0, 0.003, 0.08, -0.12)},
    "realsense": {
        **SIZE,
        "K": K,
        "distortion": (-0.25, 0.08, 0.02, -0.03, 0.01),
        "distortion_model": "modified_brown_conrady",
    },
}
KINDS = ("barrel", "wide fisheye", "orthographic", "panorama")  # One of each that casts rays.


def each_lens(*names):
    return pytest.mark.parametrize("lens", names or LENSES)


def camera_with(lens, **keys):
    return Camera(**{**LENSES[lens], **keys})


def grid(camera):
    """Each pixel's column and row."""
    return np.stack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)), -1) * 1.0


def to_camera(camera, points):
    return (points - camera.pose[:3, 3]) @ camera.pose[:3, :3]


def moved(pose, points):
    return points @ pose[:3, :3].T + pose[:3, 3]


def _fisheye_radius(camera, angle):
    return angle * (1 + sum(k * angle ** (2 * n) for n, k in enumerate(camera.distortion, 1)))


def _modified_tangential(camera, plane):
    """OpenCV's radial distortion of points, and the shift that librealsense then adds."""
    k1, k2, p1, p2, k3 = camera.distortion
    still = (np.zeros(3), np.zeros(3), np.eye(3), np.array([k1, k2, 0, 0, k3]))
    radial = cv2.projectPoints(np.column_stack([plane, np.ones(len(plane))]), *still)[0][:, 0]
    towards = np.array([p2, p1])
    return radial, np.outer((plane**2).sum(axis=1), towards) + 2 * radial * (radial @ towards)[
        :, None
    ]


def project(camera, points):
    """The pixels of points in camera axes. OpenCV gets no K, since it would drop the skew."""
    flat = np.asarray(points, float).reshape(-1, 3)
    x, y, z = flat.T
    still = (np.zeros(3), np.zeros(3), np.eye(3), np.array(camera.distortion or [0.0] * 4))
    if camera.distortion_model != "opencv":
        plane = sum(_modified_tangential(camera, flat[:, :2] / flat[:, 2:]))
    elif camera.lens == "pinhole":
        plane = cv2.projectPoints(flat, *still)[0][:, 0]
    elif camera.lens == "fisheye":
        plane = cv2.fisheye.projectPoints(flat[None], *still)[0][0]
        behind = z < 1e-6  # OpenCV takes these for their opposites.
        aside = np.hypot(x, y)[behind]
        radius = _fisheye_radius(camera, np.arctan2(aside, z[behind]))
        plane[behind] = flat[behind, :2] * (radius / aside)[:, None]
    elif camera.lens == "orthographic":
        plane = flat[:, :2]
    else:
        latitude = np.arcsin(y / np.linalg.norm(flat, axis=1))
        if camera.lens == "lidar":
            latitude = np.abs(latitude[:, None] + np.radians(camera.elevations_deg)).argmin(axis=1)
        plane = np.column_stack([np.arctan2(x, z), latitude])
    return (plane @ camera.K[:2, :2].T + camera.K[:2, 2]).reshape(*np.shape(points)[:-1], 2)


def rays(camera, pixels=None):
    """Origins and unit directions in camera axes; NaN beyond max_angle_deg."""
    pixels = grid(camera) if pixels is None else pixels
    plane = (pixels.reshape(-1, 2) - camera.K[:2, 2]) @ np.linalg.inv(camera.K[:2, :2]).T
    (a, b), ones = plane.T, np.ones(len(plane))
    origins = np.column_stack([plane, 0 * a]) * (camera.lens == "orthographic")
    if camera.lens == "orthographic":
        directions = np.outer(ones, (0, 0, 1))
    elif camera.lens == "pinhole":
        directions = np.column_stack([_undistorted(camera, plane), ones])
    elif camera.lens == "fisheye":
        low, high = 0 * a, ones * np.radians(camera.max_angle_deg or 180) + 1e-6
        for _ in range(45):
            short = _fisheye_radius(camera, angle := (low + high) / 2) < np.hypot(a, b)
            low, high = np.where(short, angle, low), np.where(short, high, angle)
        around = np.sin(angle) * np.exp(1j * np.arctan2(b, a))
        directions = np.column_stack([around.real, around.imag, np.cos(angle)])
    else:
        if camera.lens == "lidar":
            beams = -np.radians(camera.elevations_deg)[np.rint(b).astype(int)]
            b = beams + (b - np.rint(b)) / camera.K[0, 0]
        directions = np.column_stack([np.sin(a), np.tan(b), np.cos(a)])
    directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    if camera.max_angle_deg:
        directions[directions[:, 2] < np.cos(np.radians(camera.max_angle_deg))] = np.nan
    shape = (*pixels.shape[:-1], 3)
    return origins.reshape(shape), directions.reshape(shape)


def _undistorted(camera, plane):
    if not camera.distortion:
        return plane
    if camera.distortion_model != "opencv":
        guess = plane
        for _ in range(60):
            guess = guess + plane - sum(_modified_tangential(camera, guess))
        return guess
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 300, 1e-13)
    undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # Merged in OpenCV 5.
    coefficients = np.array(camera.distortion)
    return undistort(plane[:, None], np.eye(3), coefficients, R=None, P=None, criteria=until)[:, 0]


def on_plane(camera, height=0):
    """The world's x and y where each ray meets a level plane, and its length; else infinity."""
    origins, directions = rays(camera)
    origins, directions = moved(camera.pose, origins), directions @ camera.pose[:3, :3].T
    with np.errstate(all="ignore"):
        length = (height - origins[..., 2]) / directions[..., 2]
        points = origins + length[..., None] * directions
    x, y = np.where(length > 0, np.moveaxis(points[..., :2], -1, 0), 1e30)
    return x, y, np.where(length > 0, length, np.inf)


def cast(objects, camera, pixels=None):
    """What the pixels see of boxes, planes and meshes. Its `depth` is along the ray."""
    origins, directions = rays(camera, pixels)
    shape = directions.shape[:-1]
    hits = Hits(np.zeros(shape, np.uint32), np.full(shape, np.inf), np.zeros((*shape, 3)))
    bounded = directions[..., 2] if camera.lens in ("pinhole", "orthographic") else 1
    for object_id, entry in enumerate(objects, 1):
        for corner, second, third in to_camera(camera, triangles_of(entry)):
            normal = np.cross(second - corner, third - corner)
            # In this frame the triangle is u, v >= 0, u + v <= 1, w = 0.
            to_frame = np.linalg.inv([second - corner, third - corner, normal])
            start, step = (origins - corner) @ to_frame, directions @ to_frame
            with np.errstate(all="ignore"):
                length = -start[..., 2] / step[..., 2]
                u, v = (start[..., axis] + length * step[..., axis] for axis in (0, 1))
                hit = (u >= 0) & (v >= 0) & (u + v <= 1 + 1e-12) & (length < hits.depth)
            hit &= (length * bounded >= camera.near) & (length * bounded <= camera.far)
            hits.instance[hit], hits.depth[hit] = object_id, length[hit]
            hits.normal[hit] = np.outer(-np.sign(step[hit, 2]), normal / np.linalg.norm(normal))
    hits.depth[hits.instance == 0] = 0
    return hits


def assert_matches(frame, objects, truth):
    """Returns the pixels that hit what `truth` did. The rest must miss, or lie on an edge."""
    same = frame["instance"] == truth.instance
    same &= np.abs(frame["distance"] - truth.depth) <= 1e-5 * truth.depth
    same &= np.abs(frame["normal"] - truth.normal).max(axis=-1) < 1e-4
    assert same.mean() > 0.99
    if not same.all():
        nudges = np.array(list(itertools.product((-EDGE_PIXELS, EDGE_PIXELS), repeat=2)))
        around = cast(objects, frame.camera, grid(frame.camera)[~same] + nudges[:, None])
        on_edge = (
            np.ptp(around.instance, axis=0) + np.ptp(around.normal, axis=0).max(axis=-1) > 1e-6
        )
        assert on_edge.all(), f"wrong at (row, column) {np.argwhere(~same)[~on_edge][:5].tolist()}"
    return same & (truth.instance > 0)


def clutter(random, around, count=10):
    """Boxes and planes on all sides of a pose, half of them ahead of it."""
    objects = []
    for index in range(count):
        towards = random.normal((0, 0, 3 * (index % 2)))
        position = towards / np.linalg.norm(towards) * random.uniform(2, 4)
        shape, sides = ("box", 3) if index % 3 else ("plane", 2)
        objects.append(
            {
                "name": f"thing{index}",
                "shape": shape,
                "size": random.uniform(0.5, 1.5, sides),
                "scale": random.uniform(0.8, 1.3, 3) * random.choice([-1, 1], 3),
                "pose": around @ rigid(random_rotation(random), position),
            }
        )
    return objects


def cluttered(world, lens, seed=0, place=(1, -2, 3), **keys):
    """Fills a world around a camera in a random pose. Returns the objects and the camera."""
    random = np.random.default_rng([seed, list(LENSES).index(lens)])
    pose = rigid(random_rotation(random), place)
    objects = clutter(random, pose)
    world.load({"objects": objects})
    return objects, camera_with(lens, pose=pose, **keys)
