# No language here: the client-only install needs no compiler.
project('lenscast', version: '0.2.0', license: 'MIT', meson_version: '>=0.61',
        default_options: ['c_std=c11', 'warning_level=2', 'buildtype=release', 'b_ndebug=false'])

if get_option('server')
  subdir('packaging')
  subdir('shaders')
  subdir('server')
  if get_option('tests')
    subdir('tests/unit')
    subdir('tests/fuzz')
  endif
endif

if get_option('library') or get_option('tests')
  add_languages('c', native: false)
  subdir('client/c')
endif

if get_option('python')
  subdir('client/python')
endif
