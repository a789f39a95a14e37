"""Genomes as bit strings."""

from dataclasses import dataclass

import numpy as np

from undula.arrays import Bools, Floats


@dataclass(frozen=True)
class BitCoding:
    """Each gene as `width` bits, most significant first.

    In Gray code neighbouring values differ by one bit. In plain binary the two values either side of the
    middle differ in all of them, and the middle is where most good genes lie.
    """

    width: int = 8
    gray: bool = True

    def decode(self, bits: Bools) -> Floats:
        """Return genomes from strings along the last axis."""
        digits = bits.reshape(*bits.shape[:-1], -1, self.width)
        if self.gray:
            digits = np.logical_xor.accumulate(digits, axis=-1)
        genomes: Floats = digits @ 2.0 ** np.arange(self.width)[::-1] / (2**self.width - 1)
        return genomes

    def encode(self, genome: Floats) -> Bools:
        """Return the string of the nearest genome that this coding can hold."""
        levels = np.rint(genome * (2**self.width - 1)).astype(np.int64)
        if self.gray:
            levels ^= levels >> 1
        bits: Bools = (levels[:, None] >> np.arange(self.width)[::-1] & 1).astype(bool).ravel()
        return bits


GRAY_CODING = BitCoding()
THESIS_CODING = BitCoding(width=10, gray=False)
