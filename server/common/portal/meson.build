# The geometry of mirrors, portals, monitors and reflectors.
needs = [common_camera, common_quality]
sources = files('portal.c', 'reflector.c', 'screen_area.c')
