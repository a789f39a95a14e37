import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from undula.learning.optimisers.baselines import HillClimbing, RandomSearch, SimulatedAnnealing
from undula.learning.optimisers.bits import GRAY_CODING, THESIS_CODING
from undula.learning.optimisers.cma import CmaEs
from undula.learning.optimisers.genetic import GeneticAlgorithm
from undula.learning.optimisers.map_elites import MapElites
from undula.learning.optimisers.pbil import Pbil
from undula.learning.optimisers.restarts import Restarting

GOAL = np.array([0.5, 0.2, 0.9, 0.45, 0.7, 0.05])
LEARNERS = [Pbil, GeneticAlgorithm, HillClimbing, SimulatedAnnealing, CmaEs, MapElites]


def bowl(genomes):
    return 1e-4 + ((genomes - GOAL) ** 2).sum(axis=1)


def minimise(optimiser, generations, cost=bowl):
    tried = []
    for _ in range(generations):
        genomes = optimiser.ask()
        optimiser.tell(cost(genomes), genomes[:, :2] * (360, 0.5) - (180, 0))
        tried.append(genomes.copy())
    return np.concatenate(tried)


def make(kind, seed=0, **options):
    return kind(len(GOAL), np.random.default_rng(seed), 32, **options)


@pytest.mark.parametrize("kind", LEARNERS)
def test_every_learner_beats_random_search_inside_the_unit_cube(kind):
    tried = minimise(make(kind), 200)
    assert np.all((tried >= 0) & (tried <= 1))
    assert bowl(tried).min() < 0.25 * bowl(minimise(make(RandomSearch), 200)).min()


@pytest.mark.parametrize("kind", [*LEARNERS, RandomSearch])
def test_the_seed_fixes_the_search(kind):
    first, again, other = (minimise(make(kind, seed), 5) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("kind", [Pbil, GeneticAlgorithm, HillClimbing, SimulatedAnnealing, CmaEs])
def test_a_search_can_start_from_a_known_genome(kind):
    assert bowl(make(kind, start=GOAL).ask()).min() < 0.01


def test_cma_es_copes_with_a_table_of_genes():
    tried = minimise(CmaEs(642, np.random.default_rng(0), 32), 60, lambda genomes: bowl(genomes[:, :6]))
    assert bowl(tried[-32:, :6]).mean() < 0.5 * bowl(tried[:32, :6]).mean()


@given(st.integers(0, 254))
def test_gray_neighbours_differ_by_one_bit(level):
    here, there = (GRAY_CODING.encode(np.array([n / 255])) for n in (level, level + 1))
    assert (here != there).sum() == 1
    assert GRAY_CODING.decode(here) == pytest.approx([level / 255])


def test_the_thesis_coding_is_plain_binary():
    bits = THESIS_CODING.encode(np.array([512 / 1023, 5 / 1023]))
    assert "".join(map(str, bits.astype(int))) == "10000000000000000101"


def test_pbil_follows_the_thesis_listing():
    pbil = Pbil.thesis(genes=1000, random=np.random.default_rng(0))
    genomes = pbil.ask()
    pbil.tell(np.abs(np.arange(100) - 42.0) + 1)
    learned = 0.5 * 0.9 + 0.1 * THESIS_CODING.encode(genomes[42])
    mutated = ~np.isclose(pbil.probabilities, learned)
    assert mutated.mean() == pytest.approx(0.02, abs=0.005)  # tried for each bit
    assert set(((pbil.probabilities - 0.95 * learned)[mutated] / 0.05).round(9)) == {0, 1}


def test_map_elites_keeps_the_best_of_each_cell():
    optimiser = make(MapElites)
    minimise(optimiser, 100)
    elites = optimiser.elites()
    assert len(elites) == 120
    for genome, cost, heading, speed in elites:
        assert (cost, heading, speed) == pytest.approx(
            (*bowl(genome[None]), 360 * genome[0] - 180, genome[1] / 2)
        )


def test_restarts_leave_a_local_minimum():
    def two_basins(genomes):
        return np.minimum(0.01 + ((genomes - 0.1) ** 2).sum(axis=1), 0.1 + ((genomes - 0.9) ** 2).sum(axis=1))

    def best_with(patience):
        random = np.random.default_rng(0)
        optimiser = Restarting(lambda start: CmaEs(4, random, 16, start), [np.full(4, 0.9)], patience)
        return two_basins(minimise(optimiser, 200, two_basins)).min()

    assert best_with(patience=None) == pytest.approx(0.1)
    assert best_with(patience=10) < 0.02


def test_known_genomes_are_tried_as_they_are_and_the_best_is_followed():
    random = np.random.default_rng(0)
    optimiser = Restarting(lambda start: CmaEs(6, random, 16, start), [1 - GOAL, GOAL], patience=10)
    tried = minimise(optimiser, 2)
    assert np.array_equal(tried[:2], [1 - GOAL, GOAL])
    assert bowl(tried[2:]).max() < 0.1
