# Lenses: between pixels and rays.
needs = [core_base]
sources = files('faces.c', 'lens.c', 'rays.c', 'region.c')
