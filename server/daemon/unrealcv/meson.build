# UnrealCV's protocol, beside our own.
needs = [daemon_capture, common_png]
sources = files(
  'axes.c', 'call.c', 'cameras.c', 'command.c', 'commands/camera.c', 'commands/capture.c',
  'commands/lens.c', 'commands/object.c', 'commands/server.c', 'commands/spawn.c',
  'commands/vertex.c', 'dispatch.c', 'folder.c', 'image.c', 'names.c', 'peer.c', 'port.c',
  'reply.c', 'wire.c')
