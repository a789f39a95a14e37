"""A tracker or meter in software, which prints a line for each measurement as a lab's sketches do."""

from undula.arrays import Floats
from undula.drivers.emulators.terminal import EmulatedLine

BAUD = 921_600
_SWITCHED_ON_S = 12.3  # its clock is its own, and the driver must work out the offset


class EmulatedInstrument:
    """Prints its time in ms and then the values, `delay_s` after each measurement."""

    def __init__(self, line: EmulatedLine, delay_s: float = 0.0) -> None:
        self.line = line
        self.frozen = False
        """Set it, and the instrument stays plugged in but says no more."""
        self._delay_s = delay_s

    def report(self, time: float, values: Floats) -> None:
        if not self.frozen:
            cells = [f"{1000 * (time + _SWITCHED_ON_S):.2f}", *(f"{value:.5f}" for value in values.tolist())]
            self.line.send(",".join(cells).encode() + b"\r\n", time + self._delay_s)
