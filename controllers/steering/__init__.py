"""Steering: live inputs to any gait, blends between gaits, sequences and a waypoint follower."""
