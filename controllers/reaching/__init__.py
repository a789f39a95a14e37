"""Trajectory optimisation for the soft arm, and the feedback controller built on it."""
