"""The command that gives the thesis's design figures."""

from typing import Any

COMMANDS: tuple[Any, ...] = ()
