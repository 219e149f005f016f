# Every pass and all object truth, from a visibility buffer.
needs = [worker_trace, worker_raster, worker_encode, core_json]
sources = files(
  'anchors.c', 'counterpart.c', 'landmarks.c', 'objects.c', 'overflow.c', 'silhouette.c')
kernels = files('coverage.c', 'flow.c', 'passes.c', 'reflectance.c', 'resolve.c', 'seen.c')
# GCC 12 for ARM64 crashes as it vectorises the loop over vertices in landmarks.c.
if host_machine.cpu_family() == 'aarch64' and cc.get_id() == 'gcc' and cc.version().startswith('12.')
  c_args = ['-fno-tree-loop-vectorize']
endif
