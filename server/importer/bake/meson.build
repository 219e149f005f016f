# What the readers of all formats share.
needs = [common_model, core_json, turbojpeg, dependency('stb'), dependency('libexif')]
sources = files(
  'files.c', 'image_decode.c', 'images.c', 'origin.c', 'paint.c', 'places.c', 'polygon.c', 'references.c',
  'samples.c', 'scan.c', 'twin_polygons.c')
