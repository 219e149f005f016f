# The OpenGL ES back end.
needs = [worker_plan, shaders, dependency('egl'), dependency('glesv2')]
sources = files(
  'attributes.c', 'backend.c', 'clip.c', 'draw.c', 'driver/device.c', 'driver/device_choice.c',
  'driver/object_count.c', 'driver/shader_cache.c', 'lighting.c', 'materials.c', 'mesh_buffers.c',
  'picture.c', 'programs.c', 'readback.c', 'render_targets.c', 'screen.c', 'shadows.c',
  'textures.c')
link_args = ['-Wl,--wrap=glCreateProgram,--wrap=glDeleteProgram']  # See driver/object_count.c.
foreach kind : ['Buffers', 'Textures', 'Renderbuffers', 'Framebuffers', 'Samplers', 'VertexArrays']
  link_args += '-Wl,--wrap=glGen@0@,--wrap=glDelete@0@'.format(kind)
endforeach
