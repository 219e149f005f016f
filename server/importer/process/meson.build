# The importer's limits, sandbox and cache.
needs = [common_model, sodium]
sources = files('cache.c', 'cache_room.c', 'confine.c')
c_args = ['-DASSIMP_VERSION="@0@"'.format(assimp.version())]
