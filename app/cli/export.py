"""Commands that write files for other programs."""

from typing import Any

COMMANDS: tuple[Any, ...] = ()
