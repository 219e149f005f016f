# A program of its own, so that a damaged model can take down nothing but its own import.
importer = executable(
  'lenscast-import',
  'assimp_io.c', 'assimp_material.c', 'assimp_mesh.c', 'assimp_scene.c', 'cache.c', 'confine.c',
  'files.c', 'gltf.c', 'gltf_animation.c', 'gltf_data.c', 'gltf_json.c', 'gltf_material.c',
  'gltf_mesh.c', 'gltf_scene.c', 'image_decode.c', 'images.c', 'import.c', 'main.c', 'mtl.c',
  'obj.c', 'paint.c', 'picture.c', 'ply.c', 'ply_parse.c', 'polygon.c', 'samples.c', 'scan.c',
  'stl.c',
  dependencies: [model, cjson, sodium, dependency('assimp'), dependency('stb'),
                 turbojpeg],
  install: true)
