"""MAP-Elites, from the `ribs` package: the best gait for each heading and speed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from undula.arrays import Floats
from undula.errors import import_extra
from undula.learning.optimisers.optimiser import Optimiser, fold

HEADINGS, SPEEDS, TOP_SPEED_M_S = 12, 10, 0.5
_HALF_CELL_DEG = 180 / HEADINGS  # so that straight ahead is the middle of a cell, not an edge
_MUTATIONS = (0.01, 0.04, 0.15)


class Elite(NamedTuple):
    """The best genome found in one cell of heading and speed."""

    genome: Floats
    cost: float
    heading_deg: float
    speed_m_s: float


class MapElites(Optimiser):
    """Breeds from a grid of elites. A quarter of each generation is new and random, so it never restarts."""

    def __init__(
        self, genes: int, random: np.random.Generator, population: int = 100, starts: Sequence[Floats] = ()
    ) -> None:
        super().__init__(genes, random, population)
        archives = import_extra("ribs.archives", "repertoire", "MAP-Elites")
        emitters = import_extra("ribs.emitters", "repertoire", "MAP-Elites")
        self._archive = archives.GridArchive(
            solution_dim=genes,
            dims=(HEADINGS, SPEEDS),
            ranges=((0, 360), (0, TOP_SPEED_M_S)),
            seed=int(random.integers(2**31)),
        )
        self._emitters = [
            emitters.IsoLineEmitter(
                self._archive,
                x0=np.full(genes, 0.5),
                iso_sigma=mutation,
                batch_size=max(1, population // 4),
                seed=int(random.integers(2**31)),
            )
            for mutation in _MUTATIONS
        ]
        self._starts = list(starts)

    def ask(self) -> Floats:
        bred = self._starts if self._archive.empty else [g for e in self._emitters for g in fold(e.ask())]
        fresh = self._random.random((max(0, self.population - len(bred)), self.genes))
        self._tried = np.vstack([*bred, fresh])
        return self._tried

    def tell(self, costs: Floats, traits: Floats | None = None) -> None:
        if traits is None:
            raise TypeError("MAP-Elites needs each genome's traits: its heading and speed.")
        moved = np.isfinite(traits).all(axis=1)
        if moved.any():
            cells = np.column_stack([(traits[moved, 0] + _HALF_CELL_DEG) % 360, traits[moved, 1]])
            self._archive.add(self._tried[moved], -costs[moved], cells)

    def elites(self) -> list[Elite]:
        """Return the repertoire, in order of heading and then speed."""
        data = self._archive.data()
        headings = (data["measures"][:, 0] - _HALF_CELL_DEG + 180) % 360 - 180
        figures = np.column_stack([-data["objective"], headings, data["measures"][:, 1]]).tolist()
        return [Elite(data["solution"][index], *figures[index]) for index in np.argsort(data["index"])]
