"""Stand-ins for the far end of a device or a serial line."""

import os
import select
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from undula.clock import VirtualClock
from undula.device import CommandChannel, Device, DeviceSpec, Sample, SensorChannel

needs_pseudo_terminal = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminal")
UNDULA = str(Path(sys.executable).with_name("undula"))


class Winch(Device):
    """Two cables that only pull, and a sensor that reports the time. Nothing like a snake."""

    def __init__(self, clock=None):
        cables = tuple(CommandChannel(f"cable_{n}", "n", 0.1, 3.0, max_rate=50, rest=0.1) for n in range(2))
        super().__init__(
            DeviceSpec(cables, (SensorChannel("echo", ("at_s",)),), 0.01), clock or VirtualClock()
        )
        self.events = []
        self._read_at = -1.0

    def _enable(self):
        self.events.append("enable")
        self.clock.sleep_until(self.clock.now() + 0.25)

    def _write(self, command):
        self.events.append(self.clock.now())
        return np.clip(command.round(3), 0.1, 3.0)

    def _read(self):
        now, before = self.clock.now(), self._read_at
        self._read_at = now
        return [Sample("echo", now, np.array([now]))] if now > before else []

    def _stop(self):
        self.events.append("stop")

    def _release(self):
        return True


class Tap:
    """A bare pseudo-terminal that keeps what arrives, and when. It shares no code with the emulator."""

    def __init__(self):
        self._near, self._far = os.openpty()
        self.path = os.ttyname(self._far)
        self.data = b""
        self.arrivals = []
        """(time, bytes so far) after each read."""
        self._open = True
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def _listen(self):
        while (ready := select.select([self._near], [], [], 0.02)[0]) or self._open:
            if ready:
                self.data += os.read(self._near, 4096)
                self.arrivals.append((time.perf_counter(), len(self.data)))

    def send(self, data):
        os.write(self._near, data)

    def unplug(self):
        if self._open:
            self._open = False
            self._thread.join()
            os.close(self._near)
            os.close(self._far)

    def commands(self):
        """Unplug, and return a row of (address, count) for each command."""
        self.unplug()
        rows = np.frombuffer(self.data, dtype=np.uint8).reshape(-1, 3)
        assert np.all(rows[:, 0] == 255)
        assert np.all(rows[:, 1:] < 255)
        return rows[:, 1:].astype(int)


def wait_until(condition, timeout_s=90):
    """Wait for another thread or process. The limit is generous, since this is no test of speed."""
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class _Process(subprocess.Popen):
    def __exit__(self, error_type, *exception):
        if error_type is not None:  # or a failed test would wait for a server that never ends
            self.kill()
        return super().__exit__(error_type, *exception)


def start_undula(*arguments, **options):
    """Start the real command in a process of its own."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return _Process([UNDULA, *map(str, arguments)], text=True, **(streams | options))
