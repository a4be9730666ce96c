"""Reading files that a test writes out, into plain tuples."""

import io

import openpyxl
import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from patients.clock import Clock
from patients.files.folder import Options, Stored, Submission
from patients.files.problems import FilesRefused


def as_files(texts):
    """From a dict of contents by name, or the contents of diary.csv."""
    named = texts if isinstance(texts, dict) else {"diary.csv": texts}
    return [(n, text if isinstance(text, bytes) else text.encode()) for n, text in named.items()]


def attached(files):
    return [SimpleUploadedFile(name, data) for name, data in files]


def read(texts, step="1d", zone="UTC", stored=None, **options):
    return Submission(as_files(texts), Clock(step, zone), Options(**options), stored or Stored())


def readings(*args, **kwargs):
    data = read(*args, **kwargs).data
    return [
        (
            r.patient,
            _when(r.time, r.timed and data.clock.is_intraday, data),
            r.variable,
            r.text if pd.isna(r.number) else r.number,
        )
        for r in data.readings.itertuples()
    ]


def events(*args, **kwargs):
    data = read(*args, **kwargs).data
    return [(e.patient, _when(e.time, False, data), e.type) for e in data.events.itertuples()]


def errors(*args, **kwargs):
    with pytest.raises(FilesRefused) as refused:
        read(*args, **kwargs)
    return refused.value.problems


def workbook(**sheets):
    """Each sheet is a list of rows, or a dict of cells by address."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        if isinstance(rows, dict):
            for address, cell in rows.items():
                sheet[address] = cell
        else:
            for row in rows:
                sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def _when(time, with_clock, data):
    return time.tz_convert(data.clock.time_zone).strftime("%F %R" if with_clock else "%F")
