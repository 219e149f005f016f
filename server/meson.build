cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DLENSCAST_VERSION="@0@"'.format(meson.project_version()),
                      '-Wshadow', '-Wvla', '-Wstrict-prototypes', '-Wmissing-prototypes',
                      '-fno-math-errno', language: 'c')

cjson = dependency('libcjson')
sodium = dependency('libsodium')
includes = include_directories('.', '..')
libm = cc.find_library('m')

base = declare_dependency(
  include_directories: includes, dependencies: libm,
  link_with: static_library('base', 'base/affine.c', 'base/error.c', 'base/memory.c',
                            include_directories: includes))

subdir('asset')
subdir('import')
