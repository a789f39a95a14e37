"""The snake's jobs as library functions. The command line is a thin shell over these."""
