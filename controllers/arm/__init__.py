"""Controllers for the soft arm."""
