"""Which way up a URDF's meshes are, and what is drawn of a robot that is not tidy."""

import numpy as np
import pytest

import lenscast
from oracle.raycast import CUBE
from support import FLAT_LIGHT, baked, raises
from support.model_files import Gltf, binary_stl, collada
from support.urdfs import BOX, FRONT, joint, with_mesh, words, write, write_cube

# In a link's axes: a rod along +Z.
ROD = CUBE["vertices"] * (0.04, 0.06, 0.3) + (0, 0, 0.15)
STANDING, LYING = [(-0.02, -0.03, 0), (0.02, 0.03, 0.3)], [(-0.02, -0.3, -0.03), (0.02, 0, 0.03)]
AROUND_ROD = (
    '<collision><origin xyz="0 0 .15"/><geometry><box size=".05 .07 .32"/></geometry></collision>'
)


def write_rod(path, up="z"):
    """A file that declares Y up, if its format declares anything."""
    corners = ROD if up == "z" else ROD[:, [0, 2, 1]] * (1, 1, -1)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".glb":
        gltf = Gltf()
        gltf.attributes["POSITION"] = gltf.accessor(corners)
        gltf.primitive["indices"] = gltf.accessor(np.ravel(CUBE["faces"]), "u2")
        path.write_bytes(gltf.glb())
    elif path.suffix == ".dae":
        text = (
            collada("<up_axis>Y_UP</up_axis>")
            .decode()
            .replace("1 2 3</translate>", "0 0 0</translate>")
        )
        for old, new in (
            ('"12">0 0 0 2 0 0 2 1 0 0 1 0', f'"24">{words(corners)}'),
            ('count="4" stride="3"', 'count="8" stride="3"'),
            ('<input semantic="TEXCOORD" source="#uv" offset="0" set="0"/>', ""),
            ('triangles count="2"', 'triangles count="12"'),
            ("0 1 2 0 2 3", words(CUBE["faces"])),
        ):
            text = text.replace(old, new)
        path.write_text(text)
    else:
        path.write_bytes(binary_stl(corners[CUBE["faces"]]))


def shape(tag, filename):
    return f'<{tag}><geometry><mesh filename="{filename}"/></geometry></{tag}>'


def chain(*links):
    """Links that all lie in one place."""
    body = "".join(f'<link name="{i}">{inside}</link>' for i, inside in enumerate(links))
    return body + "".join(joint(f"j{i}", i - 1, i) for i in range(1, len(links)))


def assert_bounds(world, path, expected, **keys):
    np.testing.assert_allclose(world.spawn("r", model=path, **keys).bounds, expected, atol=1e-6)
    world.remove("r")


@pytest.mark.parametrize("up", ["y", "z"])
@pytest.mark.parametrize("kind", ["glb", "dae"])
@pytest.mark.parametrize(
    "collision", [AROUND_ROD, shape("collision", "hull.stl")], ids=["box", "stl"]
)
def test_collision_shapes_decide_for_all_meshes_of_a_format(world, tmp_path, kind, up, collision):
    for name in (f"a.{kind}", f"b.{kind}"):
        write_rod(tmp_path / name, up)
    write_rod(tmp_path / "hull.stl")
    body = chain(shape("visual", f"a.{kind}") + collision, shape("visual", f"b.{kind}"))
    assert_bounds(world, write(tmp_path / "r.urdf", body), STANDING)


def test_an_arm_and_its_hand_may_differ(world, tmp_path):
    write_rod(tmp_path / "y.glb", "y"), write_rod(tmp_path / "z.glb", "z")
    body = chain(*(shape("visual", f"{up}.glb") + AROUND_ROD for up in "yyz"))
    assert_bounds(world, write(tmp_path / "r.urdf", body), STANDING)


