"""A pendulum fitted to a free swing."""
