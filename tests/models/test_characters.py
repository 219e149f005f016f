"""The skins and animations of FBX and COLLADA, against each format's own formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lenscast
from support import model_files as files
from support.baked import bake

PLATE = np.array([(0, 0, 0, 1), (2, 0, 0, 1), (2, 1, 0, 1), (0, 1, 0, 1)]).T
TICKS = 46186158000  # FBX's, in a second.


def move(*offset):
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def turn(degrees):
    """About Z."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([(cos, -sin, 0, 0), (sin, cos, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)])


def assert_covers(world, corners):
    """Seen from above, the model is the convex quadrilateral of these columns."""
    camera = lenscast.Camera(
        160, 160, lens="orthographic", view_width=16, eye=(0, 0, 9), target=(0, 0, 0)
    )
    steps = (np.arange(160) - 79.5) / 10
    x, y = np.meshgrid(steps, -steps)
    points = corners[:2].T
    edges = np.roll(points, -1, 0) - points
    edges /= np.linalg.norm(edges, axis=1, keepdims=True)
    margin = np.min([dx * (y - b) - dy * (x - a) for (a, b), (dx, dy) in zip(points, edges)], 0)
    frame, clear = world.capture(camera, ("depth", "instance")), abs(margin) > 1e-4
    assert_array_equal(frame.mask("actor")[clear], margin[clear] > 0)
    assert_allclose(frame["depth"][margin > 1e-4], 9 - corners[2, 0], atol=1e-5)
    assert np.count_nonzero(margin > 0) > 50


def bent(joint, bind):
    """The second corner follows the joint, the third half does, and the others have no weight."""
    weights = np.array([0, 1, 0.5, 0])
    rest = move(1, 2, 3) @ bind @ PLATE
    return rest * (1 - weights) + joint @ move(-1, 0, 0) @ bind @ PLATE * weights


def fbx_array(name, values):
    return f"{name}: *{len(values)} {{\na: {','.join(map(str, values))}\n}}\n"


def fbx_vectors(vectors):
    rows = [f'P: "{key}", "Vector3D", "", "",{x},{y},{z}\n' for key, (x, y, z) in vectors.items()]
    return f"Properties70: {{\n{''.join(rows)}}}\n"


def fbx_take(number, name, channel, first, last):
    """The arm goes from one vector to another, from the second second to the fourth."""
    span = f'P: "LocalStart", "KTime", "", "",{TICKS}\nP: "LocalStop", "KTime", "", "",{3 * TICKS}'
    objects = (
        f'AnimationStack: {number}, "AnimStack::{name}", "" {{\nProperties70: {{\n{span}\n}}\n}}\n'
        f'AnimationLayer: {number + 1}, "AnimLayer::", "" {{\n}}\n'
        f'AnimationCurveNode: {number + 2}, "AnimCurveNode::", "" {{\n}}\n'
    )
    links = f'C: "OO",{number + 1},{number}\nC: "OO",{number + 2},{number + 1}\n'
    links += f'C: "OP",{number + 2},11, "{channel}"\n'
    for curve, (axis, *values) in enumerate(zip("XYZ", first, last), number + 3):
        keys = fbx_array("KeyTime", [TICKS, 3 * TICKS]) + fbx_array("KeyValueFloat", values)
        objects += f'AnimationCurve: {curve}, "AnimCurve::", "" {{\n{keys}}}\n'
        links += f'C: "OP",{curve},{number + 2}, "d|{axis}"\n'
    return objects, links


