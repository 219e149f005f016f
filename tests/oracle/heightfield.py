"""A height field in NumPy, with a ray caster that shares nothing with the server."""

import itertools
from dataclasses import dataclass

import numpy as np

from oracle.lenses import grid, moved, rays
from oracle.raycast import EDGE_PIXELS

MAP = (4e5 + 0.3, 5.7e6 - 0.7, 312.5)
LAYERS = [
    {"name": "soil", "color": (1, 0, 0)},
    {"name": "grass", "color": (0, 1, 0), "label": "grass"},
    {"name": "rock", "color": (0, 0, 1), "label": "rock"},
]


@dataclass
class Field:
    heights: np.ndarray
    size: tuple
    position: tuple = (0, 0, 0)
    layer_map: np.ndarray = None

    def __post_init__(self):
        self.heights = np.float32(self.heights).astype(float)
        if self.layer_map is None:
            self.layer_map = np.zeros(self.heights.shape, np.uint8)
        self.squares = np.array(self.heights.shape[::-1]) - 1
        self.step = np.divide(self.size, self.squares)
        self.corner = np.subtract(self.position, (*np.divide(self.size, 2), 0))

    def add_to(self, world, name="ground", **keys):
        own = {"position": self.position, "layers": LAYERS, "layer_map": self.layer_map}
        return world.add_terrain(name, heights=self.heights, size=self.size, **{**own, **keys})

    def samples(self):
        """The x and y of each."""
        indices = np.meshgrid(*(np.arange(count + 1) for count in self.squares))
        return self.corner[:2] + np.stack(indices, -1) * self.step

    def triangle(self, points):
        """The rows, columns and weights of the three corners around each point."""
        at = (np.asarray(points)[..., :2] - self.corner[:2]) / self.step
        square = np.clip(np.floor(at), 0, self.squares - 1).astype(int)
        (u, v), (i, j) = np.moveaxis(at - square, -1, 0), np.moveaxis(square, -1, 0)
        weights = np.stack([1 - np.maximum(u, v), np.abs(u - v), np.minimum(u, v)])
        return np.stack([j, j + (u < v), j + 1]), np.stack([i, i + (u >= v), i + 1]), weights

    def height(self, points):
        rows, columns, weights = self.triangle(points)
        return (self.heights[rows, columns] * weights).sum(axis=0) + self.corner[2]

    def normal(self, points):
        rows, columns, _ = self.triangle(points)
        a, b, c = np.stack(
            [columns * self.step[0], rows * self.step[1], self.heights[rows, columns]], -1
        )
        normal = np.cross(b - a, c - a)
        return unit(normal / normal[..., 2:])

    def smooth_normal(self, points):
        along_y, along_x = np.gradient(self.heights, *self.step[::-1])
        normals = unit(np.dstack([-along_x, -along_y, np.ones_like(along_x)]))
        rows, columns, weights = self.triangle(points)
        return unit((normals[rows, columns] * weights[..., None]).sum(axis=0))

    def layer(self, points):
        rows, columns, _ = self.triangle(points)
        low, middle, high = np.sort(self.layer_map[rows, columns], axis=0)
        return np.where(low == middle, middle, high)

    def cast(self, origins, directions):
        """How far each ray goes before it comes down through the ground; 0 if it never does.

        Its height over the ground is linear between the grid's lines and diagonals.
        """
        start = (origins[:, :2] - self.corner[:2]) / self.step
        pace, (nx, ny) = directions[:, :2] / self.step, self.squares
        families = [((1, 0), 0, nx), ((0, 1), 0, ny), ((1, -1), -ny, nx)]
        with np.errstate(all="ignore"):
            crossings = [
                (np.arange(first, last + 1) - (start @ way)[:, None]) / (pace @ way)[:, None]
                for way, first, last in families
            ]
            rims = np.sort([lines[:, [0, -1]] for lines in crossings[:2]], axis=-1)
            enter = np.maximum(rims[..., 0].max(axis=0), 0)[:, None]
            leave = np.minimum(rims[..., 1].min(axis=0), 1e6)[:, None]
            crosses = enter < leave
            lengths = np.sort(np.clip(np.hstack([*crossings, enter]), enter, leave))
            lengths = np.nan_to_num(np.where(crosses, lengths, 0))
            points = np.nan_to_num(origins[:, None] + lengths[..., None] * directions[:, None])
            above = points[..., 2] - self.height(points)
            down = (above[:, :-1] > 0) & (above[:, 1:] <= 0)
            each, first = np.arange(len(down)), down.argmax(axis=1)
            share = above[each, first] / (above[each, first] - above[each, first + 1])
            length = lengths[each, first] + share * np.diff(lengths)[each, first]
        return np.where(down.any(axis=1), length, 0)

    def seen(self, camera, pixels):
        """The distance and the layer, from 1, at some pixels."""
        origins, directions = world_rays(camera, pixels)
        length = self.cast(origins, directions)
        points = np.nan_to_num(origins + length[:, None] * directions)
        return length, (self.layer(points) + 1) * (length > 0)

    def mesh(self):
        numbers = np.arange(self.heights.size).reshape(self.heights.shape)
        a, b, c, d = numbers[:-1, :-1], numbers[:-1, 1:], numbers[1:, 1:], numbers[1:, :-1]
        vertices = np.dstack([self.samples(), self.heights + self.corner[2]]).reshape(-1, 3)
        return {"vertices": vertices, "faces": np.dstack([a, b, c, a, c, d]).reshape(-1, 3)}


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def hills(samples=(71, 67), size=(35, 40), position=(0, 0, 0), seed=0, height=1.5):
    """Smooth waves, under patches of the three layers."""
    random = np.random.default_rng(seed)
    x, y = np.meshgrid(*(np.linspace(0, 1, count) for count in samples))

    def waves(fastest):
        return sum(np.sin(a * x + b * y + c) for a, b, c in random.uniform(-1, 1, (3, 3)) * fastest)

    layers = np.digitize(waves(30), (-0.5, 0.5)).astype(np.uint8)
    return Field(waves(12) * height / 3, size, position, layers)


