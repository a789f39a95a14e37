"""The guard's other half: it ends a run on what the sensors report, or fail to."""

from collections.abc import Iterable

import numpy as np

from undula.descriptions.safety import UNDERVOLTAGE
from undula.device import DeviceSpec, Sample, SensorLimit
from undula.errors import Fault

STALE = "Stale sensor"


class Tripped(Fault):
    """A measurement that ends a run. With `release`, holding still would do harm too."""

    def __init__(self, fault: str, time: float, detail: str, release: bool = False) -> None:
        super().__init__(f"{fault} at {time:.2f} s: {detail}")
        self.fault = fault
        self.release = release

    @property
    def is_overload(self) -> bool:
        """Whether the motion itself may be to blame: the fault is no sensor's, and not the supply's."""
        return self.fault not in (STALE, UNDERVOLTAGE)


class Watch:
    """Holds a device's samples to the limits in its spec, and its sensors to their `stale_s`."""

    def __init__(self, spec: DeviceSpec) -> None:
        columns = {sensor.name: sensor.columns for sensor in spec.sensors}
        self._bounds = [_Bound(limit, columns[limit.sensor]) for limit in spec.limits]
        self._stale_s = {sensor.name: sensor.stale_s for sensor in spec.sensors if sensor.stale_s is not None}
        self._heard_at = dict.fromkeys(self._stale_s, 0.0)

    def check(self, time: float, samples: Iterable[Sample]) -> None:
        """Take a tick's new samples, and raise `Tripped` if the run must end."""
        if not self._bounds and not self._stale_s:
            return
        for sample in samples:
            self._heard_at[sample.sensor] = time
            for bound in self._bounds:
                if sample.sensor == bound.limit.sensor:
                    bound.take(sample)
        # Those that release come first, so that a sagging supply cannot hide the overcurrent behind it.
        for bound in sorted(self._bounds, key=lambda bound: not bound.limit.release):
            if bound.breach is not None:
                limit = bound.limit
                raise Tripped(limit.fault, time, f"{bound.breach}. {limit.remedy}", limit.release)
        for sensor, stale_s in self._stale_s.items():
            if time - self._heard_at[sensor] > stale_s:
                raise Tripped(
                    STALE,
                    time,
                    f"nothing has come on '{sensor}' for over {stale_s:g} s. "
                    "Check its cable and its program, or raise safety.stale_s.",
                )


class _Bound:
    """One limit, and how long each of its columns has been past it.

    Time past the limit counts up, and time within it counts down at half that rate. So a current that
    flickers about its limit still trips, and a gait's brief peaks do not add up.
    """

    def __init__(self, limit: SensorLimit, columns: tuple[str, ...]) -> None:
        self.limit = limit
        self.breach: str | None = None
        self._indices = [columns.index(column) for column in limit.columns]
        self._past_s = np.zeros(len(self._indices))
        self._was_past = np.zeros(len(self._indices), dtype=bool)
        self._measured_at = np.full(len(self._indices), np.nan)

    def take(self, sample: Sample) -> None:
        limit, values = self.limit, sample.values[self._indices]
        measured = ~np.isnan(values) | limit.needs_value
        past = ~((values >= limit.low) & (values <= limit.high)) & measured
        elapsed = np.where(measured, np.nan_to_num(sample.time_s - self._measured_at), 0.0)
        self._past_s = np.clip(self._past_s + np.where(self._was_past, elapsed, -elapsed / 2), 0, limit.for_s)
        self._was_past = np.where(measured, past, self._was_past)
        self._measured_at = np.where(measured, sample.time_s, self._measured_at)
        if limit.needs_value:  # one sighting settles it
            self._past_s[~past] = 0.0
        tripped = past & (self._past_s >= limit.for_s - 1e-9)
        if tripped.any():
            worst = int(np.argmax(tripped))
            self.breach = self._describe(limit.columns[worst], float(values[worst]))
        elif sample.time_s < 0 and measured.all():  # what was over before the run began does not end it
            self.breach = None

    def _describe(self, column: str, value: float) -> str:
        limit = self.limit
        lasting = f" for {limit.for_s:g} s" if limit.for_s else ""
        if np.isnan(value):
            return f"{column} has had no value{lasting}"
        side = f"above {limit.high:g}" if value > limit.high else f"below {limit.low:g}"
        return f"{column} is {value:.4g}, and has been {side}{lasting}"
