"""3MF files: their units, parts and colours, as the 3MF Consortium's specifications give them."""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lenscast
from support import FLAT_LIGHT, three_mf
from support.baked import BLEND, CLAMP, COLOR, MIRROR, RefusedError, Z, bake, bake_or_refuse
from support.model_files import BLUE, GREEN, RED, TRIANGLES
from support.three_mf import claiming, group, members, painted, solid, zipped

METRES = {None: 1e-3, "micron": 1e-6, "centimeter": 0.01, "inch": 0.0254, "foot": 0.3048}


def baked(contents):
    return bake({"a.3mf": zipped(contents)})


@pytest.mark.parametrize("unit", METRES)
def test_units(unit):
    model = baked(members(solid(1), unit=unit))
    assert (model.unit, model.up_axis, model.warnings) == (METRES[unit], Z, [])
    assert_array_equal(model.triangles(), TRIANGLES)


def test_components_are_named_parts_that_share_their_meshes():
    model = baked(three_mf.assembly())
    x, y, z = np.moveaxis(-TRIANGLES, 2, 0)
    wanted = [2 * TRIANGLES, 2 * np.stack([-y, x, z + 5], 2), TRIANGLES + np.array([7, 0, 0])]
    assert_array_equal(model.triangles(), np.concatenate(wanted))
    assert (model.names(), len(model.meshes)) == (["lid", "box", "lid"], 2)


@pytest.mark.parametrize(
    ("look", "color", "parts"),
    [
        ("", GREEN, 1),
        ('p1="1"', (255, 255, 255), 1),
        ('pid="10" p1="0"', RED, 1),
        ('pid="12" p1="0"', (204, 0, 51), 1),
        ('pid="15" p1="0"', (204, 51, 0), 1),
        ('pid="16" p1="0"', (204, 0, 51), 1),
        ('pid="14" p1="0"', BLUE, 2),
        ('pid="14" p1="1"', RED, 2),
        ('pid="17" p1="0"', RED, 2),
    ],
)
def test_a_triangle_has_its_own_colour_or_its_objects(world, tmp_path, look, color, parts):
    path = tmp_path / "a.3MF"
    path.write_bytes(zipped(painted('pid="11" pindex="0"', ("", look))))
    world.configure(lights=FLAT_LIGHT)
    assert len(world.spawn("plate", model=path).parts) == parts
    camera = lenscast.Camera(
        40, 20, lens="orthographic", view_width=2, eye=(2, 2.5, 4), target=(2, 2.5, 3)
    )
    rgb = world.capture(camera, "rgb")["rgb"]
    assert_allclose([rgb[16, 34], rgb[3, 5]], [GREEN, color], atol=1)


def test_corners_alpha_and_tiling():
    model = baked(painted())
    assert_array_equal(model.corners("colors")[0, :, :3], [(0, 1, 0), (1, 1, 1), (0, 1, 0)])
    texture = model.material(1)["textures"][COLOR]
    assert (texture["wrap_u"], texture["wrap_v"]) == (MIRROR, CLAMP)
    glass = baked(painted('pid="10" pindex="1"', ())).material()
    assert glass["alpha"] == BLEND
    assert_allclose(glass["color"], (0, 0, 1, 128 / 255))


@pytest.mark.parametrize(
    ("contents", "warning"),
    [
        (painted('pid="10" pindex="2"', ()), "does not define are taken as grey"),
        (dict(list(painted().items())[:2]), "without a texture: the archive lacks '/3D/Tex"),
        (
            members(
                solid(2) + solid(3, keys='type="other"') + group(1, 'objectid="2"', 'objectid="3"')
            ),
            "'other', which are not printed",
        ),
    ],
)
def test_what_costs_a_warning(contents, warning):
    model = baked(contents)
    assert (len(model.triangles()), len(model.warnings)) == (2, 1)
    assert warning in model.warnings[0]


BEAMS = '<object id="1"><mesh><b:beamlattice xmlns:b="urn:beams"/></mesh></object>'
DOUBLING = "".join(group(i, *[f'objectid="{i + 1}"'] * 9) for i in range(1, 30))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"solid plate", "not a 3MF"),
        (zipped(painted())[:-30], "cut short"),
        (claiming(2**32 - 2), "may unpack to 4096 MB"),
        (claiming(9), "damaged in the archive"),
        (zipped({"a.txt": ""}), "lacks '/3D/3dmodel.model'"),
        (zipped({"3D/3dmodel.model": "<html/>"}), "not a 3MF model"),
        (zipped({"3D/3dmodel.model": "<!DOCTYPE a [<!ENTITY b 'c'>]><model/>"}), "DOCTYPE"),
        (zipped(members(solid(1)[:-3])), "line 4: the XML is damaged"),
        (zipped(members(solid(1), unit="yard")), "'unit' of <model> must be micron, .*'yard'"),
        (zipped(members(solid(1, [("1 m", 0, 0)]))), "line 3: the 'x' of <vertex>"),
        (zipped(members(solid(1, faces=[(0, 1, 4)]))), "vertex 4, but there are only 4"),
        (zipped(members(solid(1, faces=[(0, 1, -1)]))), "'v3' of <triangle> must be a whole"),
        (zipped(members(solid(1) * 2)), "two resources have the id 1"),
        (zipped(members(solid(1), build="")), "<build> has no objects"),
        (zipped(members(solid(2))), "has no object 1"),
        (zipped(members(group(1, 'objectid="1"'))), "contains itself"),
        (zipped(members(DOUBLING + group(30))), "may have 1048576 parts"),
        (zipped(members(BEAMS)), "<beamlattice> is not read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_say_why(data, message):
    with pytest.raises(RefusedError, match=message):
        bake({"a.3mf": data})


def test_sizes_may_be_in_zip64_fields(monkeypatch):
    monkeypatch.setattr("zipfile.ZIP64_LIMIT", 0)  # As lib3mf and slicers write them.
    assert len(bake({"a.3mf": zipped(members(solid(1)))}).triangles()) == 2


def test_a_damaged_archive_never_crashes_the_importer():
    data, rng = zipped(three_mf.assembly()), random.Random(0)
    for at in rng.sample(range(len(data)), 30):
        bake_or_refuse({"a.3mf": data[:at] + rng.randbytes(2) + data[at + 2 :]})
