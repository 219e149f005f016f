"""Robots that are given as xacro files, or as text."""

import numpy as np
import pytest

from lenscast._assets.converters import child
from lenscast.dataset import Recipe
from support import raises
from support.urdfs import BOX, joint, with_mesh, write, write_cube

pytestmark = pytest.mark.once


def macros(body):
    return f'<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">\n{body}</robot>'


def put(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


@pytest.fixture
def arm(tmp_path):
    """In a checkout that is not named as its package is. Its hand is another package's."""
    own, other = tmp_path / "src/arm-main", tmp_path / "a/b/c/hands"
    put(own / "package.xml", "<package><name>arm</name></package>")
    put(other / "package.xml", "<package><name>hands</name></package>")
    put(own / "config/sizes.yaml", "long: {reach: 3}\nshort: {reach: 1}")
    write_cube(other / "art/palm.stl", 0.5)
    write_cube(own / "meshes/base.stl", 1)
    hand = with_mesh("file://$(find hands)/art/palm.stl").replace('"a"', '"${name}"')
    put(
        other / "hand.xacro", macros(f'<xacro:macro name="hand" params="name">{hand}</xacro:macro>')
    )
    put(own / "urdf/base.xacro", macros(with_mesh("package://arm/meshes/base.stl")))
    sizes = "${xacro.load_yaml('$(find arm)/config/sizes.yaml')['$(arg kind)']}"
    wrist = joint("wrist", "a", "tip", inside='<origin xyz="${size.reach} 0 0"/>')
    body = f"""<xacro:arg name="hand" default="true"/><xacro:property name="size" value="{sizes}"/>
        <xacro:include filename="base.xacro"/>
        <xacro:if value="$(arg hand)">
          <xacro:include filename="$(find hands)/hand.xacro"/><xacro:hand name="tip"/>{wrist}
        </xacro:if>
        <gazebo><plugin><parameters>$(find absent)/control.yaml</parameters></plugin></gazebo>"""
    return put(own / "urdf/arm.urdf.xacro", macros(body))


def test_arguments_and_packages(world, tmp_path, arm):
    def reach(**arguments):
        robot = {"name": "r", "model": arm, "xacro_args": arguments}
        world.load({"objects": [{**robot, "package_paths": tmp_path / "a/b"}]})
        return world.objects()["r"].bounds[1, 0]

    assert [reach(kind="long"), reach(kind="short")] == [3.25, 1.25]
    assert list(world.robot("r").joints) == ["wrist"]
    assert reach(kind="long", hand=False) == 0.5
    put(arm.parents[1] / "config/sizes.yaml", "long: {reach: 5}")
    assert reach(kind="long") == 5.25
    with raises("invalid_argument", "give its argument 'kind' in xacro_args"):
        reach()
    with raises("invalid_argument", "no xacro argument 'hands'; did you mean 'hand'"):
        reach(kind="long", hands=False)
    with raises("not_found", "hand.xacro: cannot find the package 'hands'.*package_paths"):
        world.spawn("s", model=arm, xacro_args={"kind": "long"})
    with raises("invalid_argument", "xacro_args must map"):
        reach(kind=[1])
    with raises("invalid_argument", "xacro_args needs a model that is a xacro file"):
        world.spawn("s", model=write(tmp_path / "r.urdf", ""), xacro_args={"a": 1})


def test_text_is_read_as_if_it_lay_in_the_current_folder(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_cube(tmp_path / "meshes/é.stl", 3)
    text = f'\n  <?xml version="1.0" encoding="latin1"?><robot>{with_mesh("meshes/é.stl")}</robot>'
    assert world.spawn("a", model=text).bounds.max() == 1.5
    scaled = macros(
        '<xacro:arg name="k" default="1"/>' + with_mesh("meshes/é.stl", 'scale="$(arg k) 1 1"')
    )
    assert world.spawn("b", model=scaled, xacro_args={"k": 2}).bounds.max() == 3
    assert (
        world.spawn("c", model=put(tmp_path / "r.urdf", scaled), xacro_args={"k": 4}).bounds.max()
        == 6
    )
    with raises("bad_model", r"\(text\).urdf: line 2: it is not XML"):
        world.spawn("d", model="<robot>\n<link")
    with raises("not_found", "line 1: cannot find the mesh 'b.stl'"):
        world.spawn("d", model=f"<robot>{with_mesh('b.stl')}</robot>")


@pytest.mark.parametrize(
    ("body", "code", "message"),
    [
        ("<link", "bad_model", "cut short or damaged.*line 2"),
        ("", "bad_model", "no links"),
        ("<xacro:wheel/>", "bad_model", "unknown macro name: xacro:wheel"),
        ('<link name="${width}"/>', "bad_model", "name 'width' is not defined"),
        ('<xacro:include filename="r.xacro"/>', "bad_model", "never end"),
        ('<xacro:include filename="b.xacro"/>', "not_found", "b.xacro: there is no such file"),
        ('<xacro:include filename="../../far.xacro"/>', "not_found", "far from the robot"),
        ("<a>${xacro.load_yaml('../../far.xacro')}</a>", "not_found", "far from the robot"),
        ("<a>${(lambda: ().__class__)()}</a>", "bad_model", "may not use '__class__'"),
        ("<a>${(a for a in ()).gi_frame}</a>", "bad_model", "may not use 'gi_frame'"),
        ("<a>$(eval open)</a>", "bad_model", "'open' is not defined"),
    ],
)
def test_what_is_wrong_is_named(world, tmp_path, body, code, message):
    put(tmp_path / "far.xacro", macros(f'<link name="a">{BOX}</link>'))
    with raises(code, message):
        world.spawn("r", model=put(tmp_path / "a/b/r.xacro", macros(body)))


def test_a_converter_that_hangs_or_dies_costs_only_an_error(world, monkeypatch):
    box = macros(f'<xacro:arg name="a" default="1"/><link name="a">{BOX}</link>')
    with monkeypatch.context() as patch, raises("limit_exceeded", "more than 0.2 seconds"):
        patch.setattr(child, "MOST_SECONDS", 0.2)
        world.spawn("r", model=box.replace("<link", "${python.sum(python.range(10**14))}<link"))
    np.testing.assert_allclose(world.spawn("a", model=box).bounds[1], 0.1)
    for idle in child._idle:
        idle.kill(), idle.wait()
    np.testing.assert_allclose(world.spawn("b", model=box + " ").bounds[1], 0.1)


def test_in_a_folder_it_is_one_object_with_its_includes_and_meshes(tmp_path, arm):
    put(arm.with_name("colours.xacro"), macros('<material name="red"/>'))
    write_cube(tmp_path / "src/saw.stl")
    keys = {"xacro_args": {"kind": "long"}, "package_paths": str(tmp_path / "a/b")}
    recipe = Recipe.load({"models": {"path": str(tmp_path / "src"), **keys}})
    assert [model.name for model in recipe.models] == ["arm-main/urdf/arm.urdf.xacro", "saw.stl"]
    used = {name.rpartition("/")[2] for name in recipe.assets()}
    assert {"base.xacro", "hand.xacro", "sizes.yaml", "palm.stl", "base.stl"} <= used
    assert recipe.to_dict()["models"][0]["xacro_args"] == {"kind": "long"}


def test_an_expression_alone_is_expanded_with_the_present_environment(world, monkeypatch):
    link = (
        '<link name="a"><visual><geometry><box size="$(env SIDE) 1 1"/></geometry></visual></link>'
    )
    for side in 2, 3:
        monkeypatch.setenv("SIDE", str(side))
        assert world.spawn(str(side), model=macros(link)).bounds[1][0] == side / 2


def test_so_is_one_in_any_attribute_that_the_importer_reads(world):
    unread = '<gazebo/><transmission name="${lost}"><type/></transmission>'
    link = (
        '<link name="arm${1 + 1}"><visual><geometry><box size="1 1 1"/></geometry></visual></link>'
    )
    assert list(world.spawn("a", model=macros(link)).parts) == ["arm2"]
    plain = macros(unread + link.replace("${1 + 1}", ""))
    assert list(world.spawn("b", model=plain).parts) == ["arm"]
