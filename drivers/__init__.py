"""Servo boards and their emulators."""
