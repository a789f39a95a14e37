"""Evaluators: they play many gaits on a simulator and score each."""
