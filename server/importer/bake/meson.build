# What the readers of all formats share.
needs = [common_model, turbojpeg, dependency('stb'), dependency('libexif')]
sources = files(
  'files.c', 'image_decode.c', 'images.c', 'paint.c', 'polygon.c', 'samples.c', 'scan.c')
