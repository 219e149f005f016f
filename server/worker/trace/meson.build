# The ray tracer for labels.
needs = [worker_plan]
sources = files('sightlines.c', 'tracer.c')
kernels = files('packet.c')
