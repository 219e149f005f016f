"""A calibration file, and the numbers in it."""

K = [[612.5, 0, 321.25], [0, 611, 238.5], [0, 0, 1]]
KALIBR = """cam0:
  camera_model: pinhole
  intrinsics: [612.5, 611, 321.25, 238.5]
  distortion_model: equidistant
  distortion_coeffs: [-0.2, 0.05, 1.0e-05, -0.002]
  resolution: [640, 480]
"""
SIZE = {"width": 640, "height": 480}
