cmocka = dependency('cmocka')
unit_tests = {
  'arena': core_base,
  'arrange': daemon_arrange,
  'bvh': worker_bvh,
  'cgroup': core_base,
  'environment_map': worker_environment,
  'fair_queue': daemon_schedule,
  'groom': daemon_groom,
  'journal': daemon_journal,
  'listener': daemon_journal,
  'mask': [worker_encode, dependency('libpng')],
  'model_layout': common_model,
  'noise': [worker_labels, daemon_schema],
  'palette': common_scene,
  'particles': common_animation,
  'pose': common_animation,
  'tiers': daemon_schedule,
  'wire': [wire, core_base],
}
foreach name, needs : unit_tests
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [needs, cmocka]))
endforeach
