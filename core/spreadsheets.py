"""CSV in which users' text stays text when a spreadsheet opens it."""

import csv
from collections.abc import Iterable
from typing import TextIO

FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(file: TextIO, headings: list[str], rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(as_text, headings))
    writer.writerows(map(as_text, row) for row in rows)


def as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_SIGNS) else cell
