# A fast writer of PNG files.
needs = [core_base, dependency('libisal')]
sources = files('png_file.c', 'png_writer.c')
