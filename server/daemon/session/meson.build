# Clients of either protocol, and the worlds and memory that they share.
needs = [daemon_schema, daemon_net]
sources = files(
  'message.c', 'options.c', 'scatter_queue.c', 'service.c', 'session.c', 'sessions.c',
  'shared_buffers.c', 'worlds.c')
