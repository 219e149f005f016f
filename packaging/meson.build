# Names all that the server lacks at once, where Meson would stop at the first.
missing = []
compiles = add_languages('c', 'cpp', native: false, required: false)
if not compiles
  missing += 'build-essential'
endif
if not find_program('pkg-config', 'pkgconf', required: false).found()
  missing += 'pkg-config'
endif
foreach line : import('fs').read('debian-packages.txt').strip().split('\n')
  package = line.split()[0]
  found = package == '#'
  foreach sign : line.split()
    if found or sign == package
      continue
    elif not sign.endswith('.h')
      found = dependency(sign, required: false, method: compiles ? 'auto' : 'pkg-config').found()
    elif compiles
      found = meson.get_compiler('c').has_header(sign)
    endif
  endforeach
  if not found
    missing += package
  endif
endforeach
if missing.length() > 0
  error('the server cannot be compiled without these packages, as Debian and Ubuntu name them:\n\n' +
        '    sudo apt install ' + ' '.join(missing) + '\n\n' +
        'For the client alone, give pip -Csetup-args=-Dserver=false, or Meson -Dserver=false.')
endif
