# Measuring, placing and exporting models, for datasets.
needs = [common_animation, dependency('qhull_r'), dependency('libpng')]
sources = files(
  'atlas.c', 'coarse.c', 'diameter.c', 'export.c', 'hull.c', 'place.c', 'refine.c', 'remesh.c',
  'rests.c', 'soup.c')
