# The importer's limits, sandbox and cache.
needs = [common_model, sodium, cc.find_library('dl', required: false)]
sources = files('cache.c', 'cache_room.c', 'confine.c', 'module.c')
c_args = ['-DASSIMP_VERSION="@0@"'.format(assimp.version())]