@pytest.mark.parametrize(
    "collision",
    [
        "",
        shape("collision", "missing.stl"),
        shape("collision", "empty.stl"),
        shape("collision", "a.glb"),
        '<collision><geometry><sphere radius="0.3"/></geometry></collision>',
        '<collision><origin xyz="0 0 2"/><geometry><box size=".1 .1 .1"/></geometry></collision>',
    ],
)
def test_where_collisions_do_not_tell_gltf_is_turned_and_collada_is_not(world, tmp_path, collision):
    (tmp_path / "empty.stl").touch()
    for name, expected in (("a.glb", LYING), ("a.dae", STANDING)):
        write_rod(tmp_path / name)
        path = write(tmp_path / "r.urdf", chain(shape("visual", name) + collision))
        assert_bounds(world, path, expected)


@pytest.mark.parametrize("up", ["y", "z"])
def test_centres_of_mass_decide_for_gltf_if_the_collisions_are_gltf_too(world, tmp_path, up):
    write_rod(tmp_path / "a.glb", up)
    inside = shape("visual", "a.glb") + shape("collision", "a.glb")
    body = chain(inside + '<inertial><origin xyz="0 0 0.13"/></inertial>')
    assert_bounds(world, write(tmp_path / "r.urdf", body), STANDING)


@pytest.mark.parametrize("kind", ["glb", "dae", "stl"])
def test_mesh_up_axis_has_the_last_word(world, tmp_path, kind):
    write_rod(tmp_path / f"a.{kind}")
    path = write(tmp_path / "r.urdf", chain(shape("visual", f"a.{kind}") + AROUND_ROD))
    for axis, expected in (("y", LYING), ("z", STANDING), (None, STANDING)):
        assert_bounds(world, path, expected, mesh_up_axis=axis)


def test_mesh_up_axis_leaves_an_stl_among_y_up_files_alone(world, tmp_path):
    write_rod(tmp_path / "a.dae", "y"), write_rod(tmp_path / "b.stl")
    path = write(tmp_path / "r.urdf", chain(shape("visual", "a.dae"), shape("visual", "b.stl")))
    assert_bounds(world, path, STANDING, mesh_up_axis="y")
    with raises("invalid_argument", "mesh_up_axis must be y or z"):
        world.spawn("r", model=path, mesh_up_axis="x")
    with raises("invalid_argument", "mesh_up_axis needs a model that is a URDF"):
        world.spawn("r", model=tmp_path / "b.stl", mesh_up_axis="y")


def test_a_robot_without_visuals_is_drawn_by_its_collisions(world, tmp_path):
    write_rod(tmp_path / "hull.stl")
    assert_bounds(
        world, write(tmp_path / "a.urdf", chain("", shape("collision", "hull.stl"))), STANDING
    )
    assert_bounds(
        world, write(tmp_path / "b.urdf", chain(BOX, AROUND_ROD)), [[-0.1] * 3, [0.1] * 3]
    )
    with raises("not_found", "gone.stl"):
        world.spawn("r", model=write(tmp_path / "c.urdf", chain(shape("collision", "gone.stl"))))


def test_a_visuals_material_comes_before_an_stls_colours(world, tmp_path):
    write_cube(tmp_path / "c.stl")
    data = (tmp_path / "c.stl").read_bytes()
    (tmp_path / "c.stl").write_bytes(b"COLOR=\0\xff\0\xff" + data[10:-2] + b"\x1f\0")
    body = with_mesh("c.stl", material='<material name="m"><color rgba="0 0 1 1"/></material>')
    world.spawn("r", model=write(tmp_path / "r.urdf", body))
    world.configure(lights=FLAT_LIGHT)
    assert world.capture(FRONT)["rgb"][36, 48].tolist() == [0, 0, 255]


@pytest.mark.parametrize(
    ("stale", "warning"),
    [
        (
            joint("k", "0", "1", inside='<mimic joint="renamed"/>') + '<link name="1"/>',
            "mimics 'renamed'",
        ),
        (joint("k", "0", "deleted"), "child of joint 'k', 'deleted', is not a link"),
        (joint("k", "world", "0"), "parent of joint 'k', 'world', is not a link"),
    ],
)
def test_a_stale_reference_that_moves_no_geometry_warns(world, tmp_path, stale, warning):
    with pytest.warns(lenscast.ModelWarning, match=warning):
        world.spawn("r", model=write(tmp_path / "r.urdf", chain(BOX) + stale), joints={"k": 0})
    assert world.objects()["r"].bounds.tolist() == [[-0.1] * 3, [0.1] * 3]


