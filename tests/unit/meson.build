cmocka = dependency('cmocka')
foreach name : ['arena', 'cgroup', 'fair_queue', 'frame', 'journal', 'listener', 'palette', 'tiers']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [logic, cmocka]))
endforeach
foreach name : ['groom', 'particles', 'pose', 'surroundings']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [model, cmocka]))
endforeach
test('arrange', executable('test_arrange', 'test_arrange.c', dependencies: [arrange, cmocka]))
test('bvh', executable('test_bvh', 'test_bvh.c', dependencies: [truth, cmocka]))
test('mask', executable('test_mask', 'test_mask.c', dependencies: [truth, cmocka, dependency('libpng')]))
test('noise', executable('test_noise', 'test_noise.c', '../../server/api/read_noise.c',
                         '../../server/json/read.c', dependencies: [truth, cjson, cmocka]))
