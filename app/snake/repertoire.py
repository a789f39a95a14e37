"""A MAP-Elites repertoire as files: a gait for each cell, and an index."""

from collections.abc import Callable, Sequence
from pathlib import Path

from undula.controllers.gaits.gait import Gait
from undula.learning.encodings.encoding import Encoding
from undula.learning.objective import WORST_COST
from undula.learning.optimisers.map_elites import Elite
from undula.learning.search.log import GENE_DECIMALS
from undula.runs.outputs import replace_file

REPERTOIRE_FILE = "repertoire.csv"


def write_repertoire(
    elites: Sequence[Elite], encoding: Encoding, folder: Path, write_gait: Callable[[Gait, Path], None]
) -> None:
    """Write the elites that keep the objective's limits."""
    (folder / "repertoire").mkdir(exist_ok=True)
    lines = ["gait,heading_deg,speed_m_s,cost"]
    for genome, cost, heading, speed in elites:
        if cost < WORST_COST:
            side = "left" if heading > 0 else "right"
            name = f"repertoire/{len(lines):03d}-{side}-{abs(heading):.0f}deg-{1000 * speed:.0f}mm_s.toml"
            write_gait(encoding.decode(genome.round(GENE_DECIMALS)), folder / name)
            lines.append(f"{name},{heading:.1f},{speed:.4f},{cost:.4g}")
    replace_file(folder / REPERTOIRE_FILE, "\n".join(lines) + "\n")
