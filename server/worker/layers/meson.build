# Portals, reflectors, curved lenses and motion blur, as further views for a back end.
needs = [worker_gl]
sources = files('portal_views.c')
tangled = true
