# A program of its own, so that a damaged model can take down nothing but its own import.
importer = executable(
  'lenscast-import',
  'assimp_io.c', 'assimp_material.c', 'assimp_mesh.c', 'assimp_scene.c', 'cache.c', 'confine.c',
  'files.c', 'image_decode.c', 'images.c', 'import.c', 'main.c', 'mtl.c', 'obj.c', 'paint.c',
  'scan.c', 'stl.c',
  dependencies: [model, cjson, sodium, dependency('assimp'), dependency('stb'),
                 dependency('libturbojpeg')],
  install: true)
