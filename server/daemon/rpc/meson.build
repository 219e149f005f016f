# Our own protocol: its requests, and their handlers.
needs = [daemon_capture, daemon_arrange, daemon_groom]
sources = files(
  'annotation_methods.c', 'arrange_methods.c', 'budget_methods.c', 'capture_methods.c',
  'edit_methods.c', 'export_methods.c', 'groom_methods.c', 'kept_files.c', 'methods.c',
  'model_methods.c', 'peer.c',
  'pending.c', 'portal_methods.c', 'query_methods.c', 'queue.c', 'read_request.c', 'read_step.c',
  'read_views.c', 'refresh_methods.c', 'request.c', 'robot_methods.c', 'session_methods.c',
  'states.c', 'stats.c', 'stream_methods.c', 'terrain_methods.c', 'upload.c', 'world_methods.c')
