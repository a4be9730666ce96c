"""Values that can be read, and that the live rules may still take wrongly."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import cached_property

from alerts.lines import Line
from alerts.models import AskedTest
from alerts.watching import Watch
from patients.data import Type, VariableInfo, fold
from patients.models import Reading
from patients.words import spellings_of
from rules.language.parser import parse_rule
from rules.language.structure import Category, leaves
from rules.language.variables import variables_read, variables_tested

# As alike as two words of four letters with one letter wrong.
CLOSE = 0.75


class Doubts:
    def __init__(self, watch: Watch) -> None:
        self.watch = watch

    def of_yes_no(self, variable: VariableInfo | None) -> str:
        """Why this variable takes no yes or no: as 1 or 0 it would pass for a normal result."""
        if not variable or variable.type is not Type.NUMBER or variable.max == 1:
            return ""
        if variable.name not in self._only_measured:
            return ""
        return f"{variable.title} takes a measured number, not yes or no."

    def of_categories(self, lines: Sequence[Line]) -> Iterator[tuple[Line, str, bool]]:
        """Lines with a category that no file or rule has, why, and whether it is near a rule's.

        Live lines do not make a category known, or a misspelling would be heard only once.
        """
        tested = defaultdict(set)
        for clause in leaves(clause for rule in self.watch.rules for clause in rule.clauses):
            if isinstance(clause, Category) and not clause.negated:
                tested[clause.variable].update(spellings_of(clause.value))
        sent = defaultdict(list)
        for line in lines:
            if line.variable and line.variable.name in tested and isinstance(line.value, str):
                sent[line.variable, line.value].append(line)
        for (variable, text), same in sent.items():
            wanted, value = sorted(tested[variable.name]), fold(text)
            if value in wanted or _was_imported(variable, text):
                continue
            near = get_close_matches(value, wanted, cutoff=CLOSE) or [
                each for each in wanted if re.search(rf"\b{re.escape(each)}\b", value)
            ]
            message = f"{variable.title} has no known category “{text[:80]}”."
            message += f" A rule looks for “{near[0]}”." if near else ""
            yield from ((line, message, bool(near)) for line in same)

    @cached_property
    def _only_measured(self) -> set[str]:
        """What a test asks for, also one of an earlier release, and no rule reads."""
        waiting = AskedTest.objects.filter(
            state=AskedTest.State.WAITING, finding__alert__cohort=self.watch.cause.cohort
        )
        texts = waiting.values_list("finding__rule", flat=True).distinct()
        rules = [*self.watch.rules, *map(parse_rule, texts)]
        variables = self.watch.variables
        return variables_tested(rules, variables) - variables_read(rules, variables)


def _was_imported(variable: VariableInfo, text: str) -> bool:
    imported = Reading.objects.filter(variable=variable.id, source__live=False)
    spellings = imported.values_list("text", flat=True).distinct()
    return imported.filter(text__iexact=text).exists() or any(
        fold(each or "") in spellings_of(text) for each in spellings
    )
