# Measuring, placing and exporting models, for datasets.
arrange_needs = [model, dependency('qhull_r'), dependency('libpng')]
arrange = declare_dependency(
  dependencies: arrange_needs,
  link_with: static_library('arrange', 'atlas.c', 'coarse.c', 'diameter.c', 'export.c', 'hull.c',
                            'place.c', 'refine.c', 'remesh.c', 'rests.c', 'surface.c',
                            dependencies: arrange_needs))
