# One program holds every target. Where it defines a function, the libraries' own is not linked.
sources = files('import_targets.c', 'mutate.c', 'rig.c', 'session_targets.c', 'stand_ins.c',
                'targets.c', 'unrealcv_target.c', '../../server/importer/modules/tiff.c')
wraps = []
foreach name : ['arena_take', 'arena_give', 'assimp_read_collada', 'assimp_read_fbx',
                'ucv_folder_write']
  wraps += '-Wl,--wrap=' + name
endforeach
fuzzed = declare_dependency(dependencies: [daemon_rpc, daemon_unrealcv, worker_jobs, worker_cpu,
                                           importer_formats, dependency('libtiff-4')],
                            link_args: wraps)
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable('fuzz', 'libfuzzer.c', sources, dependencies: fuzzed, link_args: '-fsanitize=fuzzer')
else
  executable('replay', 'replay.c', sources, dependencies: fuzzed)
endif
