"""The errors that undula raises. Each message names the cause and the remedy."""

import difflib
import importlib
import signal
from collections.abc import Iterable
from types import ModuleType


class UndulaError(Exception):
    """An error whose message is meant for the user."""

    exit_code = 1


class InputError(UndulaError, ValueError):
    """A file, name or number that cannot be used. Nothing has moved."""

    exit_code = 2


class Fault(UndulaError, RuntimeError):
    """A failure at run time, such as a lost port or a solver that diverged."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or a termination signal. Like KeyboardInterrupt, it passes through `except Exception`."""

    def __init__(self, signal_number: int) -> None:
        name = "Ctrl-C" if signal_number == signal.SIGINT else signal.Signals(signal_number).name
        super().__init__(f"interrupted by {name}")
        self.exit_code = 128 + signal_number


def suggestion(given: str, valid: Iterable[str]) -> str:
    """Return the remedy for a misspelt name: the nearest valid one, if any is near, and all of them."""
    names = list(valid)
    nearest = difflib.get_close_matches(given, names, n=1)
    guess = f"Did you mean '{nearest[0]}'? " if nearest else ""
    return f"{guess}Choose from: {', '.join(names)}."


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'{purpose} needs the {module} package. In undula\'s folder, run: pip install ".[{extra}]"'
        ) from error
