# Only its headers are used here; assimp_library.c loads the rest when a file needs it.
assimp = dependency('assimp')
assimp_args = [
  '-DASSIMP_VERSION="@0@"'.format(assimp.version()),
  '-DASSIMP_FILE="libassimp.so.@0@"'.format(assimp.version().split('.')[0]),
  '-DASSIMP_FOLDER="@0@"'.format(
    assimp.get_variable(pkgconfig: 'libdir', default_value: '/usr/lib'))]

importing_needs = [model, cjson, sodium, turbojpeg, dependency('stb'), dependency('expat'),
                   dependency('libexif'),
                   assimp.partial_dependency(compile_args: true, includes: true),
                   cc.find_library('dl', required: false)]
importing_library = static_library(
  'importing',
  'assimp_io.c', 'assimp_library.c', 'assimp_material.c', 'assimp_mesh.c', 'assimp_scene.c',
  'cache.c', 'confine.c', 'files.c', 'gltf.c', 'gltf_animation.c', 'gltf_convert.c', 'gltf_data.c', 'gltf_json.c',
  'gltf_material.c', 'gltf_mesh.c', 'gltf_scene.c', 'image_decode.c', 'images.c', 'import.c',
  'mtl.c', 'obj.c', 'paint.c', 'picture.c', 'ply.c', 'ply_parse.c', 'polygon.c', 'samples.c',
  'scan.c', 'stl.c', 'twins.c', 'urdf.c', 'urdf_axis.c', 'urdf_shape.c',
  'urdf_visual.c', 'xml.c',
  c_args: assimp_args, dependencies: importing_needs)
importing = declare_dependency(dependencies: importing_needs, link_with: importing_library)

# A program of its own, so that a damaged model can take down nothing but its own import.
executable('lenscast-import', 'main.c', 'allocator.c', 'cache_room.c', 'sandbox.c',
           dependencies: importing, install: true)
