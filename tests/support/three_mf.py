"""Writes small 3MF files whose right reading is known."""

import io
import struct
import zipfile

from support.model_files import BLUE, CORNERS, FACES, RED, picture

SCHEMAS = "http://schemas.microsoft.com/3dmanufacturing"
PALETTES = """
<basematerials id="10">
  <base name="a" displaycolor="#FF0000"/><base name="b" displaycolor="#0000ff80"/>
</basematerials>
<m:colorgroup id="11">
  <m:color color="#00FF00"/><m:color color="#FFFFFF"/><m:color color="#00FF0033"/>
</m:colorgroup>
<m:compositematerials id="12" matid="10" matindices="1 0"><m:composite values="0.1 0.4"/>
</m:compositematerials>
<m:texture2d id="13" path="/3D/Textures/a%20b.png" tilestyleu="mirror" tilestylev="clamp"/>
<m:texture2dgroup id="14" texid="13">
  <m:tex2coord u="0.25" v="0.25"/><m:tex2coord u="0.25" v="0.75"/>
</m:texture2dgroup>
<m:multiproperties id="15" pids="10 11"><m:multi pindices="0 2"/></m:multiproperties>
<m:multiproperties id="16" pids="12 11" blendmethods="multiply"><m:multi pindices="0 1"/>
</m:multiproperties>
<m:multiproperties id="17" pids="11 14"><m:multi pindices="0 1"/></m:multiproperties>
"""


def solid(number, vertices=CORNERS, faces=FACES, keys="", looks=()):
    points = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in vertices)
    triangles = "".join(
        f'<triangle v1="{a}" v2="{b}" v3="{c}" {look}/>'
        for (a, b, c), look in zip(faces, looks or [""] * len(faces))
    )
    mesh = f"<mesh><vertices>{points}</vertices>\n<triangles>{triangles}</triangles></mesh>"
    return f'<object id="{number}" {keys}>{mesh}</object>'


def group(number, *components, keys=""):
    inside = "".join(f"<component {component}/>" for component in components)
    return f'<object id="{number}" {keys}><components>{inside}</components></object>'


def document(resources, build="", unit=None):
    declared = f'unit="{unit}"' if unit else ""
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<model {declared} xmlns="{SCHEMAS}/core/2015/02" '
        f'xmlns:m="{SCHEMAS}/material/2015/02" xmlns:p="{SCHEMAS}/production/2015/06">\n'
        f"<resources>{resources}</resources><build>{build}</build></model>"
    )


def members(resources, build='<item objectid="1"/>', unit=None):
    return {
        "_rels/.rels": (
            '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
            '<Relationship Id="a" Target="/a.png" Type="http://example.org/thumbnail"/>'
            f'<Relationship Id="b" Target="/3d/Root.model" Type="{SCHEMAS}/2013/01/3dmodel"/>'
            "</Relationships>"
        ),
        "3D/root.model": document(resources, build, unit),
    }


def painted(keys='pid="10" pindex="0"', looks=('pid="14" p1="0"', 'pid="11" p1="0" p2="1" p3="0"')):
    """The rectangle, in metres. The texture's top is red and its bottom blue."""
    image = {"3D/Textures/a b.png": picture([[RED] * 8] * 4 + [[BLUE] * 8] * 4)}
    return members(PALETTES + solid(1, keys=keys, looks=looks), unit="meter") | image


def assembly():
    """A lid, and an unnamed plate from another member that is turned a quarter about Z and raised
    by 5. The build doubles them, and places the lid again 7 along X."""
    turned = 'objectid="1" p:path="/3D/Objects/a.model" transform="0 1 0 -1 0 0 0 0 1 0 0 5"'
    resources = solid(1, keys='name="lid"') + group(2, 'objectid="1"', turned, keys='name="box"')
    build = (
        '<item objectid="2" transform="2 0 0 0 2 0 0 0 2 0 0 0"/>'
        '<item objectid="1" transform="1 0 0 0 1 0 0 0 1 7 0 0"/>'
    )
    return members(resources, build) | {"3D/Objects/a.model": document(solid(1, -CORNERS))}


def zipped(contents):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in contents.items():
            archive.writestr(name, data)
    return file.getvalue()


def claiming(size):
    """An archive whose directory gives its model that size."""
    data = zipped(members(solid(1)))
    at = data.rindex(b"PK\1\2") + 24
    return data[:at] + struct.pack("<I", size) + data[at + 4 :]
