# Between JSON and structs: the tables of keys, and the rules between them.
needs = [daemon_world, daemon_groom, daemon_schedule, core_json]
sources = files(
  'attachments.c', 'describe.c', 'export_assets.c', 'export_object.c', 'export_outdoors.c',
  'read_budget.c', 'read_camera.c', 'read_format.c', 'read_groom.c', 'read_lens.c', 'read_lights.c',
  'read_look.c', 'read_noise.c', 'read_object.c', 'read_outdoors.c', 'read_particles.c',
  'read_portal.c', 'read_pose.c', 'read_quality.c', 'read_reflectors.c', 'read_saved.c',
  'read_scene.c', 'types.c')
