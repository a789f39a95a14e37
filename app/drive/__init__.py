"""Drives: the snake steered through waypoints, or through a sequence of gaits."""
