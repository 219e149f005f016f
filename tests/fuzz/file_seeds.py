"""Small model files and robots that use every feature of our readers, each as {name: content}."""

import numpy as np

from support import ROOT, image_files, three_mf, web_gltf
from support import model_files as files
from support.model_files import BLUE, CORNERS, RED, Gltf, npy, picture, rigged_gltf

LIBRARY = """newmtl skin
Kd 0.5 0.2 0.1
Ks 1 1 1
Ke 0.1 0 0
Ns 200
illum 2
d 0.5
map_Kd -s 2 2 -o 0.5 0 -clamp on -bm 1 -blendu on a.png
map_d b.png
newmtl metal
Tr 0.1
Pr 0.3
Pm 1
map_Ke a.png
norm "sub\\B.PNG"
"""
GROUPS = """o lid
g left right
usemtl metal
v 0 0 0 1 0.5 0
v 2 0 0 1 1 0
v 2 2 0 0 0 1
v 1 0.5 0 0 0 1
v 0 2 0 0 0 1
vn 0 0 1
f -5//1 -4//1 -3//1 \\
 -2//1 -1//1
l 1 2
"""
PLY = """ply
format ascii 1.0
comment TextureFile a.png
element vertex 4
{}element face 2
property list uchar uint vertex_index
{}element tristrips 1
property list int int vertex_indices
end_header
"""
JOINTS = """<robot name="r">
<material name="m"><color rgba="1 0 0 0.5"/><texture filename="a.png"/></material>
<link name="a"><visual><geometry><mesh filename="package://p/a.obj"/></geometry></visual></link>
<link name="b"><visual><geometry><mesh filename="b.stl" scale="1 -2 1"/></geometry></visual></link>
<link name="c"><visual name="v"><geometry><mesh filename="c.glb"/></geometry></visual></link>
<link name="d"><visual><geometry><sphere radius="1"/></geometry><material name="m"/></visual></link>
<link name="e"><visual><geometry><capsule radius="1" length="2"/></geometry></visual></link>
<link name="f"><collision><geometry><box size="1 2 3"/></geometry></collision></link>
<joint name="j" type="continuous"><parent link="a"/><child link="b"/><axis xyz="0 1 0"/></joint>
<joint name="k" type="prismatic"><parent link="a"/><child link="c"/><mimic joint="j"/></joint>
<joint name="l" type="revolute"><parent link="c"/><child link="d"/>
<mimic joint="k" multiplier="2" offset="0.1"/>
<limit lower="-1" upper="2"/>
<origin xyz="1 2 3" rpy="0.1 0.2 0.3"/>
</joint>
<joint name="m" type="floating"><parent link="d"/><child link="e"/></joint>
<joint name="n" type="fixed"><parent link="d"/><child link="f"/></joint>
</robot>
"""


def ply(vertex_keys, face_keys, face_values):
    vertex = "".join(f"property float {key}\n" for key in ["x", "y", "z", *vertex_keys])
    rows = [f"{x} {y} {z}{' 0.5' * len(vertex_keys)}" for x, y, z in CORNERS]
    rows += [f"3 0 1 2 {face_values}", f"4 0 1 2 3 {face_values}", "8 0 1 3 2 -1 0 1 2\n"]
    return PLY.format(vertex, "".join(f"property {key}\n" for key in face_keys)) + "\n".join(rows)


