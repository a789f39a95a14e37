"""The servo model fitted to commanded motion."""
