# The fair queue, tiers, and the worker processes.
needs = [common_scene, libuv]
sources = files(
  'cost_model.c', 'fair_queue.c', 'pool.c', 'process.c', 'scheduler.c', 'tier_choice.c', 'tiers.c')
