"""Writes small model files whose right reading is known."""

import base64
import io
import json
import struct

import numpy as np
from PIL import Image

# A 2 x 1 rectangle that stands off the origin, so that any turn or recentring shows.
CORNERS = np.array([[1, 2, 3], [3, 2, 3], [3, 3, 3], [1, 3, 3]], "f4")
FACES = np.array([[0, 1, 2], [0, 2, 3]])
TRIANGLES = CORNERS[FACES]
RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)

VERTICES = "".join(f"v {x} {y} {z}\n" for x, y, z in CORNERS)
OBJ = VERTICES + "f 1 2 3\nf 1 3 4\n"
TEXTURED_OBJ = (
    f"mtllib a.mtl\n{VERTICES}vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
    "usemtl skin\nf 1/1 2/2 3/3\nf 1/1 3/3 4/4\n"
)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def picture(pixels, kind="PNG"):
    """An image file of an array, or of one colour."""
    array = np.array(pixels, "u1")
    file = io.BytesIO()
    Image.fromarray(np.tile(array, (8, 8, 1)) if array.ndim == 1 else array).save(file, kind)
    return file.getvalue()


def textured(library="map_Kd a.png", **others):
    files = {"a.obj": TEXTURED_OBJ, "a.mtl": f"newmtl skin\n{library}\n"}
    return files | ({f"a.{kind}": data for kind, data in others.items()} or {"a.png": picture(RED)})


def ply(encoding="ascii", corners=CORNERS):
    header = (
        f"ply\nformat {encoding} 1.0\nelement vertex 4\n"
        "property float x\nproperty float y\nproperty float z\n"
        "property uchar red\nproperty uchar green\nproperty uchar blue\n"
        "element face 2\nproperty list uchar int vertex_indices\nend_header\n"
    )
    rows = [("3f3B", *corner, 255, 128, 0) for corner in corners]
    rows += [("B3i", 3, *face) for face in FACES]
    if encoding == "ascii":
        return (header + "".join(" ".join(map(str, row[1:])) + "\n" for row in rows)).encode()
    order = "<" if "little" in encoding else ">"
    return header.encode() + b"".join(struct.pack(order + row[0], *row[1:]) for row in rows)


def text_stl():
    loops = ["".join(f"   vertex {x} {y} {z}\n" for x, y, z in face) for face in TRIANGLES]
    facets = [f" facet normal 0 0 0\n  outer loop\n{loop}  endloop\n endfacet\n" for loop in loops]
    return f"solid plate\n{''.join(facets)}endsolid plate\n".encode()


def binary_stl(triangles=TRIANGLES):
    faces = [bytes(12) + face.astype("<f4").tobytes() + bytes(2) for face in triangles]
    return b"solid, though binary".ljust(80) + struct.pack("<I", len(faces)) + b"".join(faces)


def collada(asset="", image=None):
    surface = "<color>\n 1 0 0 1 </color>"
    if image:
        surface = '<texture texture="picture" texcoord="UV"/>'
    return f"""<?xml version="1.0" encoding="utf-8"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset>{asset}</asset>
<library_images><image id="picture"><init_from>{image or ""}</init_from></image></library_images>
<library_effects><effect id="effect"><profile_COMMON><technique sid="common">
  <lambert><diffuse>{surface}</diffuse></lambert>
</technique></profile_COMMON></effect></library_effects>
<library_materials><material id="paint"><instance_effect url="#effect"/></material>
</library_materials>
<library_geometries><geometry id="plate"><mesh>
  <source id="xyz"><float_array id="numbers" count="12">0 0 0 2 0 0 2 1 0 0 1 0</float_array>
    <technique_common><accessor source="#numbers" count="4" stride="3">
      <param name="X" type="float"/><param name="Y" type="float"/><param name="Z" type="float"/>
    </accessor></technique_common></source>
  <source id="uv"><float_array id="pairs" count="8">0 0 1 0 1 1 0 1</float_array>
    <technique_common><accessor source="#pairs" count="4" stride="2">
      <param name="S" type="float"/><param name="T" type="float"/>
    </accessor></technique_common></source>
  <vertices id="points"><input semantic="POSITION" source="#xyz"/></vertices>
  <triangles count="2" material="slot"><input semantic="VERTEX" source="#points" offset="0"/>
    <input semantic="TEXCOORD" source="#uv" offset="0" set="0"/><p>0 1 2 0 2 3</p></triangles>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="scene"><node id="n1" name="lid">
  <translate>1 2 3</translate>
  <instance_geometry url="#plate"><bind_material><technique_common>
    <instance_material symbol="slot" target="#paint"/>
  </technique_common></bind_material></instance_geometry>
</node></visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#scene"/></scene>
</COLLADA>""".encode()


