"""A sensor that prints lines of numbers, over serial or UDP. It has been tested against emulators only."""

import math
import re
import socket
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np

from undula.arrays import Floats
from undula.clock import Clock
from undula.device import SensorChannel
from undula.drivers.sensors.sensor import Reading, Sensor
from undula.drivers.serial_port import SerialPort
from undula.errors import InputError

MAX_LINE_BYTES = 16_384
_WAIT_S = 0.05
_VALUE = r"(?:[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|[-+]?(?:nan|inf|ovf)\b)"  # an Arduino prints all three
_NUMBER = re.compile(rf"(?<![\w.]){_VALUE}", re.IGNORECASE)  # not the digits of a name such as INA219
_EMPTY_CELL = re.compile(r"(?<=[,;]) *(?=[,;])")
_GARBLED = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ufffd]")


class LineParser:
    """Finds `count` numbers in each line, whatever text lies between them.

    With `labels`, it takes the number after each label instead, and a sample may span several lines.
    """

    def __init__(self, count: int, labels: Sequence[str] = ()) -> None:
        self.count = count
        self._patterns = [
            re.compile(
                rf"(?<![a-z]){re.escape(label)}(?:\s*[(\[]\w*[)\]])?[\s:=\"]*({_VALUE})", re.IGNORECASE
            )
            for label in labels
        ]
        self._found: list[str] = []

    def parse(self, line: str) -> Floats | None:
        """Return the numbers of the sample that this line completes, if it completes one."""
        if _GARBLED.search(line):
            self._found = []
            return None
        cells = self._labelled(line) if self._patterns else self._in_order(line)
        if len(cells) != self.count:
            return None
        numbers = np.array([math.nan if cell[-1] in "fF" else float(cell) for cell in cells])
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def _in_order(self, line: str) -> list[str]:
        cells = _NUMBER.findall(_EMPTY_CELL.sub("nan", line))
        ends_empty = len(cells) == self.count - 1 and line.rstrip().endswith((",", ";"))
        return [*cells, "nan"] if ends_empty else cells

    def _labelled(self, line: str) -> list[str]:
        """Collect the labels in order, so that a lost line cannot pair one sample's values with another's."""
        if self._patterns[0].search(line):
            self._found = []
        while len(self._found) < self.count and (match := self._patterns[len(self._found)].search(line)):
            self._found.append(match[1])
        if len(self._found) < self.count:
            return []
        whole, self._found = self._found, []
        return whole


class LineSource(Protocol):
    """An open connection that gives lines."""

    def lines(self) -> list[bytes]:
        """Wait briefly, and return the whole lines that have come."""

    def close(self) -> None: ...


class SerialLines:
    """Lines from a serial port. The first is dropped, since the port may have opened in the middle of it."""

    def __init__(self, path: str, baud: int) -> None:
        self._port = SerialPort(path, baud, read_timeout_s=_WAIT_S)
        self._partial = b"\0"  # which marks a line as garbled

    def lines(self) -> list[bytes]:
        *whole, self._partial = re.split(rb"[\r\n]+", self._partial + self._port.read())
        if len(self._partial) > MAX_LINE_BYTES:
            whole.append(b"\0" + self._partial[:80])
            self._partial = b"\0"
        return whole

    def close(self) -> None:
        self._port.close()


class UdpLines:
    """Lines from datagrams sent to an address of this computer."""

    def __init__(self, host: str, port: int) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind((host, port))
        except OSError as error:
            self._socket.close()
            raise InputError(
                f"Cannot listen on UDP {host}:{port}: {error.strerror}. "
                "Give an address of this computer, and a port that no other program uses."
            ) from error
        self._socket.settimeout(_WAIT_S)

    def lines(self) -> list[bytes]:
        try:
            lines = self._socket.recv(65_535).splitlines()
        except TimeoutError:
            return []
        return [line for line in lines if len(line) <= MAX_LINE_BYTES]

    def close(self) -> None:
        self._socket.close()


class LineSensor(Sensor):
    """`connect` opens the source, and `convert` turns a line's numbers into the channel's columns."""

    def __init__(
        self,
        channel: SensorChannel,
        clock: Clock,
        connect: Callable[[], LineSource],
        parser: LineParser,
        convert: Callable[[Floats], Reading],
        delay_s: float = 0.0,
    ) -> None:
        super().__init__(channel, clock, delay_s)
        self._connect = connect
        self._parser = parser
        self._convert = convert
        self._last_skipped = ""

    def silence(self) -> str:
        if not self._last_skipped:
            return "No line came. Check that it is switched on, and that it sends to this port."
        if _GARBLED.search(self._last_skipped):
            return "Its lines are garbled. Check its baud."
        return (
            f"Its lines lack the {self._parser.count} numbers that `columns` names. "
            f"The last was {self._last_skipped[:120]!r}. Make `columns`, or `labels`, match it."
        )

    def _open(self) -> None:
        self._source = self._connect()

    def _poll(self) -> Iterator[Reading]:
        for line in self._source.lines():
            text = line.decode(errors="replace")
            if (numbers := self._parser.parse(text)) is not None:
                yield self._convert(numbers)
            elif text.strip():
                self._last_skipped = text

    def _close(self) -> None:
        self._source.close()
