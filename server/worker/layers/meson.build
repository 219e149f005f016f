# Portals, reflectors, curved lenses and motion blur, as further views for a back end.
needs = [worker_plan]
sources = files('lens_faces.c', 'motion_blur.c', 'nested_views.c', 'portal_views.c')
