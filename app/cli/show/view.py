"""The command that plays a run back in a browser."""

from typing import Any

COMMANDS: tuple[Any, ...] = ()
