"""Trackers and meters, each read on a thread of its own."""
