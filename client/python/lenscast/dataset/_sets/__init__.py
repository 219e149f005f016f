"""Datasets on disk.

Each finished image has a small record. Resuming, sharding and merging only add records and their
files; whatever describes many images is streamed from the records at the end.
"""
