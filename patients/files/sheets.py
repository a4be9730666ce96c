"""From the bytes of a CSV file to columns of text under their headings."""

import csv
import gzip
import io
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NoReturn

import charset_normalizer
import pandas as pd

from patients.data import name_key
from patients.files.problems import EXAMPLES, Column, FilesRefused, Problem, Report

LARGEST_FILE = 500_000_000
MOST_COLUMNS = 2_000
TITLE_LINES = 30
SEPARATORS = ",;\t|"
BATCH = 50_000


@dataclass(frozen=True, eq=False)
class Sheet:
    """`columns` are keyed by `name_key`, and keep the heading as it was typed."""

    file: str
    separator: str
    columns: dict[str, Column]

    def __getitem__(self, key: str) -> Column:
        """A column that the file lacks is empty."""
        if key in self.columns:
            return self.columns[key]
        other = next(iter(self.columns.values()))
        return Column(self.file, key, pd.Series("", other.cells.index, "str"), other.report)


def decode(data: bytes, file: str) -> str:
    match = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in (text := str(match)):
        _stop(file, None, "This is not a text file. Save it as text or CSV, in UTF-8.")
    return unicodedata.normalize("NFC", text)


def read_sheet(file: str, data: bytes, required: Sequence[str], report: Report) -> Sheet:
    lines = io.StringIO(decode(_unpack(file, data), file), newline=None)
    separator, skipped, headings = _find_headings(file, list(islice(lines, TITLE_LINES)), required)
    if len(headings) > MOST_COLUMNS:
        _stop(file, skipped, f"A file can have at most {MOST_COLUMNS:,} columns.")
    lines.seek(0)
    keys = [name_key(heading) for heading in headings]
    needed = max(keys.index(key) for key in required) + 1
    records = _records(file, islice(lines, skipped, None), separator, skipped)
    frame = _frame(file, records, needed, len(headings), report)

    columns: dict[str, Column] = {}
    for position, (key, heading) in enumerate(zip(keys, headings, strict=True)):
        column = Column(
            file, " ".join(heading.split()) or str(position + 1), frame[position], report
        )
        if key in columns:
            _stop(file, skipped, f"Two columns are called “{heading}”.")
        if key and key != "unnamed:_0":
            columns[key] = column
        elif position > 0 or not column.cells.str.fullmatch(r"\d*").all():
            column.refuse(column.cells != "", lambda cell: f"“{cell}” stands under no heading.")
    return Sheet(file, separator, columns)


def _unpack(file: str, data: bytes) -> bytes:
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(LARGEST_FILE + 1)
        except (OSError, EOFError, zlib.error):
            _stop(file, None, "The gzip file is damaged or cut short.")
    if len(data) > LARGEST_FILE:
        _stop(file, None, f"A file can hold at most {LARGEST_FILE // 10**6} MB, unpacked.")
    return data


def _find_headings(
    file: str, lines: list[str], required: Sequence[str]
) -> tuple[str, int, list[str]]:
    """The separator, and the number and cells of the first line that names the columns."""
    missing = list(required)
    for number, line in enumerate(lines, start=1):
        line = line[: csv.field_size_limit()]
        splits = {
            separator: next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            for separator in SEPARATORS
        }
        for separator, cells in sorted(splits.items(), key=lambda split: -len(split[1])):
            keys = set(map(name_key, cells))
            missing = min(missing, [key for key in required if key not in keys], key=len)
            if not missing:
                return separator, number, cells
    message = f"No column “{missing[0]}”. The headings must include {', '.join(required)}."
    raise FilesRefused(Problem(file, None, None, message))


def _records(
    file: str, lines: Iterator[str], separator: str, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    # Strict, or a note that opens a quote would silently swallow the lines after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            _stop(file, line, f"A cell is over {csv.field_size_limit():,} characters long.")
        _stop(file, line, 'A quote is not closed where its cell ends. Write a quote in text as "".')


def _frame(
    file: str, records: Iterator[tuple[int, list[str]]], needed: int, width: int, report: Report
) -> pd.DataFrame:
    """Batches keep memory near the file's size: a Python list for each line takes ten times it."""
    frames = [pd.DataFrame(columns=range(width), index=pd.Index([], dtype=int), dtype="str")]
    misshapen: list[Problem] = []
    while batch := dict(islice(records, BATCH)):
        for line, cells in batch.items():
            if len(cells) == width:
                continue
            if "".join(cells[width:] if len(cells) >= needed else cells).strip():
                hint = " Put a value that holds the separator in quotes." * (len(cells) > width)
                message = f"The line has {len(cells)} cells under {width} headings.{hint}"
                misshapen.append(Problem(file, line, None, message))
                cells = []
            batch[line] = (cells + [""] * width)[:width]
        frames.append(pd.DataFrame(list(batch.values()), index=list(batch), dtype="str"))
    report.errors += misshapen[:EXAMPLES]
    frame = pd.concat(frames)
    frame = pd.DataFrame({position: frame[position].str.strip() for position in frame})
    return frame[(frame != "").any(axis="columns")]


def _stop(file: str, line: int | None, message: str) -> NoReturn:
    raise FilesRefused(Problem(file, line, None, message))
