"""Readers of the logs that other instruments write."""
