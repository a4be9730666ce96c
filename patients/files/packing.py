"""Opening gzip and zip files, within limits."""

import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from patients.files.problems import stop

File = tuple[str, bytes]
LARGEST_FILE = 500_000_000
LARGEST_IMPORT = 1_000_000_000
MOST_FILES = 5_000
MOST_LAYERS = 3
GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
# What is taken from a folder or an archive. Licences and the leavings of editors are not.
DATA_FILE = re.compile(r"[^.~].*\.(csv|tsv|xlsx|arff|json|ndjson|zip)(\.gz)?", re.IGNORECASE)


def unpack(files: list[File]) -> list[File]:
    """Plain files and workbooks, each under a name of its own."""
    found: dict[str, bytes] = {}
    total = 0
    for name, data in (plain for file in files for plain in _plain(*file, layers=0)):
        total += len(data)
        _check_limits(name, len(data), total, len(found) + 1)
        if found.get(name, data) != data:
            name = f"{name} ({len(found) + 1})"
        found[name] = data
    return list(found.items())


def check_sizes(files: list[File]) -> None:
    total = sum(len(data) for _, data in files)
    for name, data in files:
        _check_limits(name, len(data), total, len(files))


@contextmanager
def archive(name: str, data: bytes) -> Iterator[zipfile.ZipFile]:
    """`zipfile` reads no more of a member than it declares, so the declared sizes can be used."""
    with _opening(name), zipfile.ZipFile(io.BytesIO(data)) as opened:
        sizes = [member.file_size for member in opened.infolist()]
        _check_limits(name, max(sizes, default=0), sum(sizes), len(sizes))
        yield opened


def _plain(name: str, data: bytes, layers: int) -> Iterator[File]:
    _check_limits(name, len(data))
    if layers > MOST_LAYERS:
        stop(name, None, f"Archives can lie at most {MOST_LAYERS} deep.")
    if data.startswith(GZIP):
        with _opening(name):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(LARGEST_FILE + 1)
        yield from _plain(name, data, layers + 1)
    elif data.startswith(ZIP):
        with archive(name, data) as opened:
            names = sorted(opened.namelist())
            if "xl/workbook.xml" in names:
                yield name, data
                return
            inside = [each for each in names if DATA_FILE.fullmatch(PurePosixPath(each).name)]
            if not inside:
                stop(name, None, "It holds no CSV, TSV, xlsx, ARFF or FHIR file.")
            for member in inside:
                yield from _plain(PurePosixPath(member).name, opened.read(member), layers + 1)
    else:
        yield name, data


@contextmanager
def _opening(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile):
        stop(name, None, "The archive is damaged or cut short.")
    except RuntimeError:
        stop(name, None, "The archive has a password or an unusual compression. Unpack it first.")


def _check_limits(name: str, size: int, total: int = 0, files: int = 0) -> None:
    if size > LARGEST_FILE:
        stop(name, None, f"A file can hold at most {LARGEST_FILE // 10**6} MB, unpacked.")
    if total > LARGEST_IMPORT:
        stop(name, None, f"An import can hold at most {LARGEST_IMPORT // 10**6:,} MB, unpacked.")
    if files > MOST_FILES:
        stop(name, None, f"An import can hold at most {MOST_FILES:,} files.")
