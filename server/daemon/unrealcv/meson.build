# UnrealCV's protocol, beside our own.
needs = [daemon_capture, common_png]
sources = files(
  'axes.c', 'call.c', 'camera_commands.c', 'cameras.c', 'capture_commands.c', 'command.c',
  'dispatch.c', 'folder.c', 'image.c', 'lens_commands.c', 'names.c', 'object_commands.c', 'peer.c',
  'port.c', 'reply.c', 'server_commands.c', 'spawn_commands.c', 'vertex_commands.c', 'wire.c')
