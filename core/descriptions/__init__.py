"""Validated descriptions of robots, servos and terrains, and the TOML files that hold them."""