def fbx(up_axis=1, sign=1, centimetres=1, image="a.png"):
    return f"""; FBX 7.4.0 project file
FBXHeaderExtension:  {{
    FBXHeaderVersion: 1003
    FBXVersion: 7400
}}
GlobalSettings:  {{
    Properties70:  {{
        P: "UpAxis", "int", "Integer", "",{up_axis}
        P: "UpAxisSign", "int", "Integer", "",{sign}
        P: "UnitScaleFactor", "double", "Number", "",{centimetres}
    }}
}}
Objects:  {{
    Geometry: 1, "Geometry::", "Mesh" {{
        Vertices: *12 {{
            a: 0,0,0,2,0,0,2,1,0,0,1,0
        }}
        PolygonVertexIndex: *4 {{
            a: 0,1,2,-4
        }}
        LayerElementUV: 0 {{
            MappingInformationType: "ByPolygonVertex"
            ReferenceInformationType: "Direct"
            UV: *8 {{
                a: 0,0,1,0,1,1,0,1
            }}
        }}
        LayerElementMaterial: 0 {{
            MappingInformationType: "AllSame"
            ReferenceInformationType: "IndexToDirect"
            Materials: *1 {{
                a: 0
            }}
        }}
        Layer: 0 {{
            LayerElement:  {{
                Type: "LayerElementUV"
                TypedIndex: 0
            }}
            LayerElement:  {{
                Type: "LayerElementMaterial"
                TypedIndex: 0
            }}
        }}
    }}
    Model: 2, "Model::lid", "Mesh" {{
        Properties70:  {{
            P: "Lcl Translation", "Lcl Translation", "", "A",1,2,3
        }}
    }}
    Material: 3, "Material::paint", "" {{
        ShadingModel: "lambert"
    }}
    Texture: 4, "Texture::picture", "" {{
        RelativeFilename: "{image}"
    }}
}}
Connections:  {{
    C: "OO",2,0
    C: "OO",1,2
    C: "OO",3,2
    C: "OP",4,3, "DiffuseColor"
}}""".encode()


class Gltf(dict):
    """A document with the rectangle on one node, for tests to add to."""

    def __init__(self):
        super().__init__(asset={"version": "2.0"}, accessors=[], bufferViews=[])
        self.binary = b""
        self.attributes = {"POSITION": self.accessor(CORNERS)}
        self.primitive = {
            "attributes": self.attributes,
            "indices": self.accessor(FACES.ravel(), "u2"),
        }
        self.update(meshes=[{"primitives": [self.primitive]}], nodes=[{"mesh": 0}])
        self.update(scenes=[{"nodes": [0]}])

    def view(self, data, **keys):
        view = {"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data), **keys}
        self.binary += data + bytes(-len(data) % 4)
        self["bufferViews"].append(view)
        return len(self["bufferViews"]) - 1

    def move_corners(self):
        """Puts the second and fourth at (7, 8, 9) and (4, 5, 6), by a sparse accessor."""
        self["accessors"][0]["sparse"] = {
            "count": 2,
            "indices": {"bufferView": self.view(bytes([1, 3])), "componentType": 5121},
            "values": {"bufferView": self.view(np.float32([7, 8, 9, 4, 5, 6]).tobytes())},
        }

    def accessor(self, values, kind="f4", **keys):
        array = np.array(values, kind).reshape(len(values), -1)
        width = array.shape[1]
        accessor = {
            "bufferView": self.view(array.tobytes()),
            "componentType": 5120 + ["i1", "u1", "i2", "u2", "", "u4", "f4"].index(kind),
            "count": len(array),
            "type": {1: "SCALAR", 16: "MAT4"}.get(width, f"VEC{width}"),
        }
        self["accessors"].append(accessor | keys)
        return len(self["accessors"]) - 1

    def texture(self, colour, **keys):
        images, textures = self.setdefault("images", []), self.setdefault("textures", [])
        images.append({"bufferView": self.view(picture(colour)), "mimeType": "image/png"})
        textures.append({"source": len(images) - 1, **keys})
        return {"index": len(textures) - 1}

    def text(self, uri=None):
        uri = (
            uri or "data:application/octet-stream;base64," + base64.b64encode(self.binary).decode()
        )
        return json.dumps(self | {"buffers": [{"byteLength": len(self.binary), "uri": uri}]})

    def glb(self):
        text = json.dumps(self | {"buffers": [{"byteLength": len(self.binary)}]}).encode()
        chunks = b"".join(
            struct.pack("<I4s", len(data), kind) + data
            for kind, data in ((b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", self.binary))
        )
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def rigged_gltf():
    """A textured rectangle with two joints, two morph targets and a clip of three channels."""
    gltf = Gltf()
    gltf.attributes.update(
        TEXCOORD_0=gltf.accessor([[0, 0]] * 4),
        JOINTS_0=gltf.accessor([[0, 1, 9, 9]] * 4, "u1"),
        WEIGHTS_0=gltf.accessor([[51, 204, 0, 0]] * 4, "u1", normalized=True),
    )
    gltf.primitive.update(material=0, targets=[{"POSITION": gltf.accessor([[0, 0, 1]] * 4)}, {}])
    gltf["materials"] = [{"pbrMetallicRoughness": {"baseColorTexture": gltf.texture(RED)}}]
    gltf["meshes"][0]["weights"] = [0.5, 0.25]
    gltf["nodes"] = [
        {"mesh": 0, "skin": 0, "translation": [100, 0, 0]},
        {"translation": [0, 2, 0]},
        {"translation": [0, 0, 5], "children": [1]},
    ]
    inverse_bind = np.eye(4)
    inverse_bind[1, 3] = -2
    binds = gltf.accessor([np.eye(4), inverse_bind.T])
    gltf["skins"] = [{"joints": [2, 1], "inverseBindMatrices": binds}]
    times = gltf.accessor([0, 1.5])
    tracks = [
        (1, "translation", "CUBICSPLINE", gltf.accessor(np.arange(18).reshape(6, 3))),
        (2, "rotation", "LINEAR", gltf.accessor([[0, 0, 0, -128]] * 2, "i1", normalized=True)),
        (0, "weights", "STEP", gltf.accessor([0, 1, 1, 0])),
    ]
    samplers = [{"input": times, "interpolation": t[2], "output": t[3]} for t in tracks]
    channels = [
        {"sampler": i, "target": {"node": t[0], "path": t[1]}} for i, t in enumerate(tracks)
    ]
    gltf["animations"] = [{"name": "wave", "samplers": samplers, "channels": channels}]
    return gltf
