# A client's connection, and what all clients share.
needs = [daemon_schema, daemon_net]
sources = files(
  'message.c', 'options.c', 'scatter_queue.c', 'service.c', 'session.c', 'shared_buffers.c',
  'worlds.c')
tangled = true
