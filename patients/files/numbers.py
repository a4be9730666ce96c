"""Reading numbers as people write them, and asking where two readings are possible."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from core.errors import Refusal
from patients.data import fold, format_number
from patients.files.problems import Column

MARKS = {"point": ".", "comma": ","}
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#nv", "k.a.", "nan", "nat", "null", "none", "missing"}
    | {"<na>", "\\n", "-", "--", "–", "—", ".", "?"}
)
YES_NO = {
    **dict.fromkeys(["yes", "y", "true", "ja", "wahr", "oui", "checked"], 1.0),
    **dict.fromkeys(["no", "n", "false", "nein", "falsch", "non", "unchecked"], 0.0),
}
PLAIN = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[-+]?[0-9]{1,2})?")
GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,'’ ])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]+)?")
# 1,234 and 1.234: a thousand and more, or one and a bit.
EITHER = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def looks_numeric(cell: str) -> bool:
    text = _tidy(cell)
    return bool(PLAIN.fullmatch(text) or GROUPED.fullmatch(text))


def as_cell(number: float) -> str:
    """A number from a format that has real ones, written so that no decimal mark changes it."""
    text = format_number(number)
    return f"{text}0" if EITHER.fullmatch(text) else text


def typed_number(cell: str) -> float:
    """One number typed into a page, with a decimal point or comma."""
    text = _tidy(cell)
    if not PLAIN.fullmatch(text) or len(text) >= 100:
        raise Refusal(f"“{cell[:80]}” is not a number." if text else "Type a number.")
    if EITHER.fullmatch(text) and "," in text:
        raise Refusal(
            f"“{cell}” is ambiguous. Write {text.replace(',', '')} or {text.replace(',', '.')}."
        )
    return _number(text, ".")


def decimal_mark(columns: Iterable[Column], separator: str, chosen: str | None) -> str | None:
    """The file's decimal mark, unless its numbers leave that open."""
    if chosen:
        return MARKS[chosen]
    marks = set()
    for column in columns:
        for text in map(_tidy, column.cells.unique()):
            if grouped := GROUPED.fullmatch(text):
                marks |= set((grouped[3] or "")[:1])
            elif PLAIN.fullmatch(text):
                marks |= set(text) & {".", ","}
    if not marks and separator != ";":
        return "."
    return marks.pop() if len(marks) == 1 else None


def read_numbers(column: Column, mark: str | None, *, certain: bool, unit: str = "") -> pd.Series:
    """NaN where nothing is reported. `certain` says that the user chose the decimal mark."""
    codes, distinct = pd.factorize(column.cells)
    texts = [_tidy(cell).removesuffix(fold(unit)).strip() or _tidy(cell) for cell in distinct]
    numbers = np.array([_number(text, mark) for text in texts], dtype=float)
    unreadable = np.isnan(numbers) & np.array([text not in MISSING for text in texts], dtype=bool)
    column.refuse(
        unreadable[codes],
        lambda cell: (
            f"“{cell}” is not a number. Correct it, or give a new variable another type "
            "(--type NAME=category or NAME=text)."
        ),
    )
    if not certain:
        doubtful = [bool(EITHER.fullmatch(text)) and text[-4] != mark for text in texts]
        column.block(
            np.array(doubtful, dtype=bool)[codes],
            lambda cell: (
                f"“{cell}” is ambiguous: its mark may set off decimals or thousands. "
                "Choose the decimal mark (--decimal point or --decimal comma)."
            ),
        )
    return pd.Series(numbers[codes], index=column.cells.index)


def _tidy(cell: str) -> str:
    # Folding would turn 10² into 102.
    if not cell.isascii() and any(unicodedata.category(sign) == "No" for sign in cell):
        return cell
    return fold(cell).replace("−", "-")


def _number(text: str, mark: str | None) -> float:
    grouped = GROUPED.fullmatch(text)
    if grouped and not (EITHER.fullmatch(text) and grouped[1] == mark):
        text = text.replace(grouped[1], "")
    if len(text) < 100 and PLAIN.fullmatch(text):
        return float(text.replace(",", "."))
    return YES_NO.get(text, np.nan)
