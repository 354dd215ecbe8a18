"""Prints a query's rows as they come, so that no result has to fit in memory."""

import csv
import io
import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import orjson
from rich.cells import cell_len

from nsexport.cli.terminal import tell, with_controls_escaped, without_controls
from nsexport.model.spreadsheets import inert
from nsexport.model.words import counted

_Batches = Iterator[Sequence[Sequence[Any]]]

_ON_ONE_LINE = str.maketrans({"\n": r"\n", "\r": r"\r", "\t": r"\t"})
_WIDEST_PADDING = 60


def show_as_json(columns: Sequence[str], batches: _Batches) -> None:
    _write(with_controls_escaped(f'{{"columns":{orjson.dumps(columns).decode()},"rows":['))
    for number, batch in enumerate(batches):
        rows = b",\n".join(orjson.dumps(dict(zip(columns, row, strict=True))) for row in batch)
        _write((",\n" if number else "\n") + with_controls_escaped(rows.decode()))
    _write("\n]}\n")


def show_as_csv(columns: Sequence[str], batches: _Batches) -> None:
    """A file or a pipe gets every character of a value."""
    is_terminal = sys.stdout.isatty()
    for batch in chain([[columns]], batches):
        cells = ([inert(text_of(value)) for value in row] for row in batch)
        csv.writer(text := io.StringIO()).writerows(cells)
        _write(without_controls(text.getvalue().replace("\r\n", "\n")) if is_terminal else text.getvalue())


def show_aligned(columns: Sequence[str], batches: _Batches) -> None:
    """The first batch sets the widths. A longer value is never cut, and pushes the rest of its row along."""
    shown = ([[_on_one_line(value) for value in row] for row in batch] for batch in batches)
    header, first = [*map(_on_one_line, columns)], next(shown, [])
    widths = [min(max(map(cell_len, cells)), _WIDEST_PADDING) for cells in zip(header, *first, strict=True)]

    def line(cells: Sequence[str]) -> str:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True))
        return "  ".join(padded).rstrip(" ") + "\n"

    _write(line(header) + line(["-" * width for width in widths]))
    count = 0
    for batch in chain([first], shown):
        _write("".join(map(line, batch)))
        count += len(batch)
    tell(counted(count, "row"), "dim")


def text_of(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else orjson.dumps(value).decode()


def _on_one_line(value: Any) -> str:
    return without_controls(text_of(value).translate(_ON_ONE_LINE))


def _write(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()
