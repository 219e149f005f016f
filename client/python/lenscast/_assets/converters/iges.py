"""IGES files, through OCP, since cascadio drops their colours and parts."""

from __future__ import annotations

import re
from pathlib import Path

from OCP.BRepMesh import BRepMesh_IncrementalMesh
from OCP.collections import IndexedDataMap_TCollection_AsciiString_TCollection_AsciiString as Texts
from OCP.IFSelect import IFSelect_RetDone
from OCP.IGESCAFControl import IGESCAFControl_Reader
from OCP.Message import Message_ProgressRange
from OCP.RWGltf import RWGltf_CafWriter
from OCP.TCollection import TCollection_AsciiString, TCollection_ExtendedString
from OCP.TDocStd import TDocStd_Document
from OCP.XCAFDoc import XCAFDoc_DocumentTool

from ..._errors import BadModelError
from . import cad
from .job import Job


def convert(job: Job) -> Path:
    _check_lines(job.source.read_bytes())
    document = TDocStd_Document(TCollection_ExtendedString("BinXCAF"))
    XCAFDoc_DocumentTool.SetLengthUnit_s(document, 0.001)
    reader = IGESCAFControl_Reader()
    if reader.ReadFile(str(job.source)) != IFSelect_RetDone or not reader.Transfer(document):
        raise BadModelError("the file is damaged, or has no surfaces")
    BRepMesh_IncrementalMesh(reader.OneShape(), cad.tolerance_mm(job), False, cad.ANGLE, True)
    file = job.folder / "meshed.glb"
    writer = RWGltf_CafWriter(TCollection_AsciiString(str(file)), True)
    writer.SetMergeFaces(True)
    writer.Perform(document, Texts(), Message_ProgressRange())
    content = file.read_bytes()
    file.unlink()
    return cad.finish(job, content, reader.IGESModel().GlobalSection().UnitValue() / 1000)


def _check_lines(content: bytes) -> None:
    """Open CASCADE would mesh whatever is left. The last line counts those of each section."""
    if not (counts := re.search(rb"S *\d+G *\d+D *(\d+)P *(\d+) *T *\d+\W*$", content[-4096:])):
        raise BadModelError("the file is cut short, or is not IGES: it lacks the terminate section")
    wanted = int(counts[1]) + int(counts[2])
    found = len(re.findall(rb"[DP][ \d]{6}\d", content[: -len(counts[0])]))
    if found < wanted:
        raise BadModelError(
            f"the file is damaged: it has {found} of its {wanted} lines of entities"
        )
