# Memory, errors, vectors, and what the machine offers.
needs = [libm]
sources = files(
  'affine.c', 'arena.c', 'cgroup.c', 'error.c', 'file.c', 'ledger.c', 'log.c', 'machine.c',
  'memory.c', 'text.c', 'words.c')
