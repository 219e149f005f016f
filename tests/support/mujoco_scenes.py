"""Seeded MJCF models that between them use all that MuJoCo's renderer draws."""

import numpy as np
import pytest

with pytest.MonkeyPatch.context() as patch:
    patch.setenv("MUJOCO_GL", "egl")
    mujoco = pytest.importorskip("mujoco")

WEDGE = 'vertex="0 0 0  .5 0 0  0 .3 0  .1 .1 .4" face="0 2 1  0 1 3  0 3 2  1 2 3"'
SHAPES = (
    *(f'type="{kind}"' for kind in ("box", "sphere", "ellipsoid", "cylinder", "capsule", "plane")),
    'type="mesh" mesh="mapped"',
    'type="mesh" mesh="bare"',
    'type="hfield" hfield="hills"',
)
ASSETS = f"""
<texture name="flat" type="2d" builtin="flat" width="48" height="32"/>
<texture name="cube" builtin="flat" width="32"/>
<mesh name="mapped" {WEDGE} texcoord=".1 .1 .9 .2 .2 .9 .6 .6" scale="1 2 1"/>
<mesh name="bare" {WEDGE} scale="1 2 1"/>
<hfield name="hills" nrow="3" ncol="3" size=".4 .3 .2 .05" elevation="0 1 2 0 4 1 3 0 1"/>"""
SKIN = """<deformable><skin name="sail" rgba=".9 .8 .3 1" inflate=".01"
  vertex="-.6 0 .8  0 0 .9  0 .1 1.4  -.6 .1 1.3" face="0 1 2  0 2 3  2 1 0  3 2 0">
  <bone body="world" bindpos="0 0 0" bindquat="1 0 0 0" vertid="0 3" vertweight="1 1"/>
  <bone body="swing" bindpos="0 0 1.2" bindquat="1 0 0 0" vertid="1 2" vertweight="1 1"/>
</skin></deformable>"""
CLOTH = """<flexcomp name="cloth" type="grid" count="5 4 1" spacing=".15 .15 .15" dim="2"
  radius=".015" pos=".7 .5 1" rgba=".3 .8 .7 1">
  <edge equality="true"/><pin id="0 16"/></flexcomp>"""
SWING = """<site name="hook" pos=".9 -.6 1.1"/>
<body name="swing" pos="0 0 1.2"><joint axis="0 1 0"/>
  <geom type="capsule" fromto="0 0 0 .4 0 0" size=".04"/><site name="tip" pos=".4 0 0"/>
  <light pos=".4 0 .3" dir="0 0 -1" diffuse=".3 .2 .1" castshadow="false"/></body>"""
ROPE = """<tendon><spatial name="rope" width=".02" rgba=".8 .1 .5 1">
  <site site="hook"/><site site="tip"/></spatial></tendon>"""


def attributes(**values):
    text = {key: " ".join(map(str, np.ravel(value))).lower() for key, value in values.items()}
    return " ".join(f'{key}="{value}"' for key, value in text.items())


def material(random, name):
    texture = random.choice(["", 'texture="flat"', 'texture="cube"'])
    keys = attributes(
        rgba=[*random.uniform(0.3, 1, 3), random.choice([1, 1, 1, 0.5])],
        specular=random.uniform(),
        shininess=random.uniform(),
        emission=random.choice([0, 0, 0.4]),
        reflectance=random.choice([0, 0.4]),
        texrepeat=random.uniform(0.5, 2, 2),
        texuniform=random.random() < 0.5,
    )
    return f'<material name="{name}" {texture} {keys}/>'


def light(random):
    position = random.uniform((-2, -2, 2), (2, 2, 4))
    keys = attributes(
        pos=position,
        dir=random.normal(0, 0.3, 3) - position,
        directional=random.random() < 0.4,
        castshadow=random.random() < 0.7,
        ambient=random.uniform(0, 0.1, 3),
        diffuse=random.uniform(0.1, 0.6, 3),
        specular=random.uniform(0, 0.4, 3),
        cutoff=random.uniform(25, 70),
        exponent=random.uniform(0, 10),
        attenuation=[1, *random.uniform(0, 0.05, 2)],
    )
    return f"<light {keys}/>"


