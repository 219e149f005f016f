# Strict reading and writing of JSON.
needs = [core_base, cjson]
sources = files('parse.c', 'read.c', 'write.c')
