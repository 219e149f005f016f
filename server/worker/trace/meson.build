# The ray tracer for labels.
needs = [worker_frame]
sources = files('sightlines.c', 'tracer.c')
tangled = true
