# Skies and panoramas, prefiltered for shading.
needs = [common_model]
sources = files('environment_map.c', 'prefilter.c', 'sky.c')
