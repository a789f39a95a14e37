"""What every format's reader returns: columns as the file has them, not yet in SI."""

from dataclasses import dataclass

from undula.arrays import Floats
from undula.logs.columns import COLUMNS, Column, SpecOption
from undula.logs.sheet import Numbers


@dataclass
class Table:
    """A file's columns, with whatever else its format states."""

    format: str
    columns: list[Column]
    numbers: Numbers
    times: Floats | None = None
    """In seconds, where the format gives them by a rate and not by a column."""
    up_axis: str | None = None
    load_mass_kg: float | None = None
    load_length_m: float | None = None
    takes_spec: bool = True
    """False for a format whose columns have no order that a user could name."""
    option: SpecOption = COLUMNS
