cc = meson.get_compiler('c')
# Unfused products give the same bits on every processor, and let no ray slip between triangles.
add_project_arguments('-D_GNU_SOURCE', '-DLENSCAST_VERSION="@0@"'.format(meson.project_version()),
                      '-Wshadow', '-Wvla', '-Wstrict-prototypes', '-Wmissing-prototypes',
                      '-Wno-psabi', '-fno-math-errno', '-ffp-contract=off', language: 'c')
includes = include_directories('.', '..')

assimp = dependency('assimp')  # Only its headers; it is loaded when a file needs it.
cjson = dependency('libcjson')
libm = cc.find_library('m')
libuv = dependency('libuv')
meshoptimizer = cc.find_library('meshoptimizer', has_headers: 'meshoptimizer.h')
sodium = dependency('libsodium')
turbojpeg = dependency('libturbojpeg')
shaders = declare_dependency(sources: shader_headers)
wire = declare_dependency(
  link_with: static_library('wire', '../proto/frame.c', include_directories: includes))

instruction_sets = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {'avx2': ['-mavx2', '-mfma', '-DWITH_AVX2'],
                       'avx512': ['-mavx512bw', '-mavx512dq', '-mavx512vl', '-mfma', '-DWITH_AVX512']}
endif

# Each folder is a library, named as its path is: core_base. Its meson.build gives its `sources`, the
# libraries that it `needs`, and any `kernels`, which are compiled for each instruction set.
folders = [
  'core/base', 'core/json',
  'common/model', 'common/animation', 'common/camera', 'common/quality', 'common/portal',
  'common/scene', 'common/terrain', 'common/png',
  'daemon/net', 'daemon/assets', 'daemon/groom', 'daemon/procedural', 'daemon/arrange',
  'daemon/journal', 'daemon/world',
  'daemon/schedule', 'daemon/schema', 'daemon/session', 'daemon/capture', 'daemon/rpc',
  'daemon/unrealcv',
  'worker/bvh', 'worker/encode', 'worker/environment', 'worker/frame', 'worker/plan',
  'worker/trace', 'worker/raster', 'worker/labels', 'worker/sensor', 'worker/cpu', 'worker/gl',
  'worker/path', 'worker/layers', 'worker/jobs',
  'importer/process', 'importer/bake', 'importer/formats',
]
foreach folder : folders
  kernels = []
  c_args = []
  subdir(folder)
  name = folder.underscorify()
  variants = []
  foreach set, flags : kernels.length() > 0 ? instruction_sets : {}
    variants += static_library(name + '_' + set, kernels, include_directories: includes,
                               dependencies: needs, c_args: flags)
  endforeach
  library = static_library(name, sources, include_directories: includes, dependencies: needs,
                           c_args: c_args, link_whole: variants)
  set_variable(name, declare_dependency(include_directories: includes, dependencies: needs,
                                        link_with: library))
  # Linked whole with only what it needs, it fails if it calls into any other folder.
  if get_option('tests') and get_option('b_lundef')
    shared_library(name + '_alone', link_whole: library, dependencies: needs)
  endif
endforeach

executable('lenscast-server', 'daemon/main.c', 'daemon/server.c',
           dependencies: [daemon_rpc, daemon_unrealcv], install: true)
executable('lenscast-keys', 'daemon/schema/print_keys.c', dependencies: daemon_schema)
executable('lenscast-worker', 'worker/main.c', dependencies: [worker_jobs, worker_cpu, worker_gl],
           install: true)

# See importer/process/module.h. A sanitizer's runtime cannot be loaded with them.
module_library_folders = []
foreach source, name : {'avif.c': 'libavif', 'draco.cpp': 'draco', 'exr.cpp': 'OpenEXR',
                        'tiff.c': 'libtiff-4'}
  library = dependency(name, include_type: 'system')
  module_library_folders += '"@0@"'.format(
    library.get_variable(pkgconfig: 'libdir', default_value: '/usr/local/lib'))
  shared_module('lenscast-import-' + source.split('.')[0], 'importer/modules' / source,
                name_prefix: '', include_directories: includes, dependencies: [library, libm],
                override_options: ['b_sanitize=none', 'cpp_std=c++17'],
                install: true, install_dir: get_option('bindir'))
endforeach
executable('lenscast-import', 'importer/main.c', 'importer/allocator.c', 'importer/sandbox.c',
           c_args: '-DMODULE_LIBRARY_FOLDERS=' + ','.join(module_library_folders),
           dependencies: importer_formats, install: true)
