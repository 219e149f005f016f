# Every pass and all object truth, from a visibility buffer.
needs = [worker_trace, worker_raster, worker_encode, core_json]
sources = files(
  'anchors.c', 'flow.c', 'landmarks.c', 'noise.c', 'objects.c', 'overflow.c', 'seen.c',
  'silhouette.c', 'visibility.c')
kernels = files('passes.c', 'resolve.c')
