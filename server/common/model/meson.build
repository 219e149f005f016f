# The baked model, its builder, its checker, and the reader of stored ones.
needs = [core_base, meshoptimizer, dependency('threads')]
sources = files(
  'builder.c', 'builder_graft.c', 'builder_mesh.c', 'builder_twins.c', 'bundle.c',
  'kd_order.c', 'layout.c', 'load.c', 'mipmaps.c', 'model_check.c', 'normals.c', 'shapes.c',
  'twins.c', 'weld.c')
# GCC 12.2 vectorises away a rounding to float in normals.c, so builds would differ in a last bit.
c_args = cc.get_supported_arguments('-fno-tree-slp-vectorize')
