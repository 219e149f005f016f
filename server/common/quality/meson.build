# The effects and tiers of a picture.
needs = [core_base]
sources = files('quality.c')
