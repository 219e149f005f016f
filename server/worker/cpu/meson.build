# The back end for machines with no GPU: deferred shading of the rasteriser's bands.
needs = [worker_raster]
sources = files('backend.c', 'classic.c', 'environment_cube.c', 'picture.c', 'shadow_maps.c')
kernels = files(
  'classic_fragments.c', 'classic_triangles.c', 'fxaa.c', 'lights.c', 'portals.c', 'screen.c',
  'surface.c', 'tiles.c')
