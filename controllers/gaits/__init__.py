"""Gaits: periodic joint motions, their files, and the controller that plays them."""
