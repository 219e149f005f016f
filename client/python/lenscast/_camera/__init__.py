"""Cameras: their lenses, poses and calibration files."""
