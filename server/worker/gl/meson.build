# The OpenGL ES back end.
needs = [worker_raster, shaders, cc.find_library('dl', required: false)]
foreach api : ['egl', 'glesv2']  # Only their headers; see driver/api.h.
  needs += dependency(api).partial_dependency(compile_args: true, includes: true)
endforeach
c_args = ['-DEGL_EGL_PROTOTYPES=0', '-DGL_GLES_PROTOTYPES=0']
sources = files(
  'attributes.c', 'backend.c', 'classic.c', 'clip.c', 'draw.c', 'driver/api.c',
  'driver/cuda_devices.c', 'driver/device.c', 'driver/device_choice.c', 'driver/object_count.c',
  'driver/shader_cache.c', 'driver/state_cache.c', 'lighting.c', 'materials.c', 'mesh_buffers.c',
  'picture.c', 'programs.c', 'readback.c', 'render_targets.c', 'screen.c', 'shadows.c', 'slabs.c',
  'textures.c')
kernels = files('unpack.c')
