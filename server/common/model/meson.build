# The baked model, its builder and its checker.
needs = [core_base, meshoptimizer]
sources = files(
  'builder.c', 'builder_graft.c', 'builder_mesh.c', 'bundle.c', 'facets.c', 'model_check.c',
  'normals.c', 'shapes.c', 'weld.c')
