# Snapshots and jobs: what passes between the daemon and a worker.
needs = [common_animation, common_portal]
sources = files('palette.c')
