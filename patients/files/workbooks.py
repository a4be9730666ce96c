"""The sheets of an xlsx workbook."""

import io
import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from patients.files.headings import TIME, matching
from patients.files.numbers import as_cell
from patients.files.packing import archive
from patients.files.problems import Problem, Report, stop
from patients.files.sheets import MOST_COLUMNS, TITLE_LINES, Sheet, find_headings, make_sheet, tidy
from patients.files.times import looks_dated

MOST_CELLS = 30_000_000
FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,7})(\d{1,10})"[^<>]*(?<!/)>')
NO_RESULT = re.compile(
    rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)


def read_workbook(file: str, data: bytes, report: Report) -> Iterator[Sheet]:
    _check_sheets(file, data)
    sheets = {name: rows for name, rows in _visible(file, data, report) if any(map(any, rows))}
    found = {name: find_headings(name, rows[:TITLE_LINES]) for name, rows in sheets.items()}
    has_patients = any(line.is_anchored for line in found.values())
    for name, rows in sheets.items():
        is_anchored, above = found[name].is_anchored, found[name].above
        if has_patients and not is_anchored and _is_prose(rows[above : above + TITLE_LINES]):
            message = "Not imported: this sheet names no patient and no time."
            report.warnings.append(Problem(name, None, None, message))
        else:
            yield make_sheet(name, enumerate(rows[above:], above + 1), report)


def _visible(file: str, data: bytes, report: Report) -> Iterator[tuple[str, list[list[str]]]]:
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            for about in book.sheets_metadata:
                if about.visible != SheetVisibleEnum.Visible:
                    report.skipped["Hidden sheets"] += 1
                    continue
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                name = f"{file}: {about.name}" if len(book.sheet_names) > 1 else file
                yield name, [["" if cell == "" else _text(cell) for cell in row] for row in cells]
    except CalamineError:
        stop(file, None, "The workbook is damaged. Open it, and save it again as xlsx.")


def _is_prose(rows: list[list[str]]) -> bool:
    """A cover or a legend, and no table whose column of patients has an unusual heading."""
    dated = sum(any(map(looks_dated, row)) for row in rows[1:])
    return not matching(TIME, rows[0]) and 2 * dated < len(rows)


def _check_sheets(file: str, data: bytes) -> None:
    """The library holds every cell up to the farthest one, and takes no result for no value."""
    with archive(file, data) as opened:
        for xml in (opened.read(name) for name in opened.namelist() if name.endswith(".xml")):
            if formula := NO_RESULT.search(xml):
                message = f"The formula in {formula[1].decode()} has no saved result."
                stop(file, None, f"{message} Open the workbook, and save it again.")
            letters, rows = set(), {b"0"}
            for cell in FILLED_CELL.finditer(xml):
                letters.add(cell[1])
                rows.add(cell[2])
            width = max(map(_column_number, letters), default=0)
            if width > MOST_COLUMNS or width * max(map(int, rows)) > MOST_CELLS:
                limits = f"{MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells"
                stop(file, None, f"A sheet can span at most {limits}. Look for a stray cell.")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * int(26**place) for place, letter in enumerate(letters[::-1]))


def _text(cell: object) -> str:
    match cell:
        case float():
            return as_cell(float(f"{cell:.15g}"))  # As many digits as a spreadsheet shows.
        case datetime():
            return f"{cell + timedelta(seconds=0.5):%Y-%m-%d %H:%M:%S}"
        case CellError():
            return cell.value
    return tidy(str(cell))
