python = import('python').find_installation()
site_packages = python.get_install_dir(pure: true)

install_subdir('lenscast', install_dir: site_packages, install_tag: 'python-runtime',
               exclude_directories: ['__pycache__', '_cli/__pycache__'])

if get_option('launcher')
  configure_file(input: 'lenscast.in', output: 'lenscast', install_dir: get_option('bindir'),
                 install_mode: 'rwxr-xr-x',
                 configuration: {'PYTHON': python.full_path(),
                                 'SITE_PACKAGES': get_option('prefix') / site_packages,
                                 'BINDIR': get_option('prefix') / get_option('bindir')})
endif
