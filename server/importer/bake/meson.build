# What the readers of all formats share.
needs = [common_model, core_json, importer_process, turbojpeg, dependency('stb'), dependency('lcms2'),
         dependency('libexif'), dependency('libwebp'), dependency('libwebpdemux'), dependency('libzstd')]
sources = files(
  'codecs/etc1s.c', 'codecs/exif.c', 'codecs/jpeg.c', 'codecs/ktx2.c', 'codecs/stb.c',
  'codecs/uastc.c', 'codecs/webp.c', 'image_color.c',
  'files.c', 'image_decode.c', 'images.c', 'origin.c', 'paint.c', 'places.c', 'polygon.c', 'references.c',
  'samples.c', 'scan.c', 'twin_polygons.c')
