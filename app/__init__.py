"""The wiring: rigs, jobs and the command line."""
