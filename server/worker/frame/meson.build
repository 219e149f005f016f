# A snapshot evaluated at one instant, and the plans for drawing it.
needs = [common_terrain, worker_bvh]
sources = files(
  'coplanar.c', 'draw_list.c', 'environment_map.c', 'frame.c', 'material.c', 'mesh.c', 'models.c',
  'outdoors.c', 'prefilter.c', 'simplify.c', 'sky.c', 'tiles.c', 'view_bounds.c')
tangled = true
