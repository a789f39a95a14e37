"""`undula arm`."""
