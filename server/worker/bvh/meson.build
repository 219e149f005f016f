# Bounding volume hierarchies over triangles.
needs = [common_camera]
sources = files('bvh.c', 'mesh_tree.c')
