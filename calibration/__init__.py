"""Models fitted to measurements."""
