# A fast writer of PNG files.
needs = [common_scene, dependency('libisal')]
sources = files('png_file.c', 'png_writer.c')
