"""`undula calibrate`."""