def fbx(arm, bind=(0, 0, 0)):
    def cluster(number, joint, indices, weights, to_joint):
        link = move(1, 2, 3) @ np.linalg.inv(to_joint)
        arrays = {"Indexes": indices, "Weights": weights}
        arrays |= {"Transform": to_joint.T.ravel(), "TransformLink": link.T.ravel()}
        text = "".join(fbx_array(*item) for item in arrays.items())
        links = f'C: "OO",{number},20\nC: "OO",{joint},{number}\n'
        return f'Deformer: {number}, "SubDeformer::", "Cluster" {{\n{text}}}\n', links

    root = {"Lcl Translation": (1, 2, 3)}
    pieces = [
        (f'Model: 10, "Model::hip", "LimbNode" {{\n{fbx_vectors(root)}}}\n', 'C: "OO",10,0\n'),
        (f'Model: 11, "Model::arm", "LimbNode" {{\n{fbx_vectors(arm)}}}\n', 'C: "OO",11,10\n'),
        ('Deformer: 20, "Deformer::", "Skin" {\n}\n', 'C: "OO",20,1\n'),
        cluster(21, 10, [2], [0.5], np.eye(4)),
        cluster(22, 11, [1, 2], [1, 0.5], move(-1, 0, 0)),
        fbx_take(30, "reach", "Lcl Translation", (1, 0, 0), (3, 0, 0)),
        fbx_take(40, "wave", "Lcl Rotation", (0, 0, 0), (0, 0, 40)),
    ]
    objects, links = map("".join, zip(*pieces))
    offset = 'P: "GeometricTranslation", "Vector3D", "", "",{},{},{}\n'.format(*bind)
    return (
        files.fbx(up_axis=2, centimetres=100)
        .decode()
        .replace('P: "Lcl Translation"', offset + 'P: "Lcl Translation"')
        .replace('C: "OP",4,3, "DiffuseColor"\n', links)
        .replace("Objects:  {\n", "Objects:  {\n" + objects)
    )


@pytest.mark.parametrize(
    "steps",
    [
        {},
        {"PreRotation": (0, 0, -20)},  # As Mixamo's joints have.
        {"PreRotation": (0, 0, -20), "PostRotation": (0, 0, -15)},
        {"RotationPivot": (0.3, 0.2, 0), "PreRotation": (0, 0, -20)},
        {"GeometricTranslation": (5, 0, 0)},
    ],
    ids="+".join,
)
def test_fbx(world, tmp_path, steps):
    path, bind = tmp_path / "a.fbx", (0.25, 0, 0)
    path.write_text(fbx({"Lcl Translation": (1, 0, 0), **steps}, bind))
    assert world.spawn("actor", model=path).clips == pytest.approx({"reach": 2, "wave": 2})
    pre, post = (turn(steps.get(key, [0] * 3)[2]) for key in ("PreRotation", "PostRotation"))
    pivot = move(*steps.get("RotationPivot", [0] * 3))
    for clip, time, x, angle in (None, 0, 1, 0), ("wave", 1.5, 1, 30), ("reach", 0.5, 1.5, 0):
        world.update({"actor": {"animation": clip}})
        world.configure(time=time)
        rotation = pivot @ pre @ turn(angle) @ post.T @ np.linalg.inv(pivot)
        assert_covers(world, bent(move(1 + x, 2, 3) @ rotation, move(*bind)))


def source(name, values, kind="float", width=1):
    array = "Name_array" if kind == "name" else "float_array"
    return (
        f'<source id="{name}"><{array} id="{name}-a" count="{len(values)}">'
        f"{' '.join(map(str, values))}</{array}><technique_common>"
        f'<accessor source="#{name}-a" count="{len(values) // width}" stride="{width}">'
        f'<param type="{kind}"/></accessor></technique_common></source>'
    )


def animation(name, target, times, values):
    return (
        f'<animation id="{name}">{source(name + "-t", times)}{source(name + "-v", values)}'
        f'<sampler id="{name}-s"><input semantic="INPUT" source="#{name}-t"/>'
        f'<input semantic="OUTPUT" source="#{name}-v"/></sampler>'
        f'<channel source="#{name}-s" target="{target}"/></animation>'
    )


def collada(animations, clips="", names=('name="hip"', 'name="arm"'), before=""):
    binds = [*np.eye(4).ravel(), *move(-1, 0, 0).ravel()]
    skin = f"""<library_controllers><controller id="skin"><skin source="#plate">
    <bind_shape_matrix>{" ".join(map(str, move(0.25, 0, 0).ravel()))}</bind_shape_matrix>
    {source("j", ["h", "a"], "name")}{source("b", binds, "float4x4", 16)}{source("w", [1, 0.5])}
    <joints><input semantic="JOINT" source="#j"/><input semantic="INV_BIND_MATRIX" source="#b"/>
    </joints><vertex_weights count="4"><input semantic="JOINT" source="#j" offset="0"/>
    <input semantic="WEIGHT" source="#w" offset="1"/>
    <vcount>1 1 2 1</vcount><v>0 0 1 0 0 1 1 1 0 0</v></vertex_weights></skin></controller>
    </library_controllers><library_animations>{animations}</library_animations>
    <library_animation_clips>{clips}</library_animation_clips>"""
    nodes = f"""{before}<node id="rig"><node id="hip" sid="h" {names[0]} type="JOINT">
    <translate>1 2 3</translate><node id="arm" sid="a" {names[1]} type="JOINT">
    <translate sid="t">1 0 0</translate><rotate sid="r">0 0 1 0</rotate></node></node>
    <node name="body"><instance_controller url="#skin"><skeleton>#hip</skeleton>
    </instance_controller></node></node>"""
    text = files.collada("<up_axis>Z_UP</up_axis>").decode()
    start, end = text.index("<node"), text.index("</visual_scene>")
    return (text[:start] + nodes + text[end:]).replace("</asset>", "</asset>" + skin)


