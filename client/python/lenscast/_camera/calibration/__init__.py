"""Calibration files. Each format has a module whose `read` knows its files by their signature."""
