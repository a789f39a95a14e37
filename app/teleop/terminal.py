"""A terminal as a seat: single keys in, a few lines out, and its own answers as a sign of life.

Reading and drawing each have a thread, so a terminal that takes no more output can still stop the robot.
"""

import contextlib
import math
import os
import re
import select
import sys
import threading
import time
from typing import Self

from undula.app.teleop.brake import SILENCE_S
from undula.app.teleop.console import TERMINAL, Console

_REDRAW_S = 0.1
_ESCAPE_S = 0.05  # the longest that the rest of a sequence takes to follow its escape
_BACKLOG_S = 0.5
_ASK_STATUS, _STATUS = "\x1b[5n", "\x1b[0n"
_KEY = re.compile(r"\x1b\[[0-9;?]*[@-~]|\x1bO[@-~]|[^\x1b]|\x1b(?!(\[[0-9;?]*|O)?\Z)")
_ARROWS = {"A": "up", "B": "down", "C": "right", "D": "left"}
_STOPS = ("\x1b", "\x1a", "\x1c")  # Escape, and Ctrl-Z and Ctrl-\, which would leave the robot unwatched


def has_terminal() -> bool:
    """Tell whether this process has a terminal to itself, of a kind that gives single keys."""
    if sys.platform == "win32" or sys.stdin is None or not sys.stdin.isatty():
        return False
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # it is not the controlling terminal, so no shell shares it
        return True


class Terminal:
    """Within this context standard input's terminal drives a console. It is restored on the way out."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._closing, self._drawn = threading.Event(), threading.Event()
        self._asked_at = self._answered_at = self._deaf_until = -math.inf
        self._drawer = threading.Thread(target=self._draw, name="undula-screen", daemon=True)
        self._reader = threading.Thread(target=self._read, name="undula-keys", daemon=True)

    def __enter__(self) -> Self:
        import termios
        import tty

        self._input = sys.stdin.fileno()
        self._output = sys.stderr.fileno() if sys.stderr.isatty() else self._input
        self._settings = termios.tcgetattr(self._input)
        keys = termios.tcgetattr(self._input)
        keys[tty.IFLAG] &= ~termios.IXON
        keys[tty.LFLAG] &= ~(termios.ECHO | termios.ICANON)
        unused = bytes([os.fpathconf(self._input, "PC_VDISABLE")])
        for index, value in (
            (termios.VMIN, 1),
            (termios.VTIME, 0),
            (termios.VSUSP, unused),
            (termios.VQUIT, unused),
        ):
            keys[tty.CC][index] = value
        termios.tcsetattr(self._input, termios.TCSANOW, keys)
        termios.tcflush(self._input, termios.TCIFLUSH)  # nothing typed before now may move the robot
        self._drawer.start()
        self._reader.start()
        return self

    def __exit__(self, *exception: object) -> None:
        import termios

        try:
            self._closing.set()
            self._drawer.join(SILENCE_S)
            self._drawn.set()
            self._reader.join(SILENCE_S)
        finally:
            with contextlib.suppress(termios.error):  # it is gone
                termios.tcflush(self._input, termios.TCIFLUSH)
                termios.tcsetattr(self._input, termios.TCSANOW, self._settings)

    def _draw(self) -> None:
        shown = ""
        with contextlib.suppress(OSError):
            while not self._closing.is_set():
                if shown != (
                    shown := _picture(self._console.lines(), os.get_terminal_size(self._output).columns or 80)
                ):
                    os.write(self._output, shown.encode(errors="replace"))
                if self._answered_at >= self._asked_at or time.monotonic() > self._asked_at + SILENCE_S:
                    self._asked_at = time.monotonic()
                    os.write(self._output, _ASK_STATUS.encode())
                self._closing.wait(_REDRAW_S)
            os.write(self._output, b"\x1b[J")

    def _read(self) -> None:
        pending, escaped = "", False
        try:
            # An answer that is still on its way would otherwise land at the shell's prompt.
            while not self._drawn.is_set() or (self._answered_at < self._asked_at and self._is_answering()):
                if not select.select([self._input], [], [], _ESCAPE_S)[0]:
                    if pending == "\x1b" and not escaped:
                        self._on_key(pending)
                        escaped = True
                    continue
                if not (data := os.read(self._input, 1024)):
                    break
                pending += data.decode("latin-1")
                while key := _KEY.match(pending):
                    if not (escaped and key[0] == "\x1b"):
                        self._on_key(key[0])
                    pending, escaped = pending[key.end() :], False
        except OSError:
            pass
        finally:
            if not self._closing.is_set():
                self._console.end("the terminal was lost")

    def _is_answering(self) -> bool:
        return time.monotonic() < self._answered_at + SILENCE_S

    def _on_key(self, key: str) -> None:
        # What was typed into a dead line comes all at once when it recovers.
        if math.isfinite(self._answered_at) and not self._is_answering():
            self._deaf_until = time.monotonic() + _BACKLOG_S
        if key == _STATUS:
            self._answered_at = time.monotonic()
            self._console.brake.hear(TERMINAL)
        elif key in _STOPS:
            self._console.on_key("escape")
        elif key in (" ", "q") or time.monotonic() > self._deaf_until:
            self._console.on_key(_ARROWS.get(key[-1], "") if len(key) > 1 else key.lower())


def _picture(lines: list[str], width: int) -> str:
    """Return what draws the lines, the first in reverse video, and leaves the cursor where it was."""
    first, *rest = (re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", line)[: width - 1] for line in lines)
    return "\x1b[K\n".join([f"\x1b[7m{first}\x1b[m", *rest]) + f"\x1b[K\r\x1b[{len(rest)}A"