def painted_gltf():
    gltf = Gltf()
    gltf.primitive["material"] = 0
    gltf.attributes.update(
        NORMAL=gltf.accessor([[0, 0, 1]] * 4),
        TEXCOORD_0=gltf.accessor(CORNERS[:, :2]),
        TEXCOORD_1=gltf.accessor([[64, 255]] * 4, "u1", normalized=True),
        COLOR_0=gltf.accessor([[65535, 13107, 0]] * 4, "u2", normalized=True),
    )
    gltf["samplers"] = [{"wrapS": 33071, "wrapT": 33648, "magFilter": 9728}]
    moved = {"offset": [5, 6], "rotation": 1, "scale": [2, 3], "texCoord": 1}
    red, blue = gltf.texture((*RED, 200), sampler=0), gltf.texture(BLUE)
    metal = {
        "baseColorFactor": [0.5, 0.25, 1, 0.75],
        "baseColorTexture": red | {"extensions": {"KHR_texture_transform": moved}},
        "metallicRoughnessTexture": blue,
        "roughnessFactor": 0.5,
    }
    extensions = {
        "KHR_materials_unlit": {},
        "KHR_materials_emissive_strength": {"emissiveStrength": 2},
        "KHR_materials_transmission": {"transmissionFactor": 0.5},
    }
    glossy = {"diffuseFactor": [1, 1, 1, 1], "diffuseTexture": red, "glossinessFactor": 0.5}
    gltf["materials"] = [
        {"pbrMetallicRoughness": metal, "alphaMode": "MASK", "alphaCutoff": 0.1},
        {"normalTexture": red | {"scale": 2}, "occlusionTexture": blue, "alphaMode": "BLEND"},
        {"emissiveTexture": red, "emissiveFactor": [1, 0.5, 0], "extensions": extensions},
        {"extensions": {"KHR_materials_pbrSpecularGlossiness": glossy}, "doubleSided": True},
    ]
    gltf["meshes"][0]["primitives"] += [
        {"attributes": gltf.attributes, "mode": mode, "material": mode - 3} for mode in (5, 6)
    ] + [gltf.primitive | {"material": 1}]
    return gltf


def nested_gltf():
    gltf = Gltf()
    gltf.move_corners()
    gltf["bufferViews"][0]["byteStride"] = 12
    copies = {"TRANSLATION": gltf.accessor(CORNERS), "SCALE": gltf.accessor(-CORNERS)}
    gltf["nodes"] += [
        {"mesh": 0, "name": "a", "rotation": [0, 0, 1, 0], "scale": [1, 2, 3]},
        {"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": copies}}},
        {"children": [2, 1], "matrix": [0, 2, 0, 0, -2, 0, 0, 0, 0, 0, 2, 0, 0, 0, 9, 1]},
    ]
    gltf.update(scene=1, scenes=[{"nodes": [0]}, {"nodes": [3]}])
    gltf["extensionsRequired"] = ["KHR_mesh_quantization"]
    return gltf


def models():
    painted, rigged = painted_gltf(), rigged_gltf()
    images = {"a.png": picture(RED), "b.png": picture((9, 9, 9, 9))}
    corner_keys = ["list uchar float texcoord", "int texnumber"]
    return [
        {"a.obj": files.OBJ},
        {"a.obj": files.OBJ.encode("utf-16")},
        {"a.obj": files.TEXTURED_OBJ + GROUPS, "a.mtl": LIBRARY, **images},
        *({"a.ply": files.ply(f"binary_{end}_endian")} for end in ("little", "big")),
        {"a.ply": files.ply()},
        {"a.ply": ply(["nx", "ny", "nz", "s", "t"], ["uchar red", "short green"], "9 9"), **images},
        {"a.ply": ply([], corner_keys, "6 0 0 1 0 1 1 0"), **images},
        {"a.stl": files.text_stl()},
        {"a.stl": files.binary_stl()},
        {"a.3mf": three_mf.zipped(three_mf.painted())},
        {"a.glb": rigged.glb()},
        {"a.gltf": rigged.text("a%20b.bin"), "a b.bin": rigged.binary},
        {"a.gltf": painted.text("a.bin"), "a.bin": painted.binary},
        {"a.gltf": nested_gltf().text()},
        {"a.gltf": web_gltf.with_lights().text()},
        {"a.gltf": web_gltf.with_variants().text(), "<variant>": "blue"},
        *({file.name: file.read_bytes()} for file in sorted(web_gltf.FOLDER.glob("meshopt*"))),
        *({file.name: file.read_bytes()} for file in sorted(web_gltf.FOLDER.glob("*.ktx2"))),
        *({f"a.{kind}": image_files.tagged(kind)} for kind in ("png", "jpeg", "webp", "tiff")),
        {"a.tif": image_files.tiff(np.ones((3, 20, 3), "f2"), tile=(16, 16))},
        {"a.npy": npy(np.ones((2, 4, 3), "f4"))},
        {"a.npy": npy(np.ones((3, 2), "u1"))},
        {"a.hdr": b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 4\n" + b"\x80\x40\x20\x81" * 8},
    ]


def robots():
    meshes = files.textured() | {"b.stl": files.text_stl(), "c.glb": rigged_gltf().glb()}
    arm = (ROOT / "examples" / "arm.urdf").read_text()
    return [{"a.urdf": arm}, {"a.urdf": JOINTS, **meshes}]


def archives():
    return [three_mf.painted(), three_mf.assembly()]