def test_a_macro_in_a_textures_name_costs_only_the_texture(world, tmp_path):
    material = '<material name="m"><texture filename="$(find arm)/a.png"/></material></visual>'
    with pytest.warns(lenscast.ModelWarning, match="a.png' is missing"):
        world.spawn(
            "r", model=write(tmp_path / "r.urdf", chain(BOX.replace("</visual>", material)))
        )


@pytest.mark.parametrize(
    ("own", "declared"),
    [
        ("../meshes/base.stl", False),
        ("../meshes/other.stl", False),
        ("package://arm/meshes/other.stl", False),
        ("package://old_name/meshes/other.stl", False),
        (None, True),
    ],
)
def test_a_missing_package_gets_no_namesake(world, tmp_path, own, declared):
    arm = tmp_path / "ws" / "arm"
    write_cube(arm / "meshes/base.stl"), write_cube(arm / "meshes/other.stl")
    if declared:
        (arm / "package.xml").write_text("<package><name>arm</name></package>")
    links = [shape("visual", "package://hand/meshes/base.stl"), shape("visual", own) if own else ""]
    with raises("not_found", "cannot find the package 'hand'"):
        world.spawn("r", model=write(arm / "urdf/r.urdf", chain(*links)))


def test_a_copy_of_a_package_under_another_name_finds_its_meshes(world, tmp_path):
    write_cube(tmp_path / "arm (1)/meshes/base.stl", 2)
    path = write(tmp_path / "arm (1)/urdf/r.urdf", with_mesh("package://arm/meshes/base.stl"))
    assert world.spawn("r", model=path).bounds.max() == 1


def test_the_importer_gives_no_namesake_either(tmp_path):
    """The C client names files from within the robot's package."""
    write_cube(tmp_path / "c.stl")
    arm, hand = (shape("visual", f"package://{name}/meshes/c.stl") for name in ("arm", "hand"))
    mesh = {"meshes/c.stl": (tmp_path / "c.stl").read_bytes()}
    assert len(baked.bake({"r.urdf": f"<robot>{chain(arm)}</robot>", **mesh}).parts) == 1
    with pytest.raises(baked.RefusedError, match="did not come with the robot"):
        baked.bake({"r.urdf": f"<robot>{chain(arm, hand)}</robot>", **mesh})


@pytest.mark.parametrize(
    ("reference", "allowed"),
    [
        ("../../hand/meshes/c.stl", True),
        ("../../private/c.stl", False),
        ("package://ws/private/c.stl", False),  # Nothing but its name makes it a package.
        ("package://private/c.stl", False),
        ("package://hand/meshes/c.stl", True),
        ("package://{top}/far/meshes/c.stl", False),
        ("package://{top}/far/c.stl", False),
    ],
)
def test_a_robot_reaches_only_meshes_that_are_meant_to_be_shared(
    world, tmp_path, reference, allowed
):
    for folder in ("a/ws/hand/meshes", "a/ws/private", "far", "far/meshes"):
        write_cube(tmp_path / folder / "c.stl")
    path = write(tmp_path / "a/ws/both/x/r.urdf", with_mesh(reference.format(top=tmp_path.name)))
    if allowed:
        assert world.spawn("r", model=path).bounds.max() == 0.5
    else:
        with raises("not_found", "far from the robot"):
            world.spawn("r", model=path)


@pytest.mark.parametrize(
    "reference",
    ["../../papers/id.png", "package://papers/id.png", "../../papers/a/textures/id.png"],
)
def test_a_robot_cannot_upload_a_picture_from_a_folder_beside_it(tmp_path, reference):
    (tmp_path / "papers/a/textures").mkdir(parents=True)
    (tmp_path / "papers/a/textures/id.png").touch()
    (tmp_path / "papers/id.png").touch()
    body = f'<material name="m"><texture filename="{reference}"/></material>' + chain(BOX)
    path = write(tmp_path / "arm/urdf/r.urdf", body)
    assert baked.collect(path) == [("r.urdf", path)]
