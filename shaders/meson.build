embed = find_program('embed.py')
shader_headers = []
foreach file : ['real.glsl', 'color.h', 'filters.h', 'light.h', 'portal.h', 'shadow.h', 'classic.h',
                'frame.glsl', 'portal.glsl', 'shading.glsl', 'varyings.glsl', 'ties.glsl',
                'classic.glsl', 'mesh.vert', 'mesh.frag', 'screen.vert', 'screen.frag']
  shader_headers += custom_target(file + '.h', input: file, output: file + '.h',
    command: [embed, 'shader_' + file.underscorify(), '@INPUT@', '@OUTPUT@'])
endforeach
