# The log of a world's changes, and the listener that refreshes scatters from it.
needs = [common_terrain]
sources = files('journal.c', 'listener.c')
