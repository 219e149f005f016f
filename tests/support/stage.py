"""A floor seen from straight above, where the tests of materials, light and motion are set."""

import numpy as np

from lenscast import Camera
from support.model_files import Gltf

# A pixel is 4 cm of the plane z = 0. X and Y say where each pixel's centre meets it.
ABOVE = Camera(
    100, 100, K=[[100, 0, 49.5], [0, 100, 49.5], [0, 0, 1]], eye=(0, 0, 4), target=(0, 0, 0)
)
X, Y = np.meshgrid((np.arange(100) - 49.5) * 0.04, (49.5 - np.arange(100)) * 0.04)

WHITE = (1, 1, 1)
FLOOR = {"shape": "plane", "size": (5, 5), "color": WHITE}
CARD = {"shape": "plane", "size": (2, 2)}
SUN_OVERHEAD = {"type": "sun", "direction": (0, 0, -1), "intensity": np.pi}
# Light from this side moves the shadow of anything at z = 1 by 1.5 m, clear of the thing itself.
SLANTED_SUN = {**SUN_OVERHEAD, "direction": (0, -1.5, -1), "shadows": True}
SHADE = {"shape": "plane", "size": (2, 0.8), "position": (0, 0.6, 1)}
LABELS = ("depth", "instance", "instance_color")
QUARTERS = np.array([[(200, 30, 60), (10, 128, 250)], [(5, 90, 17), (240, 240, 100)]], np.uint8)


def to_linear(srgb):
    srgb = np.asarray(srgb, float)
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def to_bytes(linear):
    linear = np.clip(linear, 0, 1)
    return 255 * np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def picture(world, camera=ABOVE, **options):
    return world.capture(camera, "rgb", **options)["rgb"]


def light(world, camera=ABOVE, **options):
    """The picture in linear light."""
    return to_linear(picture(world, camera, **options) / 255)


def shadow(world, **options):
    frame = world.capture(ABOVE, **options)
    return frame.mask("floor") & (frame["rgb"][..., 0] < 100)


def at(image, x, y):
    """The pixel of ABOVE that is nearest to a point of the floor."""
    return image[round(49.5 - y / 0.04), round(49.5 + x / 0.04)]


def quarters_of(image):
    """The middles of CARD's quarters, laid out as in an image."""
    return [[at(image, x, y) for x in (-0.5, 0.5)] for y in (0.5, -0.5)]


def enlarged(texels, times=16):
    """So that filtering leaves the middle of each texel pure."""
    return np.asarray(texels, np.uint8).repeat(times, axis=0).repeat(times, axis=1)


def outside(size, centre=(0, 0), turn_deg=0, x=X, y=Y):
    """How far each pixel's point is outside a rectangle on the floor; negative within it."""
    local = (x - centre[0] + 1j * (y - centre[1])) * np.exp(-1j * np.radians(turn_deg))
    return np.maximum(np.abs(local.real) - size[0] / 2, np.abs(local.imag) - size[1] / 2)


def assert_outline(mask, distance, margin=0.002):
    """`mask` is true where `distance` is negative, give or take `margin`."""
    assert (distance < -margin).any() and (distance > margin).any()
    assert np.count_nonzero(~mask[distance < -margin]) == 0, "missing inside"
    assert np.count_nonzero(mask[distance > margin]) == 0, "present outside"


def uniform_environment(radiance):
    return {"type": "environment", "image": np.full((8, 16, 3), radiance, np.float32)}


def y_up(points):
    """World vectors in glTF's axes."""
    return np.asarray(points, float)[..., [0, 2, 1]] * (1, 1, -1)


class Card(Gltf):
    """A glTF document of a white, matt CARD, whose textures are upright."""

    UV = np.array([(0, 1), (1, 1), (1, 0), (0, 0)])

    def __init__(self):
        super().__init__()
        self.attributes.update(
            POSITION=self.accessor(y_up([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])),
            NORMAL=self.accessor(y_up([(0, 0, 1)] * 4)),
            TEXCOORD_0=self.accessor(self.UV),
        )
        self.pbr = {"metallicFactor": 0, "roughnessFactor": 1}
        self.material = {"pbrMetallicRoughness": self.pbr}
        self.primitive["material"] = 0
        self["materials"] = [self.material]

    def animate(self, path, times, values, node=0, interpolation="LINEAR", **keys):
        sampler = {"input": self.accessor(times), "output": self.accessor(values)}
        clip = {
            "samplers": [{**sampler, "interpolation": interpolation}],
            "channels": [{"sampler": 0, "target": {"node": node, "path": path}}],
        }
        self.setdefault("animations", []).append(clip | keys)

    def save(self, folder):
        path = folder / "card.glb"
        path.write_bytes(self.glb())
        return path
