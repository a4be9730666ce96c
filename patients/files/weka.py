"""WEKA's ARFF, in and out."""

import io
import re
from collections.abc import Iterator
from itertools import chain

import arff
import pandas as pd

from patients.files.numbers import EITHER
from patients.files.problems import Report, stop
from patients.files.sheets import Record, Sheet, make_sheet, tidy

QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
FIRST_LABEL = re.compile(rf"\{{\s*({QUOTED}|[^,}}]*)")
NUMERIC = ("numeric", "real", "integer")


def is_arff(text: str) -> bool:
    lines = (line.strip().lower() for line in io.StringIO(text[:1_000_000], newline=None))
    return next((line for line in lines if line and line[0] != "%"), "").startswith("@relation")


def read_arff(file: str, text: str, report: Report) -> tuple[Sheet, dict[str, dict[str, str]]]:
    """The table, and the type that it declares for each column."""
    numbered = enumerate(map(str.strip, io.StringIO(text, newline=None)), start=1)
    lines = ((number, line) for number, line in numbered if line and line[0] != "%")
    kinds: list[tuple[str, str]] = []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if match := ATTRIBUTE.fullmatch(line):
            kinds.append((_unquoted(match[1]), match[2]))
            if not match[2].lower().startswith((*NUMERIC, "{", "string", "date")):
                stop(file, number, "Only numeric, nominal, string and date attributes are read.")
        elif not line.lower().startswith("@relation"):
            stop(file, number, "Expected @attribute or @data.")
    if not kinds:
        stop(file, None, "The file declares no @attribute.")
    records = _records(file, list(lines), [kind for _, kind in kinds])
    sheet = make_sheet(file, chain([(1, [name for name, _ in kinds])], records), report)
    return sheet, {
        name: {"type": "category" if kind[0] == "{" else "number"}
        for name, kind in kinds
        if kind.lower().startswith((*NUMERIC, "{"))
    }


def write_arff(relation: str, frame: pd.DataFrame) -> str:
    """Categorical columns are nominal attributes, and other text is a string."""
    attributes = [
        (
            re.sub(r"""["'\\]""", "’", name),
            (list(column.cat.categories) or ["none"])
            if column.dtype == "category"
            else "NUMERIC"
            if pd.api.types.is_numeric_dtype(column)
            else "STRING",
        )
        for name, column in frame.items()
    ]
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return str(arff.dumps({"relation": relation, "attributes": attributes, "data": rows}))


def _records(file: str, lines: list[tuple[int, str]], kinds: list[str]) -> Iterator[Record]:
    """The library is told that all is text: it knows no dates, and values are checked later."""
    header = ["@relation r", *(f"@attribute a{n} string" for n in range(len(kinds))), "@data"]
    is_sparse = bool(lines) and lines[0][1].startswith("{")
    rows = arff.load(
        [*header, *(line for _, line in lines)],
        return_type=arff.LOD_GEN if is_sparse else arff.DENSE_GEN,
    )["data"]
    numeric = [kind.lower().startswith(NUMERIC) for kind in kinds]
    # What a sparse line leaves out is zero, or the first label.
    zeros = [
        _unquoted(label[1].strip()) if (label := FIRST_LABEL.match(kind)) else "0" * is_number
        for kind, is_number in zip(kinds, numeric, strict=True)
    ]
    for number, line in lines:
        try:
            if line.startswith("{") != is_sparse:
                stop(file, number, "The file mixes sparse lines with full ones.")
            row = next(rows)
        except (arff.ArffException, ValueError):
            stop(
                file, number, f"The line does not hold a value for each of {len(kinds)} attributes."
            )
        cells = [row.get(at, zero) for at, zero in enumerate(zeros)] if is_sparse else row
        yield (
            number,
            [
                tidy(cell or "") + "0" * bool(is_number and EITHER.fullmatch(cell or ""))
                for cell, is_number in zip(cells, numeric, strict=True)
            ],
        )


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if text.startswith(("'", '"')) else text
