"""Follow a run's folder as it grows, from any process, in memory that does not grow with it."""

from pathlib import Path

import numpy as np

from undula.device import Sample
from undula.errors import InputError
from undula.runs.folder import parse_rows, read_manifest
from undula.runs.record import Run, Stream

_OLD_ROWS = 2000
_MAX_READ_BYTES = 2**22


class RunTail:
    """Keeps every row of the last `recent_s`, and ever fewer of the older ones."""

    def __init__(self, folder: Path, recent_s: float) -> None:
        self.manifest = read_manifest(folder)
        self.latest: dict[str, Sample] = {}
        """Each stream's last row. A value that its sensor missed is the last one that it gave."""
        self._folder = Path(folder)
        self._recent_s = recent_s
        self._offsets = dict.fromkeys(self.manifest.streams, 0)
        self._rows = {name: parse_rows("", columns) for name, columns in self.manifest.streams.items()}

    def advance(self) -> bool:
        """Read the rows that have been added, and tell whether there were any."""
        return sum(map(self._advance, self._rows)) > 0

    def run(self) -> Run:
        """Return the rows that are kept, with the manifest as it is now."""
        manifest = self.manifest = read_manifest(self._folder)
        streams = {
            name: Stream(manifest.streams[name], rows[:, 0], rows[:, 1:]) for name, rows in self._rows.items()
        }
        return Run(streams, manifest.outcome, manifest.configuration, manifest.seed)

    def _advance(self, name: str) -> int:
        path = self._folder / f"{name}.csv"
        try:
            with path.open("rb") as file:
                file.seek(self._offsets[name] or len(file.readline()))
                start, added = file.tell(), file.read(_MAX_READ_BYTES)
            whole = added[: added.rfind(b"\n") + 1]
            new = parse_rows(whole.decode(), self.manifest.streams[name])
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {path}: {error}. Restore it as the run wrote it.") from error
        if not len(new):
            return 0
        self._offsets[name] = start + len(whole)
        values = new[-1, 1:]
        if name in self.latest:
            values = np.where(np.isfinite(values), values, self.latest[name].values)
        self.latest[name] = Sample(name, float(new[-1, 0]), values)
        rows = np.concatenate([self._rows[name], new])
        old = rows[:, 0].searchsorted(rows[-1, 0] - self._recent_s)
        if old > 2 * _OLD_ROWS:
            start_s = max(rows[0, 0], 0.0)
            kept = np.unique(rows[:old, 0].searchsorted(np.linspace(start_s, rows[old - 1, 0], _OLD_ROWS)))
            rows = np.concatenate([rows[kept], rows[old:]])
        self._rows[name] = rows
        return len(new)
