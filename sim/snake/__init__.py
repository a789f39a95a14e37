"""Simulators of the servo snake."""
