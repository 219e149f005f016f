# The OpenGL ES back end.
needs = [worker_labels, shaders, dependency('egl'), dependency('glesv2')]
sources = files(
  'attributes.c', 'batches.c', 'clip.c', 'cull.c', 'device.c', 'device_choice.c', 'draw.c',
  'environment.c', 'fine/blocks.c', 'fine/fine.c', 'fine/probe.c', 'fine/tree.c', 'lighting.c',
  'object_count.c', 'picture.c', 'programs.c', 'readback.c', 'render_targets.c', 'renderer.c',
  'screen.c', 'shader_cache.c', 'shadows.c', 'sieve.c', 'views.c')
kernels = files('cull_kernel.c')
avx2_only = files('fine/gbuffer.c', 'fine/raster.c', 'fine/texture.c')
link_args = ['-Wl,--wrap=glCreateProgram,--wrap=glDeleteProgram']  # See object_count.c.
foreach kind : ['Buffers', 'Textures', 'Renderbuffers', 'Framebuffers', 'Samplers', 'VertexArrays']
  link_args += '-Wl,--wrap=glGen@0@,--wrap=glDelete@0@'.format(kind)
endforeach
