"""CSV in which users' text stays text when a spreadsheet opens it."""

import csv
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any, TextIO

FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(file: TextIO, headings: list[str], rows: Iterable[Iterable[object]]) -> None:
    csv_writer(file, headings).writerows(map(as_text, row) for row in rows)


def csv_writer(file: TextIO, headings: list[str]) -> Any:
    """For rows whose cells have been through `as_text`."""
    # Before Python 3.13, a cell with a lone \r is quoted only if lines end in \r\n.
    writer = csv.writer(SimpleNamespace(write=lambda line: file.write(f"{line[:-2]}\n")))
    writer.writerow(map(as_text, headings))
    return writer


def as_text(cell: object) -> object:
    """Text that looks guarded already gets one more apostrophe, so that a reader can undo it."""
    is_formula = isinstance(cell, str) and cell.lstrip("'").startswith(FORMULA_SIGNS)
    return f"'{cell}" if is_formula else cell


def as_typed(cell: str) -> str:
    """Undoes `as_text`."""
    return cell[1:] if as_text(cell[1:]) == cell else cell
