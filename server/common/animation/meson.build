# Clips, skins, robots' joints and particles.
needs = [common_model]
sources = files('keyframes.c', 'links.c', 'particles.c', 'pose.c')
