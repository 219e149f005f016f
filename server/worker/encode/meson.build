# PNG, JPEG and Zstandard; masks as runs and outlines.
needs = [common_png, turbojpeg, dependency('libzstd'), dependency('threads')]
sources = files('encode.c', 'mask.c', 'mask_outline.c', 'mask_png.c')
