"""Cells to the values of a variable: numbers in its unit, or text."""

import re

import numpy as np
import pandas as pd

from patients.data import Type, VariableInfo, fold, format_number
from patients.files.numbers import MISSING, YES_NO, read_numbers
from patients.files.problems import Column
from patients.files.units import SCALES, SPELLINGS, convert, split_cell, standard

# "None" is the lowest grade of many a scale.
NO_TEXT = MISSING - {"none"}
NEARLY_NUMBER = re.compile(r"[<>≤≥]=? ?[\d.,]+|[\d.,]+ ?(°|/ ?\d+)")


def units_in_cells(column: Column, *, is_number: bool) -> tuple[Column, pd.Series | None]:
    """The numbers apart from their units, if the variable is a number or most cells have one."""
    distinct = column.cells.drop_duplicates()
    split = {cell: split_cell(cell) for cell in distinct[distinct.str.contains(r"\d[ %°A-Za-z]")]}
    units = {cell: unit for cell, (_, unit) in split.items() if unit}
    if not units or (not is_number and 2 * len(units) < len(distinct)):
        return column, None
    numbers = column.cells.map({cell: split[cell][0] for cell in units}).fillna(column.cells)
    return column.holding(numbers.astype("str")), column.cells.map(units).fillna("")


def numbers_in_unit(
    info: VariableInfo, column: Column, units: pd.Series | None, mark: str | None, *, certain: bool
) -> pd.Series:
    numbers = read_numbers(column, mark, certain=certain, unit=info.unit)
    groups = {} if units is None else numbers.dropna().groupby(units).groups
    for unit, lines in groups.items():
        # A table's “x (%)” may be a share where x is a count. FHIR's codes leave no such doubt.
        telling = SCALES if column.file in column.report.lenient else SPELLINGS
        if not standard(unit) or (not info.unit and info.id and standard(unit) not in telling):
            continue
        if not info.unit:
            message = (
                f"This is in {unit}, but {info.name} has no unit. Set it on the variables page, "
                "or use another name if this is something else."
            )
            column.block(lines, message, examples=1)
        elif (converted := convert(numbers[lines].to_numpy(), unit, info.unit, info.name)) is None:
            column.refuse(
                lines,
                f"{info.name} is kept in {info.unit}, and {unit[:80]} cannot be converted to it.",
            )
        else:
            numbers[lines] = converted
    numbers = numbers.where(column.sound)
    low, high = map(format_number, info.plausible)
    reason = f"is outside the range of {info.name}, {low} to {high}, and is set aside."
    column.warn(info.is_implausible(numbers), lambda cell: f"{cell} {reason}")
    return numbers


def read_texts(info: VariableInfo, column: Column, *, is_yes_no: bool) -> pd.Series:
    """`is_yes_no` says that the variable is known to hold nothing else, so that 1 is yes."""
    codes, distinct = pd.factorize(column.cells)
    folded = [fold(cell) for cell in distinct]
    # Beside a plus, a dash is a result.
    absent = NO_TEXT - {"-"} if any(text.startswith("+") for text in folded) else NO_TEXT
    answers = YES_NO | ({"1": 1.0, "0": 0.0} if is_yes_no else {})
    given = set(folded) - absent
    if not info.id and given and all(map(NEARLY_NUMBER.fullmatch, given)):
        message = (
            f"Values of {info.name} such as “{min(given)[:80]}” are read as text, not as numbers."
        )
        column.report.warnings.append(column.problem(message))
    # By itself, N may as well mean normal.
    if info.type is Type.CATEGORY and (is_yes_no or (given <= answers.keys() and given != {"n"})):
        spelled = {text: "yes" if number else "no" for text, number in answers.items()}
    else:
        spelled = {}
    texts = [
        np.nan if text in absent else spelled.get(text, cell[_is_guarded(cell) :])
        for cell, text in zip(distinct, folded, strict=True)
    ]
    return pd.Series(pd.array(texts, dtype="str")[codes], column.cells.index).where(column.sound)


def guarded(text: str) -> str:
    """Text that would read back as a missing value, with an apostrophe to say that it is none."""
    return f"'{text}" if _is_guarded(f"'{text}") and not text.lstrip("'").startswith("-") else text


def _is_guarded(cell: str) -> bool:
    return cell.startswith("'") and fold(cell.lstrip("'")) in NO_TEXT - {""}
