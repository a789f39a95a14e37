"""A program on a real pseudo-terminal, with this end as the person's terminal."""

import contextlib
import os
import select
import subprocess
import sys
import threading

_TAKE_TERMINAL = (
    "import os, sys; os.login_tty(os.open(sys.argv[1], os.O_RDWR)); os.execv(sys.argv[2], sys.argv[2:])"
)


class OnTerminal:
    """Keeps what is shown, and while `answers` reports its status when asked, as terminals do."""

    def __init__(self, command):
        self._near, self.far = os.openpty()
        self.settings_before = self.settings()
        self.answers, self._shown, self._open = True, b"", True
        self.process = subprocess.Popen(
            [sys.executable, "-c", _TAKE_TERMINAL, os.ttyname(self.far), *command]
        )
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        self.hang_up()
        os.close(self.far)

    @property
    def shown(self):
        return self._shown.decode(errors="replace")

    @property
    def status(self):
        """The latest line in reverse video."""
        return self.shown.rpartition("\x1b[7m")[2].partition("\x1b")[0]

    def settings(self):
        import termios

        return termios.tcgetattr(self.far)

    def type(self, keys):
        os.write(self._near, keys.encode())

    def hang_up(self):
        if self._open:
            self._open = False
            self._reader.join()
            os.close(self._near)

    def _read(self):
        with contextlib.suppress(OSError):
            while self._open:
                if select.select([self._near], [], [], 0.01)[0]:
                    self._shown += (new := os.read(self._near, 4096))
                    if self.answers and b"\x1b[5n" in new:
                        self.type("\x1b[0n")
