"""`python -m undula`."""

import sys

from undula.app.cli.launch import launch

if __name__ == "__main__":
    sys.exit(launch())
