# The baked format, which the server, its workers and the importer share.
model = declare_dependency(
  dependencies: [base, cc.find_library('meshoptimizer', has_headers: 'meshoptimizer.h')],
  link_with: static_library('model', 'builder.c', 'builder_mesh.c', 'bundle.c', 'facets.c',
                            'model_check.c', 'normals.c', 'weld.c', dependencies: base))