REACH = animation("reach", "arm/t.X", [0, 2], [1, 3])
WAVE = animation("wave", "arm/r.ANGLE", [0, 1, 2, 4], [0, 20, 40, 0])
TWIN = '<node><node id="hip2" sid="h" name="hip"><node id="arm2" sid="a" name="arm"/></node></node>'


@pytest.mark.parametrize(
    "keys",
    [{}, {"names": ("", "")}, {"names": ("name='a\"b'",) * 2}, {"before": TWIN}],
    ids=["named", "unnamed", "namesakes", "two skeletons"],
)
def test_colladas_animations_play_together(world, tmp_path, keys):
    path = tmp_path / "a.dae"
    morph = animation("smile", "arm-morph-weights(0)", [0, 1], [7, 7])
    path.write_text(collada(f"<animation>{REACH}{morph}</animation>{WAVE}", **keys))
    actor = world.spawn("actor", model=path)
    assert (actor.clips, list(actor.parts)) == ({"default": 4}, ["body"])
    assert_covers(world, bent(move(2, 2, 3), move(0.25, 0, 0)))
    world.update({"actor": {"animation": 0}})
    world.configure(time=1.5)
    assert_covers(world, bent(move(3.5, 2, 3) @ turn(30), move(0.25, 0, 0)))


def test_colladas_clips_have_their_own_animations_and_times(world, tmp_path):
    path = tmp_path / "a.dae"
    clips = (
        '<animation_clip id="out"><instance_animation url="#reach"/></animation_clip>'
        '<animation_clip id="c" name="up &amp; down" start="0.5" end="3">'
        '<instance_animation url="#wave"/></animation_clip>'
    )
    path.write_text(collada(REACH + WAVE, clips))
    assert world.spawn("actor", model=path).clips == {"out": 2, "up & down": 2.5}
    world.update({"actor": {"animation": {"clip": 1, "loop": False}}})
    for time, angle in (-1, 10), (1, 30), (9, 20):
        world.configure(time=time)
        assert_covers(world, bent(move(2, 2, 3) @ turn(angle), move(0.25, 0, 0)))


def test_colladas_clips_of_one_length_stay_apart(world, tmp_path):
    path = tmp_path / "a.dae"
    clips = [
        f'<animation_clip name="{name}"><instance_animation url="#{name}"/></animation_clip>'
        for name in ("reach", "step")
    ]
    text = collada(REACH + animation("step", "hip/t.X", [0, 2], [1, 2]), "".join(clips))
    path.write_text(text.replace("<translate>1 2 3", '<translate sid="t">1 2 3'))
    assert world.spawn("actor", model=path, animation="reach").clips == {"reach": 2, "step": 2}
    world.configure(time=1)
    assert_covers(world, bent(move(3, 2, 3), move(0.25, 0, 0)))


@pytest.mark.parametrize(
    ("name", "text", "warning"),
    [
        ("a.dae", collada("").replace('sid="a"', 'sid="b"'), "joints that are missing"),
        ("a.dae", collada(animation("x", "arm/t.X", [0, 1], [1, "inf"])), "keys that are not fin"),
        ("a.fbx", fbx({}).replace("Model::hip", "Model::arm"), "several nodes are named 'arm'"),
    ],
    ids=["joint", "key", "name"],
)
def test_a_faulty_rig_costs_a_warning(name, text, warning):
    model = bake({name: text})
    assert len(model.triangles()) == 2
    assert warning in model.warnings[0]
