"""Controllers: they map time and samples to a command, and do no I/O."""
