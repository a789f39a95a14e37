"""Calibrating a camera: its lens from a printed board, and its place from markers on the floor."""
