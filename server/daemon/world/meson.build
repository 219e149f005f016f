# Worlds as they are edited.
needs = [daemon_assets, daemon_journal]
sources = files(
  'annotation.c', 'cameras.c', 'copy.c', 'flatness.c', 'generation.c', 'history.c', 'keypoints.c',
  'labels.c', 'memory_use.c', 'name_table.c', 'object.c', 'outdoors.c', 'portal_rows.c',
  'portal_spec.c', 'portals.c', 'proxies.c', 'refresh.c', 'rename.c', 'revision.c', 'robot.c',
  'saved.c', 'scatter.c', 'settings.c', 'state.c', 'step.c', 'table.c', 'terrain.c', 'update.c',
  'world.c')
