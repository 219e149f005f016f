# The OpenGL ES back end.
needs = [worker_plan, shaders, dependency('egl'), dependency('glesv2')]
sources = files(
  'attributes.c', 'backend.c', 'cull/clip.c', 'cull/cull.c', 'cull/sieve.c', 'draw.c',
  'driver/device.c', 'driver/device_choice.c', 'driver/object_count.c', 'driver/shader_cache.c',
  'fine/blocks.c', 'fine/fine.c', 'fine/probe.c', 'fine/tree.c', 'lighting.c', 'materials.c',
  'mesh_buffers.c', 'picture.c', 'programs.c', 'readback.c', 'render_targets.c', 'screen.c',
  'shadows.c', 'textures.c')
kernels = files('cull/cull_kernel.c')
avx2_only = files('fine/gbuffer.c', 'fine/raster.c')
link_args = ['-Wl,--wrap=glCreateProgram,--wrap=glDeleteProgram']  # See driver/object_count.c.
foreach kind : ['Buffers', 'Textures', 'Renderbuffers', 'Framebuffers', 'Samplers', 'VertexArrays']
  link_args += '-Wl,--wrap=glGen@0@,--wrap=glDelete@0@'.format(kind)
endforeach
