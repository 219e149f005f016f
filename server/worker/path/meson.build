# The path tracer, for the colour of photos. Embree is loaded when the first one is traced.
needs = [worker_cpu, worker_trace, cc.find_library('dl', required: false)]
sources = files(
  'cast.c', 'classic.c', 'embree.c', 'oidn.c', 'panorama.c', 'path_tracer.c', 'scene.c', 'trees.c')
kernels = files(
  'camera_rays.c', 'denoise.c', 'integrator.c', 'lights.c', 'portals.c', 'shadows.c', 'surface.c',
  'tile.c')
