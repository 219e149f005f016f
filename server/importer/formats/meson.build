# A reader for each format.
needs = [importer_bake, importer_process, cjson, dependency('expat'), cc.find_library('dl', required: false),
         dependency('libzip'),
         assimp.partial_dependency(compile_args: true, includes: true)]
sources = files(
  'assimp/animation.c', 'assimp/collada.c', 'assimp/nodes.c', 'assimp/skin.c',
  'assimp/io.c', 'assimp/library.c', 'assimp/material.c', 'assimp/mesh.c', 'assimp/references.c',
  'assimp/scene.c', 'gltf/animation.c', 'gltf/convert.c', 'gltf/data.c', 'gltf/gltf.c',
  'gltf/draco.c', 'gltf/lights.c', 'gltf/meshopt.c', 'gltf/variants.c',
  'gltf/json.c', 'gltf/material.c', 'gltf/mesh.c', 'gltf/scene.c', 'import.c', 'mtl.c', 'obj.c',
  'obj_faces.c', 'picture.c', 'ply.c', 'ply_parse.c', 'stl.c', 'urdf/axis.c', 'urdf/shape.c',
  'urdf/urdf.c', 'urdf/visual.c', 'urdf/xml.c',
  'threemf/document.c', 'threemf/mesh.c', 'threemf/package.c', 'threemf/threemf.c')
c_args = [
  '-DASSIMP_FILE="libassimp.so.@0@"'.format(assimp.version().split('.')[0]),
  '-DASSIMP_FOLDER="@0@"'.format(
    assimp.get_variable(pkgconfig: 'libdir', default_value: '/usr/lib'))]
