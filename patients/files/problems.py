"""What is wrong with a file, by line and column."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import NoReturn

import pandas as pd

from core.errors import Refusal

# A fault that repeats on every line is listed this often, and counted beyond that.
EXAMPLES = 20
# So many cells show what kind of column it is.
SAMPLE = 200
Message = str | Callable[[str], str]


@dataclass(frozen=True)
class Problem:
    file: str
    line: int | None
    column: str | None
    message: str

    def __str__(self) -> str:
        place = [
            self.file,
            self.line and f"line {self.line}",
            self.column and f"column {self.column}",
        ]
        return f"{', '.join(str(part) for part in place if part)}: {self.message}"


class FilesRefused(Refusal):
    def __init__(self, *problems: Problem, advice: str = "") -> None:
        super().__init__("\n".join(["Nothing was imported.", *map(str, problems), advice]).strip())
        self.problems = problems

    def details(self) -> dict[str, object]:
        return {"problems": [asdict(problem) for problem in self.problems]}


def stop(file: str, line: int | None, message: str) -> NoReturn:
    """For a file that cannot be read at all."""
    raise FilesRefused(Problem(file, line, None, message))


@dataclass
class Report:
    """What stops an import, and what is only told.

    The user may leave out the cells that `faults` name. `blocks` concern a whole file, or leave
    its meaning open, so they must be settled. In `lenient` files, both are skipped unasked.
    """

    faults: list[Problem] = field(default_factory=list)
    blocks: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    lenient: set[str] = field(default_factory=set)
    # Index labels by file and column.
    faulty: dict[tuple[str, str], set[int]] = field(default_factory=lambda: defaultdict(set))

    def faulty_lines(self, *, lenient: bool = False) -> int:
        lines: dict[str, set[int]] = defaultdict(set)
        for (file, _), labels in self.faulty.items():
            if (file in self.lenient) == lenient:
                lines[file] |= labels
        return sum(map(len, lines.values()))


def in_order(problems: list[Problem]) -> list[Problem]:
    return sorted(dict.fromkeys(problems), key=lambda p: (p.file, p.line or 10**12))


@dataclass(frozen=True, eq=False)
class Column:
    """Cells as text, indexed by the line on which they start.

    Where a line gives several cells, as in FHIR, the index counts from 0 and `lines` has the line.
    """

    file: str
    name: str
    cells: pd.Series
    report: Report
    lines: Sequence[int] | None = None

    def holding(self, cells: pd.Series) -> "Column":
        return replace(self, cells=cells)

    def only(self, chosen: object) -> "Column":
        return self.holding(self.cells[chosen])

    @property
    def sound(self) -> pd.Series:
        """False for each cell that has been refused."""
        faulty = self.report.faulty.get((self.file, self.name), ())
        return pd.Series(~self.cells.index.isin(faulty), self.cells.index)

    def refuse(self, chosen: object, message: Message) -> None:
        self._fail(self.report.faults, chosen, message, EXAMPLES)

    def block(self, chosen: object, message: Message, examples: int = 3) -> None:
        self._fail(self.report.blocks, chosen, message, examples)

    def warn(self, chosen: object, message: Message, examples: int = EXAMPLES) -> None:
        self.report.warnings += self._problems(self.cells[chosen], message, examples)

    def problem(self, message: str) -> Problem:
        """About the column as a whole."""
        return Problem(self.file, None, self.name, message)

    def at_first_line(self, message: str) -> list[Problem]:
        return self._problems(self.cells.head(1), message, 1)

    def _fail(self, found: list[Problem], chosen: object, message: Message, examples: int) -> None:
        if len(cells := self.cells[chosen]):
            self.report.faulty[self.file, self.name].update(cells.index.tolist())
            found = self.report.warnings if self.file in self.report.lenient else found
            found += self._problems(cells, message, examples)

    def _problems(self, cells: pd.Series, message: Message, examples: int) -> list[Problem]:
        problems = [
            Problem(
                self.file,
                label if self.lines is None else self.lines[label],
                self.name,
                message(cell[:80]) if callable(message) else message,
            )
            for label, cell in cells.head(examples).items()
        ]
        if more := len(cells) - len(problems):
            problems.append(self.problem(f"And {more:,} more like line {problems[-1].line}."))
        return problems
