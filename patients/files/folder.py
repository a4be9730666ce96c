"""Files on disk, read without a database."""

from collections.abc import Iterable
from pathlib import Path

from core.errors import Refusal
from patients.clock import Clock
from patients.data import CohortData
from patients.files.options import Options, Stored
from patients.files.packing import DATA_FILE, LARGEST_FILE, File
from patients.files.submission import Submission

__all__ = ["File", "Options", "Stored", "Submission", "files_at", "read_folder"]


def read_folder(path: str | Path, step: str = "1d", time_zone: str = "UTC") -> CohortData:
    """A folder's data, for notebooks and benchmarks."""
    return Submission(files_at([Path(path)]), Clock(step, time_zone), Options(), Stored()).data


def files_at(paths: Iterable[Path]) -> list[File]:
    """The given files, and the data files in the given folders."""
    files = []
    for path in paths:
        try:
            inside = sorted(path.iterdir()) if path.is_dir() else None
            for file in [path] if inside is None else inside:
                if inside is None or DATA_FILE.fullmatch(file.name):
                    with file.open("rb") as stream:
                        files.append((file.name, stream.read(LARGEST_FILE + 1)))
        except OSError as error:
            raise Refusal(f"Cannot read {error.filename}: {error.strerror}.") from None
    return files
