"""A serial line in software: a pseudo-terminal, and the baud timing that it lacks."""

import os
import select
import sys
import threading
from collections.abc import Callable
from typing import Self

from undula.clock import Clock
from undula.errors import InputError
from undula.wire import BITS_PER_BYTE

if sys.platform != "win32":
    import termios
    import tty

_BUFFER_BYTES = 256  # as in a USB adapter; a sender that gets further ahead fills the system's buffer
_POLL_S = 0.02


class EmulatedLine:
    """A port at `path` that any program can open. `receive` gets each byte and the time its last bit lands.

    `receive` runs on this line's thread, and may run ahead of that time.
    """

    def __init__(self, baud: int, clock: Clock, receive: Callable[[int, float], None]) -> None:
        if sys.platform == "win32":
            raise InputError("The emulator needs a pseudo-terminal, which Windows lacks. Use WSL, or MuJoCo.")
        self.path = ""
        self.garbled_bytes = 0
        """How many bytes were lost because the sender had set another baud rate."""
        self._baud = baud
        self._speed_code = getattr(termios, f"B{baud}")
        self._clock = clock
        self._receive = receive
        self._closing = threading.Event()

    def __enter__(self) -> Self:
        # The far end stays open here too, so that clients can come and go without a hang-up.
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        settings = termios.tcgetattr(self._far)
        settings[tty.ISPEED] = settings[tty.OSPEED] = self._speed_code
        termios.tcsetattr(self._far, termios.TCSANOW, settings)
        self.path = os.ttyname(self._far)
        self._closing.clear()
        self._listener = threading.Thread(target=self._listen, name="undula-line", daemon=True)
        self._listener.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        self._listener.join()
        os.close(self._near)
        os.close(self._far)

    def _listen(self) -> None:
        byte_time = BITS_PER_BYTE / self._baud
        landed = self._clock.now()
        while not self._closing.wait(max(0.0, landed - self._clock.now() - _BUFFER_BYTES * byte_time)):
            if not select.select([self._near], [], [], _POLL_S)[0]:
                continue
            landed = max(landed, self._clock.now())
            data = os.read(self._near, _BUFFER_BYTES)
            if termios.tcgetattr(self._far)[tty.OSPEED] != self._speed_code:
                self.garbled_bytes += len(data)
                continue
            for byte in data:
                landed += byte_time
                self._receive(byte, landed)
