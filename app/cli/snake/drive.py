"""The command that steers the snake."""

from typing import Any

COMMANDS: tuple[Any, ...] = ()
