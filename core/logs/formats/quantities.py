"""Tables whose cells carry their own units, as in `120 ms,45.5°`."""

import re
from dataclasses import replace

from undula.errors import InputError
from undula.logs.columns import parse_heading
from undula.logs.formats.delimited import read_delimited
from undula.logs.sheet import Sheet
from undula.logs.table import Table
from undula.logs.units import find_unit

_STARTS_WITH_NUMBER = re.compile(r"""[\s"]*[-+]?\d""")
_SUFFIX = re.compile(r"""(?<=\d)[ \u00a0]?([^\W\d_]{1,12}|[°\ufffd])(?=[ "]*(?:[,;|\t]|$))""")


def read_quantities(sheet: Sheet) -> Table | None:
    """Read the table without its units, and give each column the one unit that its cells have."""
    sample = sheet.sample()
    if 2 * sum(_without_units(line) != line for line in sample) <= len(sample):
        return None
    bare = Sheet("\n".join(map(_without_units, sheet.lines)) + "\n" * sheet.ends_whole)
    table = read_delimited(bare)
    rows = [bare.cells(line) for line in sheet.lines if _STARTS_WITH_NUMBER.match(line)]
    for index, column in enumerate(table.columns):
        suffixes = (_SUFFIX.search(cells[index]) for cells in rows if index < len(cells))
        units = {find_unit(name): name for name in {suffix[1] for suffix in suffixes if suffix}}
        units.pop(None, None)
        if len(units) > 1:
            mixed = " and ".join(sorted(units.values()))
            raise InputError(f"the column '{column.heading}' mixes {mixed}. Write it all in one unit.")
        for unit, name in units.items():
            named = replace(column, unit=unit) if column.role else parse_heading(column.heading, name)
            table.columns[index] = named
    return table


def _without_units(line: str) -> str:
    if not _STARTS_WITH_NUMBER.match(line):
        return line
    return _SUFFIX.sub(lambda suffix: "" if find_unit(suffix[1]) else suffix[0], line)
