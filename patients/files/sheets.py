"""From the bytes of a CSV file, or the rows of another format, to columns of text."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import charset_normalizer
import pandas as pd

from core.spreadsheets import as_typed
from patients.data import name_key
from patients.files.headings import ANCHORS, matching
from patients.files.numbers import MISSING, looks_numeric
from patients.files.problems import Column, Report, stop
from patients.files.subheadings import ONE_LINE, with_units

MOST_COLUMNS = 2_000
LONGEST_CELL = csv.field_size_limit()
TITLE_LINES = 30
SEPARATORS = ",;\t|"
BATCH_CELLS = 200_000
NO_HEADING = "stands under no heading. Each column needs its own, also where headings are merged."
# The line on which it starts, and its cells.
Record = tuple[int, list[str]]


@dataclass(frozen=True, eq=False)
class Sheet:
    """`columns` are keyed by `name_key`, and keep the heading as it was typed."""

    file: str
    separator: str
    columns: dict[str, Column]

    def __getitem__(self, key: str) -> Column:
        """A column that the file lacks is empty."""
        return self.columns.get(key) or self.constant(key, "")

    @property
    def first(self) -> Column:
        return next(iter(self.columns.values()))

    @property
    def title(self) -> str:
        """Of a workbook's sheet, or else of the file, without its ending."""
        return re.sub(r"\.\w+(\.gz)?$", "", self.file.rpartition(": ")[2])

    @property
    def is_patients_file(self) -> bool:
        """Whether it is named and headed as the folder format's list of patients."""
        return self.title.rpartition("/")[2].lower() == "patients" and "patient" in self.columns

    def constant(self, name: str, cell: str) -> Column:
        return replace(self.first, name=name, cells=pd.Series(cell, self.first.cells.index, "str"))


@dataclass(frozen=True)
class HeadingLine:
    """`is_anchored` says that a heading is one that we know. `above` counts the lines above it."""

    is_anchored: bool
    width: int
    above: int


def decode(data: bytes, file: str) -> str:
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100, preemptive_behaviour=False
    )
    # Valid UTF-8 is no accident, though “Ãœ” may look more like a word than “Ü” does.
    match = min(matches, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if match is None or "\0" in (text := str(match)):
        stop(file, None, "This is not a text file. Save it as text or CSV, in UTF-8.")
    return unicodedata.normalize("NFC", text)


def tidy(text: str) -> str:
    """Text from another format, as it would be had it come in a CSV file."""
    # An escape can spell half a character.
    whole = text.replace("\0", "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", whole)).strip()


def read_csv(file: str, text: str, report: Report) -> Sheet:
    # As bytes, since a StringIO takes four for each character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline=None)
    top = [line[:LONGEST_CELL] for line in islice(lines, TITLE_LINES)]
    splits = {
        separator: [
            next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in top
        ]
        for separator in SEPARATORS
    }
    found = {separator: find_headings(file, rows) for separator, rows in splits.items()}
    separator = max(found, key=lambda s: (found[s].is_anchored, found[s].width, -found[s].above))
    skipped = found[separator].above
    lines.seek(0)
    records = _records(file, islice(lines, skipped, None), separator, skipped)
    return make_sheet(file, records, report, separator)


def find_headings(file: str, rows: list[list[str]]) -> HeadingLine:
    filled = [[cell for cell in row[: MOST_COLUMNS + 1] if cell.strip()] for row in rows]
    if not (widest := max(map(len, filled), default=0)):
        stop(file, None, "The file is empty.")
    several = [at for at, cells in enumerate(filled) if len(cells) > 1 or widest == 1 == len(cells)]
    wide = [at for at in several if 2 * len(filled[at]) > widest]
    named = [at for at in wide if not any(map(looks_numeric, filled[at]))]
    # A line above the headings may say "Patient" too, but it is narrower than they are.
    anchored = (at for at in [*wide, *range(len(rows))] if matching(ANCHORS, filled[at]))
    at = next(anchored, None)
    line = (named or wide)[0] if at is None else at
    return HeadingLine(at is not None, len(filled[line]), line)


