"""Plain tables, with or without a header, and the exports of Tracker video analysis."""

import re
from collections import Counter
from dataclasses import replace

from undula.errors import InputError
from undula.logs.cells import is_clock, is_number
from undula.logs.columns import Column, parse_heading
from undula.logs.sheet import HEAD_LINES, Sheet, check_size, numeric_share
from undula.logs.table import Table
from undula.logs.units import SECOND, find_unit

_COMMENT_MARKS = "#%/ "


def read_delimited(sheet: Sheet) -> Table:
    """Read rows of numbers under any titles, comments, headings and units."""
    start, width = _first_row(sheet)
    header, columns = _header(sheet, start, width)
    if header is None:
        columns = [Column(f"column {index + 1}") for index in range(width)]
    columns += [Column("")] * (width - len(columns))
    for index, cell in enumerate(sheet.head[start][: len(columns)]):
        if is_clock(cell):  # a logger's own time column is finer than the clock of the computer beside it
            own = any(other.role == "time" and other.factor for other in columns)
            columns[index] = replace(columns[index], role="time", unit=SECOND, named=not own)
    numbers = sheet.numbers(start if header is None else header + 1, len(columns))
    if [column.heading.split(" (")[0].casefold() for column in columns[:3]] != ["t", "x", "y"]:
        return Table("delimited text", columns, numbers)
    titles = [cell for cells in sheet.head[:header][-1:] for cell in cells if cell]
    return Table("Tracker", _tracker_columns(columns, titles), numbers)


def _first_row(sheet: Sheet) -> tuple[int, int]:
    """Return the index of the first row of numbers, and the width that such rows usually have."""
    widths = {index: len(cells) for index, cells in enumerate(sheet.head) if _is_data(cells)}
    if not widths:
        raise InputError(
            f"no row in the first {HEAD_LINES} lines holds two numbers. "
            "A log needs a time and a measurement in each row."
        )
    width = Counter(widths.values()).most_common(1)[0][0]
    check_size(1, width)
    return next(index for index, cells in widths.items() if cells >= width), width


def _is_data(cells: list[str]) -> bool:
    share = numeric_share(cells)
    return share > 0.5 or (share > 0 and is_number(cells[0]))


def _header(sheet: Sheet, start: int, width: int) -> tuple[int | None, list[Column]]:
    """Return the line above the numbers that best names them, and its columns."""
    best: tuple[int | None, list[Column]] = None, []
    best_merit = 0
    rows = [(index, _headings(sheet, index)) for index in range(start) if sheet.head[index]][-40:]
    for place, (index, headings) in enumerate(rows):
        if len(headings) < max(2, width - 1) or _is_data(headings):
            continue
        check_size(1, len(headings))
        below = rows[place + 1][1] if place + 1 < len(rows) else []
        units = below if 2 * sum(find_unit(cell) is not None for cell in below) >= len(below) else []
        units = units + [""] * len(headings)
        columns = [parse_heading(heading, unit) for heading, unit in zip(headings, units, strict=False)]
        roles = {column.role for column in columns if column.role and column.named}
        merit = 1 + 2 * len(roles) + (len(headings) == width) + any(units)
        if merit >= best_merit and (roles or len(headings) == width):
            best, best_merit = (index, columns), merit
    return best


def _headings(sheet: Sheet, index: int) -> list[str]:
    line = sheet.lines[index].lstrip(_COMMENT_MARKS)
    if sheet.separator is None and '"' not in line:  # in `time (s)  angle (deg)`, only some spaces divide
        return re.findall(r"[(\[]\S*|\S+(?:\s[(\[][^)\]]{0,20}[)\]])?", line)
    return sheet.cells(line)


def _tracker_columns(columns: list[Column], titles: list[str]) -> list[Column]:
    """Tracker's `t` is in seconds. Several tracks stand side by side, under a row of their names."""
    count = sum(column.role == "x" and not column.marker for column in columns)
    names = titles if len(titles) == count else [f"track {n + 1}" for n in range(count)]
    named = [replace(columns[0], unit=columns[0].unit or SECOND)]
    track = -1
    for column in columns[1:]:
        if column.role in ("x", "y", "z") and not column.marker:
            track += column.role == "x"
            named.append(replace(column, marker=names[track]))
        else:
            named.append(Column(column.heading) if column.role == "time" or column.marker else column)
    return named
