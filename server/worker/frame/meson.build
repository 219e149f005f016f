# A snapshot evaluated at one instant.
needs = [common_terrain, worker_bvh, worker_environment]
sources = files(
  'classic_texture.c', 'environments.c', 'evaluator.c', 'frame.c', 'material.c', 'mesh.c',
  'models.c', 'outdoors.c', 'simplify.c', 'tiles.c')
