"""Teach the soft arm to reach: train a model, plan with it, and play the plan on a rig."""
