# The store of baked models, and the importer's process.
needs = [common_model, sodium]
sources = files('importer.c', 'mesh_arrays.c', 'store.c')
