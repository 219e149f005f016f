# Worlds as they are edited.
needs = [daemon_assets, daemon_journal]
sources = files(
  'annotation.c', 'bulk.c', 'cameras.c', 'edit.c', 'labels.c', 'name_table.c', 'object.c',
  'outdoors/generation.c', 'outdoors/outdoors.c', 'outdoors/refresh.c', 'outdoors/scatter.c',
  'outdoors/terrain.c', 'portals/flatness.c', 'portals/portal_rows.c', 'portals/portal_spec.c',
  'own_lights.c', 'portals/portals.c', 'rename.c', 'revisions/copy.c', 'revisions/history.c',
  'revisions/memory_use.c', 'revisions/revision.c', 'revisions/state.c', 'revisions/table.c',
  'robot.c', 'saved.c', 'settings.c', 'step.c', 'update.c', 'world.c')
