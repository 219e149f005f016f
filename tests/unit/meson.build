cmocka = dependency('cmocka')
foreach name : ['arena', 'fair_queue', 'frame', 'palette', 'tiers']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [logic, cmocka]))
endforeach
foreach name : ['groom', 'particles', 'pose', 'surroundings']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [model, cmocka]))
endforeach
