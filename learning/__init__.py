"""Searches for good gaits."""
