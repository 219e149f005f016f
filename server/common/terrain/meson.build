# Height fields, brushes and scatter lattices.
needs = [common_scene, dependency('libisal')]
sources = files('brush.c', 'ground.c', 'height_source.c', 'rows.c', 'scatter_lattice.c')