def thing(random, tag, shape, name):
    keys = attributes(
        size=random.uniform(0.12, 0.3, 3),
        pos=random.uniform((-1.2, -1.2, 0.1), (1.2, 1.2, 0.7)),
        euler=random.uniform(-90, 90, 3),
    )
    return f'<{tag} {shape} material="{name}" {keys}/>'


def paint(random, model):
    """Smooth waves, which show where each texel lies."""
    data = model.tex_data if hasattr(model, "tex_data") else model.tex_rgb
    for start, height, width in zip(model.tex_adr, model.tex_height, model.tex_width):
        turns = np.stack(np.indices((height, width)), -1) / width @ random.integers(1, 3, (2, 3))
        pixels = 150 + 100 * np.sin(2 * np.pi * turns + random.uniform(0, 6, 3))
        data[start : start + pixels.size] = pixels.ravel()


def random_simulation(seed):
    random = np.random.default_rng(seed)
    names = [f"m{number}" for number in range(len(SHAPES) + 4)]
    things = [thing(random, "geom", *each) for each in zip(SHAPES, names)]
    things += [thing(random, "site", *each) for each in zip(SHAPES[:3], names[-4:])]
    floor = attributes(size=[random.choice([0, 2.5])] * 2 + [0.2], material=names[-1])
    sky = '<texture type="skybox" builtin="flat" width="32"/>' * (random.random() < 0.7)
    quality = attributes(
        offsamples=random.choice([0, 4]),
        shadowsize=random.choice([0, 512, 1024]),
        numslices=random.choice([12, 28]),
    )
    # Before 4.0, MuJoCo loses a flex that is beside a skin.
    new = mujoco.mj_version() >= 4_000_000
    cloth, skin = CLOTH * (new or seed % 2 == 0), SKIN * (new or seed % 2 == 1)
    model = mujoco.MjModel.from_xml_string(f"""<mujoco><statistic extent="2" center="0 0 .5"/>
      <option><flag contact="disable"/></option>
      <visual><quality {quality}/><map fogstart="1" fogend="4" zfar="15"/>
        <rgba fog=".5 .6 .7 1" haze=".3 .5 .4 1"/></visual>
      <asset>{ASSETS}{sky}{"".join(material(random, name) for name in names)}</asset>
      <worldbody><geom name="floor" type="plane" {floor}/>{"".join(things)}{SWING}{cloth}
        {"".join(light(random) for _ in range(random.integers(3)))}
        <camera name="front" pos=".5 -3 2" xyaxes="1 .15 0 0 .45 1"/>
      </worldbody>{ROPE}{skin}</mujoco>""")
    model.mat_rgba[-1, 3] = 1
    # An infinite floor has no direction in which to look a cube map up.
    model.mat_texid[-1] = np.minimum(model.mat_texid[-1], 0)
    paint(random, model)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return model, data


def random_camera(random):
    camera = mujoco.MjvCamera()
    camera.lookat, camera.distance = random.uniform(0, 0.5, 3), random.uniform(2, 4)
    camera.azimuth, camera.elevation = random.uniform((0, -60), (360, 15))
    return camera


def pictures(renderer):
    renderer.enable_segmentation_rendering()
    mask = renderer.render()
    renderer.disable_segmentation_rendering()
    return renderer.render().astype(int), mask


def differences(theirs, ours):
    """The mean one in colour, and the share of pixels whose segmentation differs."""
    (wanted, wanted_mask), (got, mask) = pictures(theirs), pictures(ours)
    return np.abs(got - wanted).mean(), (mask != wanted_mask).any(axis=2).mean()
