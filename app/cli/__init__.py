"""The command line. Each command imports what it needs when called, so that `--help` is quick."""
