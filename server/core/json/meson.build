# Strict reading and writing of JSON.
needs = [core_base, cjson]
sources = files('key_types.c', 'keys.c', 'parse.c', 'read.c', 'write.c')