def make_sheet(file: str, records: Iterator[Record], report: Report, separator: str = ",") -> Sheet:
    """The first record holds the headings."""
    line, headings = next(records)
    if len(headings) > MOST_COLUMNS:
        stop(file, line, f"A file can have at most {MOST_COLUMNS:,} columns.")
    typed = [heading.strip() for heading in headings]
    top = list(islice((record for record in records if "".join(record[1]).strip()), TITLE_LINES))
    if top and (joined := with_units(file, top[0][0], typed, [cells for _, cells in top])):
        headings, top = joined, top[1:]
    frame = _frame(file, chain(top, records), typed, report)
    columns: dict[str, Column] = {}
    for position, heading in enumerate(headings):
        name = as_typed(" ".join(heading.split()))
        column = Column(file, name or str(position + 1), _unguarded(frame[position]), report)
        column.refuse(
            column.cells.str.len() > LONGEST_CELL,
            f"A cell is over {LONGEST_CELL:,} characters long.",
        )
        if (key := name_key(name)) in columns:
            grouped = f" Do the headings take two lines? {ONE_LINE}" * (line > 1)
            stop(file, line, f"Two columns are called “{name}”.{grouped}")
        if key and key not in ("unnamed:_0", "...1"):
            columns[key] = column
        elif position > 0 or not column.cells.str.fullmatch(r"\d*").all():
            column.refuse(column.cells != "", lambda cell: f"“{cell}” {NO_HEADING}")
    if not columns:
        stop(file, line, "The table has no headings.")
    return Sheet(file, separator, columns)


def _records(file: str, lines: Iterable[str], separator: str, skipped: int) -> Iterator[Record]:
    # Strict, or a note that opens a quote would silently swallow the lines after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            stop(file, line, f"A cell is over {LONGEST_CELL:,} characters long.")
        stop(file, line, 'A quote is not closed where its cell ends. Write a quote in text as "".')


def _frame(
    file: str, records: Iterator[Record], headings: list[str], report: Report
) -> pd.DataFrame:
    """Batches keep memory near the file's size: a Python list for each line takes ten times it."""
    width = len(headings)
    # Some programs drop the empty cells at a line's end, but a line that lost more is damaged.
    needed = headings.index("value") + 1 if "value" in headings else min(width, 2)
    frames = [pd.DataFrame(columns=range(width), index=pd.Index([], dtype=int), dtype="str")]
    misshapen = {}
    while batch := dict(islice(records, max(2_000, BATCH_CELLS // width))):
        for line, cells in batch.items():
            if len(cells) == width:
                continue
            if "".join(cells[width:] if len(cells) >= needed else cells).strip():
                hint = " Put a value that holds the separator in quotes." * (len(cells) > width)
                misshapen[line] = f"{len(cells)} cells under {width} headings.{hint}"
                cells = []
            batch[line] = (cells + [""] * width)[:width]
        frames.append(pd.DataFrame(list(batch.values()), index=list(batch), dtype="str"))
    Column(file, "", pd.Series(misshapen, dtype="str"), report).refuse(
        slice(None), lambda shape: f"The line has {shape}"
    )
    frame = pd.concat(frames)
    frame = pd.DataFrame({position: frame[position].str.strip() for position in frame})
    # Files that were joined end to end repeat their headings.
    return frame[(frame != "").any(axis="columns") & (frame != headings).any(axis="columns")]


def _unguarded(cells: pd.Series) -> pd.Series:
    """Without the apostrophe that kept a spreadsheet from seeing a formula.

    That of a dash stays for now: it tells the text from a missing value.
    """
    guarded = cells[cells.str.startswith("'")]
    guarded = guarded[~guarded.str.lstrip("'").isin(MISSING)]
    return (
        cells.mask(cells.index.isin(guarded.index), guarded.map(as_typed))
        if len(guarded)
        else cells
    )
