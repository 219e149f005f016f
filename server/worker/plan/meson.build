# What one view draws of a frame, and in what order; the interface of a back end.
needs = [worker_frame]
sources = files(
  'batches.c', 'classic_backdrop.c', 'classic_shadows.c', 'classic_view.c', 'draw_list.c',
  'draw_plan.c', 'shadow_plan.c', 'uniforms.c')
