"""What is wrong with a file, by line and column."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field

import pandas as pd

from core.errors import Refusal

# A fault that repeats on every line is listed this often, and counted beyond that.
EXAMPLES = 20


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
    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(["Nothing was imported.", *map(str, problems)]))
        self.problems = problems

    def details(self) -> dict[str, object]:
        return {"problems": [asdict(problem) for problem in self.problems]}


@dataclass
class Report:
    """Errors stop an import; warnings are shown after it."""

    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    def stop_on_errors(self) -> None:
        if self.errors:
            raise FilesRefused(*sorted(self.errors, key=lambda p: (p.file, p.line or 10**12)))


@dataclass(frozen=True, eq=False)
class Column:
    """Cells as text, indexed by the line on which they start."""

    file: str
    name: str
    cells: pd.Series
    report: Report

    def only(self, chosen: object) -> "Column":
        return Column(self.file, self.name, self.cells[chosen], self.report)

    def refuse(self, chosen: object, message: str | Callable[[str], str]) -> None:
        self.report.errors += self._problems(chosen, message)

    def warn(self, chosen: object, message: str | Callable[[str], str]) -> None:
        self.report.warnings += self._problems(chosen, message)

    def _problems(self, chosen: object, message: str | Callable[[str], str]) -> list[Problem]:
        cells = self.cells[chosen]
        problems = [
            Problem(
                self.file, line, self.name, message(cell[:80]) if callable(message) else message
            )
            for line, cell in cells.head(EXAMPLES).items()
        ]
        if len(cells) > EXAMPLES:
            more = f"And {len(cells) - EXAMPLES:,} more like line {problems[-1].line}."
            problems.append(Problem(self.file, None, self.name, more))
        return problems
