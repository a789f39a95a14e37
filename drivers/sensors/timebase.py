"""A sensor's own clock, read against ours."""

import math

from undula.errors import Fault

_MAX_DRIFT = 0.005  # of a sensor's clock from ours: an Arduino's ceramic resonator is good to 0.5%
_JUMP_S = 0.05
_LONGEST_LAG_S = 1.5
_LEAST_STEP_S = 2e-6  # what a run's log can still tell apart


class Timebase:
    """Puts a sensor's own times on our clock. Arrivals vary in lateness, so the least late one counts."""

    def __init__(self, delay_s: float) -> None:
        self._delay_s = delay_s
        self._offset = math.inf
        self._last_source = self._last = -math.inf
        self._doubting = True
        self._behind_since = math.inf

    def place(self, source: float | None, arrival: float) -> float:
        time = arrival if source is None else self._from_source(source, arrival)
        self._behind_since = min(self._behind_since, arrival) if arrival - time > _LONGEST_LAG_S else math.inf
        if arrival - self._behind_since > _LONGEST_LAG_S / 2:  # longer than a backlog takes to read
            raise Fault(
                f"A sensor's clock has fallen {arrival - time:.1f} s behind, so no fault can be timed. "
                "Check the unit of its time column."
            )
        self._last = max(time - self._delay_s, self._last + _LEAST_STEP_S)
        return self._last

    def _from_source(self, source: float, arrival: float) -> float:
        step, lateness = source - self._last_source, arrival - source
        if step < 0 or lateness < self._offset - _JUMP_S:
            # One such time may be garbled. Two in a row mean that the clock has wrapped or started again.
            self._doubting = not self._doubting
            if self._doubting:
                return arrival
            self._offset = lateness
        else:
            self._doubting = False
            self._offset = min(self._offset + _MAX_DRIFT * step, lateness)
        self._last_source = source
        return source + self._offset
