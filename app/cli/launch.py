"""Where the `undula` command starts. It imports nothing at first, so that it is ready for Ctrl-C at once."""

import sys


def launch() -> int:
    """Load the commands and run one, and return its exit code."""
    try:
        from undula.app.cli.main import main

        return main()
    except KeyboardInterrupt:  # `main` reports those that come once it has begun
        print("Stopped: interrupted by Ctrl-C", file=sys.stderr)
        return 130
