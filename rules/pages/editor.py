"""The open editor: it follows what the reviewer did, and saves the result."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from core.errors import Conflict, Refusal
from core.forms import SignedInRequest
from rules.editing import add_rules, change_rule, checked, entry_in
from rules.insight.thresholds import sweep
from rules.language.parser import parse_rule
from rules.language.printer import rule_text
from rules.language.sentences import LEVELS
from rules.language.structure import Clause, Group, Rule
from rules.models import Entry, RuleSet, Status, Version
from rules.pages.charts import ThresholdChart
from rules.pages.editor_form import COMPARISONS, EditorForm, Row
from rules.pages.presenters import NEW
from rules.workbench import Workbench


class Editor:
    """One request's work on the rule that is open."""

    comparisons, levels = COMPARISONS, LEVELS
    levels_after_test = {level: label.lower() for level, label in LEVELS.items() if level != "test"}

    def __init__(self, rule_set: RuleSet, step: dict[str, Any]) -> None:
        self.rule_set, self.step, self.bench = rule_set, step, Workbench(rule_set.study)
        self.key, self.version, self.as_text, self.text = (
            step[n] for n in ("key", "version", "as_text", "text")
        )
        self.latest = rule_set.latest()
        self.form = EditorForm(self.bench)
        self.rule: Rule | None = None
        self.errors: list[str] = []
        self.conflict = ""
        self.redraw = step["do"] != "preview"

    def follow(self, data: Mapping[str, str]) -> None:
        do = self.step["do"]
        try:
            if do == "open" and self.key != NEW:
                self.version = self.latest.number
                self._take(entry_in(self.latest, self.key).rule)
            elif do in ("open", "load"):
                self._take(parse_rule(self.step["load"]) if self.step["load"] else Rule())
            elif self.as_text:
                self._take(parse_rule(" ".join(self.text.splitlines())))
            else:
                self.form.bind(data)
                self.form.rearrange(do, self.step["at"])
        except Refusal as refusal:
            self.errors = [str(refusal)]
            return
        if do == "open" and not self.form.root.members:
            self.form.root.members = [Row(is_new=True)]
        self.rule, self.errors = self.form.read(), self.form.errors
        if not self.as_text:
            self.redraw |= any(
                row.shape != row.was for row in self.form.root.walk() if not row.members
            )
        if self.rule and not (self.as_text and do == "preview"):
            self.text = rule_text(self.rule)
        self.as_text ^= do == "switch" and bool(self.rule)

    def draw_charts(self) -> None:
        for row in self.form.root.walk():
            if row.path and not self.as_text:
                positions = sweep(self.bench.scorer, self.form.so_far, row.path)
                row.chart = ThresholdChart.of(positions, as_fall=row.sign == "fell")

    def save(self, request: SignedInRequest, rule: Rule) -> Version:
        rule = replace(rule, clauses=tuple(map(unwrapped, rule.clauses)))
        reason = self.step["reason"]
        if self.key == NEW:
            if not rule.clauses:
                raise Refusal("Choose a variable for the rule's first clause.")
            return add_rules(by=request.user, rule_set=self.rule_set, rules=[rule], reason=reason)
        return change_rule(
            by=request.user,
            rule_set=self.rule_set,
            key=self.key,
            version=self.version,
            rule=rule,
            status=Status.ACCEPTED,
            reason=reason,
        )

    def refused(self, refusal: Refusal) -> None:
        """After a conflict the user has seen the other edit, so saving again replaces it."""
        if isinstance(refusal, Conflict):
            self.latest = self.rule_set.latest()
            self.conflict, self.version = str(refusal), self.latest.number
        else:
            self.errors = [str(refusal)]

    @property
    def entry(self) -> Entry:
        """While a field is wrong, figures are those of the saved rule, and the page dims them."""
        saved = self.latest.entries.get(self.key)
        return Entry(self.key, self.rule or (saved.rule if saved else Rule()), Status.ACCEPTED)

    def _take(self, rule: Rule) -> None:
        self.form.fill(checked(rule, self.rule_set.study))


def unwrapped(clause: Clause) -> Clause:
    """Without the group of one that an alternative left empty makes."""
    if not isinstance(clause, Group):
        return clause
    members = tuple(map(unwrapped, clause.clauses))
    return members[0] if len(members) == 1 else replace(clause, clauses=members)
