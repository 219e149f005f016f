# Hair and fur, grown into a model.
needs = [common_animation]
sources = files('groom.c', 'grow.c', 'tubes.c')
