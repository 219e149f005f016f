# The baked format, which the server, its workers and the importer share.
model = declare_dependency(
  dependencies: base,
  link_with: static_library('model', 'bundle.c', dependencies: base))
