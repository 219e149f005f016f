"""STEP and IGES, written by Open CASCADE from solids whose shapes are known."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import lenscast
from support import raises

pytest.importorskip("cascadio")
pytest.importorskip("OCP")

from OCP.BRepPrimAPI import BRepPrimAPI_MakeBox, BRepPrimAPI_MakeSphere, BRepPrimAPI_MakeTorus
from OCP.gp import gp_Trsf, gp_Vec
from OCP.IGESCAFControl import IGESCAFControl_Writer
from OCP.Interface import Interface_Static
from OCP.Quantity import Quantity_Color, Quantity_TOC_sRGB
from OCP.STEPCAFControl import STEPCAFControl_Writer
from OCP.TCollection import TCollection_ExtendedString
from OCP.TDataStd import TDataStd_Name
from OCP.TDocStd import TDocStd_Document
from OCP.TopLoc import TopLoc_Location
from OCP.XCAFDoc import XCAFDoc_ColorSurf, XCAFDoc_DocumentTool

pytestmark = [pytest.mark.once, pytest.mark.parametrize("suffix", [".step", ".igs"])]

RADIUS = 0.02
ORANGE, BLUE = (1, 0.5, 0), (0, 0.25, 1)
ABOVE = lenscast.Camera(
    200, 200, lens="orthographic", view_width=0.2, eye=(0, 0, 1), target=(0, 0, 0)
)


def write(path, unit="MM", round_part=None):
    """A block of 10 x 20 x 30 mm from x = 40 mm, and a ball or `round_part` about the origin."""
    document = TDocStd_Document(TCollection_ExtendedString("BinXCAF"))
    XCAFDoc_DocumentTool.SetLengthUnit_s(document, 0.001)
    shapes = XCAFDoc_DocumentTool.ShapeTool_s(document.Main())
    colors = XCAFDoc_DocumentTool.ColorTool_s(document.Main())
    assembly = shapes.NewShape()
    for name, maker, x, color in (
        ("block", BRepPrimAPI_MakeBox(10, 20, 30), 40, ORANGE),
        (
            "ball",
            BRepPrimAPI_MakeSphere(1000 * RADIUS) if round_part is None else round_part,
            0,
            BLUE,
        ),
    ):
        label, placing = shapes.AddShape(maker.Shape(), False), gp_Trsf()
        placing.SetTranslation(gp_Vec(x, 0, 0))
        TDataStd_Name.Set_s(label, TCollection_ExtendedString(name))
        colors.SetColor(label, Quantity_Color(*color, Quantity_TOC_sRGB), XCAFDoc_ColorSurf)
        shapes.AddComponent(assembly, label, TopLoc_Location(placing))
    shapes.UpdateAssemblies()
    kind, writer = (
        ("step", STEPCAFControl_Writer)
        if path.suffix == ".step"
        else ("iges", IGESCAFControl_Writer)
    )
    writer()  # It declares the setting.
    assert Interface_Static.SetCVal_s(f"write.{kind}.unit", unit)
    assert writer().Perform(document, str(path))
    return path


@pytest.mark.parametrize("unit", ["MM", "INCH", "M"])
def test_units_parts_and_colours(world, tmp_path, suffix, unit):
    made = world.spawn("cad", model=write(tmp_path / f"a{suffix}", unit))
    assert_allclose(made.bounds, [[-RADIUS] * 3, (0.05, RADIUS, 0.03)], atol=1e-4)
    world.configure(lights=[{"type": "ambient", "intensity": 1}])
    frame = world.capture(ABOVE, ["rgb", "depth", "part"])
    block, ball = (90, 145), (100, 100)
    assert frame["depth"][block] == pytest.approx(0.97, abs=1e-6)
    assert (frame["part"] == frame["part"][block]).sum() == 10 * 20
    assert len(made.parts) == 2 and frame["part"][block] != frame["part"][ball]
    assert suffix != ".step" or set(made.parts) == {"block", "ball"}
    for pixel, color in (block, ORANGE), (ball, BLUE):
        world.spawn("twin", shape="plane", color=color, roughness=0.6, position=(0, 0, 0.5))
        assert_allclose(frame["rgb"][pixel], world.capture(ABOVE)["rgb"][pixel], atol=3)
        world.remove("twin")


@pytest.mark.parametrize("tolerance", [None, 1e-5])
def test_surfaces_are_within_the_tolerance(world, tmp_path, suffix, tolerance):
    world.spawn("cad", model=write(tmp_path / f"a{suffix}"), tolerance=tolerance)
    depth = world.capture(ABOVE, ["depth"])["depth"].astype(float)
    x, y = np.meshgrid(*[(np.arange(200) - 99.5) / 1000] * 2)
    on_ball = (depth > 0) & (x < 0.03)
    radii = np.linalg.norm([x, y, 1 - depth], axis=0)[on_ball]
    assert on_ball.sum() > 1200
    assert np.abs(radii - RADIUS).max() < (tolerance or 1e-4) + 2e-7


@pytest.mark.parametrize(("ring", "tube"), [(0, 0.5), (0.6, 0.2)])
def test_so_are_large_ones_that_curve_both_ways(world, tmp_path, suffix, ring, tube):
    sizes = 1000 * ring, 1000 * tube
    part = BRepPrimAPI_MakeTorus(*sizes) if ring else BRepPrimAPI_MakeSphere(sizes[1])
    world.spawn("cad", model=write(tmp_path / f"a{suffix}", round_part=part))
    camera = lenscast.Camera(
        200, 200, lens="orthographic", view_width=2, eye=(0, 0, 1), target=(0, 0, 0)
    )
    depth = world.capture(camera, ["depth"])["depth"].astype(float)
    across = np.hypot(*np.meshgrid(*[(np.arange(200) - 99.5) / 100] * 2))
    radii = np.hypot(across - ring, 1 - depth)[(depth > 0) & (across > 0.1)]
    assert len(radii) > 7000 and np.abs(radii - tube).max() < 1e-4


def test_a_unit_overrides_the_files(world, tmp_path, suffix):
    made = world.spawn("cad", model=write(tmp_path / f"a{suffix}", "INCH"), unit="m")
    assert made.bounds[1][0] == pytest.approx(50 / 25.4)


@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
def test_a_file_that_is_cut_short_is_refused(world, tmp_path, suffix, share):
    path = write(tmp_path / f"a{suffix}")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with raises("bad_model", "cut short"):
        world.spawn("cad", model=path)
    assert not world.objects()


def test_a_file_that_lacks_a_face_is_refused(world, tmp_path, suffix):
    path = write(tmp_path / f"a{suffix}")
    plane = rb"#\d+ = PLANE\([^;]*;" if suffix == ".step" else rb"(?m)^1(08|28),.*\n"
    path.write_bytes(re.sub(plane, b"", path.read_bytes(), count=1))
    with raises("bad_model", "damaged: (#.* needs the missing|it has .* lines)"):
        world.spawn("cad", model=path)