def field_of(world, name="ground", position=(0, 0, 0)):
    terrain = world.terrain(name, arrays=True)
    return Field(terrain.heights, terrain.size, position, terrain.layer_map)


def world_rays(camera, pixels=None):
    origins, directions = rays(camera, pixels)
    return moved(camera.pose, origins), directions @ camera.pose[:3, :3].T


def points_of(frame):
    origins, directions = world_rays(frame.camera)
    return origins + frame["distance"][..., None] * directions


def assert_shows(frame, field, count=250):
    """Some random pixels' `distance` and `part` are their own ray's, unless they are on an edge."""
    pixels = np.random.default_rng(0).permutation(grid(frame.camera).reshape(-1, 2))[:count]
    columns, rows = pixels.T.astype(int)
    distance, part = frame["distance"][rows, columns], frame["part"][rows, columns]
    length, layer = field.seen(frame.camera, pixels)
    wrong = (np.abs(distance - length) > 1e-5 * length) | (part != layer)
    assert wrong.mean() < 0.05
    if wrong.any():
        nudges = itertools.product((-EDGE_PIXELS, EDGE_PIXELS), repeat=2)
        lengths, layers = zip(*(field.seen(frame.camera, pixels[wrong] + n) for n in nudges))
        excused = (distance[wrong] >= np.min(lengths, 0)) & (distance[wrong] <= np.max(lengths, 0))
        excused |= np.ptp(lengths, axis=0) > 0.01 * length[wrong]
        excused &= (part[wrong] == layers).any(axis=0)
        assert excused.all(), f"wrong at (column, row) {pixels[wrong][~excused][:5].tolist()}"
    return np.mean(length > 0)
