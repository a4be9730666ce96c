"""The editor's fields and the rule that they spell.

Fields are named by a clause's path: `0.subject`, `1.needed`, `1.0.subject`. They are kept as
typed, so that a half-finished clause survives until it is whole.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from core.errors import Refusal
from patients.clock import Duration
from patients.data import Type, fold, format_number
from patients.features import (
    ON_OWN_SCALE,
    OPERATORS,
    SCALES,
    WINDOWED,
    Feature,
    Kind,
    Threshold,
)
from patients.files.numbers import typed_number
from patients.words import TextIndex
from rules.editing import checked
from rules.insight.thresholds import typical_value
from rules.language.checks import check_feature
from rules.language.parser import make_feature
from rules.language.structure import (
    DEEPEST_GROUP,
    Category,
    Clause,
    Comparison,
    Consequence,
    Group,
    Level,
    Measurement,
    Path,
    Rule,
    Words,
)
from rules.pages.charts import ThresholdChart
from rules.pages.parts import PartFields, choices_in, part_fields, sent_choices
from rules.pages.subjects import KINDS, Subject, Subjects
from rules.standards import DEFINITIONS, Choice, score_feature, usual_limit
from rules.workbench import Workbench

COMPARISONS = {
    ">=": "at least",
    ">": "above",
    "<=": "at most",
    "<": "below",
    "=": "exactly",
    "!=": "other than",
}
CHANGES = {"fell": "fell by at least", **COMPARISONS, ">=": "rose by at least"}
MATCHES = {"contains": "mentions", "lacks": "does not mention", "is": "is", "is not": "is not"}
TYPED = ("subject", "kind", "window", "inner_sign", "inner_value", "sign", "value", "needed")


@dataclass
class Row:
    """One clause's fields, or a group of rows. `read` fills in those after `members`."""

    subject: str = ""
    kind: str = ""
    window: str = ""
    inner_sign: str = ""
    inner_value: str = ""
    sign: str = ""
    value: str = ""
    needed: str = ""
    was: str = ""
    chosen: dict[str, Choice] = field(default_factory=dict)
    members: list["Row"] = field(default_factory=list)
    name: str = ""
    about: Subject | None = None
    signs: Mapping[str, str] = field(default_factory=dict)
    categories: list[str] = field(default_factory=list)
    parts: list[PartFields] = field(default_factory=list)
    unit: str = ""
    path: Path | None = None
    chart: ThresholdChart | None = None
    is_new: bool = False

    @property
    def id(self) -> str:
        return self.name.replace(".", "-")

    @property
    def number(self) -> str:
        return ".".join(str(int(position) + 1) for position in self.name.split("."))

    @property
    def kinds(self) -> dict[str, str]:
        return {kind: KINDS[kind] for kind in self.about.kinds} if self.about else {}

    @property
    def has_window(self) -> bool:
        return self.kind in WINDOWED

    @property
    def has_inner(self) -> bool:
        return self.kind in (Kind.STREAK, Kind.COUNT)

    @property
    def shape(self) -> str:
        """When this changes, the row has other fields and other defaults."""
        return f"{self.subject}|{self.kind}"

    @property
    def counts(self) -> dict[str, str]:
        """A chosen number stays on offer while members come and go."""
        chosen = int(self.needed) if self.needed.isdecimal() and len(self.needed) < 4 else 0
        middle = {
            str(n): f"At least {n} of these" for n in range(2, max(len(self.members), chosen + 1))
        }
        return {"1": "Any one of these", **middle, "all": "All of these"}

    def walk(self) -> Iterator["Row"]:
        for member in self.members:
            yield member
            yield from member.walk()


@dataclass
class Then:
    level: str = Level.CALL
    test_variable: str = ""
    test_sign: str = ">="
    test_value: str = ""
    test_level: str = Level.VISIT
    deadline: str = ""
    instruction: str = ""
    safety_net: str = ""


class EditorForm:
    def __init__(self, bench: Workbench) -> None:
        self.bench, self.subjects = bench, Subjects(bench)
        self.root, self.then, self.errors = Row(needed="all"), Then(), list[str]()
        self.so_far = Rule()  # The clauses that can be read, for their charts.

    def fill(self, rule: Rule) -> None:
        self.root.members = [self._row(clause) for clause in rule.clauses]
        then = rule.consequence
        self.then = Then(
            then.level, deadline=str(then.deadline or ""), instruction=then.instruction
        )
        self.then.safety_net = "on" * rule.safety_net
        if test := then.measurement:
            known = self.subjects.variables.get(test.variable)
            self.then.test_variable, self.then.test_level = (
                known.label if known else test.variable,
                test.then,
            )
            self.then.test_sign, self.then.test_value = (
                test.abnormal.operator,
                format_number(test.abnormal.value),
            )

    def bind(self, data: Mapping[str, str]) -> None:
        def rows(prefix: str, depth: int) -> Iterator[Row]:
            position = 0
            while depth <= DEEPEST_GROUP and f"{prefix}{position}.was" in data:
                name = f"{prefix}{position}."
                fields = {key: data.get(name + key, "").strip() for key in TYPED}
                members, chosen = list(rows(name, depth + 1)), sent_choices(data, name)
                yield Row(**fields, was=data[f"{name}was"], chosen=chosen, members=members)  # type: ignore[arg-type]
                position += 1

        self.root.members = list(rows("", 0))
        self.then = Then(**{key: data[key].strip() for key in vars(Then()) if key in data})

    def rearrange(self, action: str, name: str) -> None:
        """`add` a row to the named group, offer an alternative (`or`) to a row, or `remove` it."""
        self._name(self.root)
        new = Row(is_new=True)
        for group in (self.root, *self.root.walk()):
            if action == "add" and group.name == name:
                group.members.append(new)
            for position, row in enumerate(group.members):
                if row.name == name and action == "or":
                    group.members[position] = Row(needed="1", members=[replace(row, name=""), new])
                elif row.name == name and action == "remove":
                    del group.members[position]
        for group in (self.root, *self.root.walk()):
            group.members = [
                row.members[0] if len(row.members) == 1 else row for row in group.members
            ]

    def read(self) -> Rule | None:
        """The rule, or nothing if a field is wrong. A row with no subject yet is passed over."""
        self._name(self.root)
        self.errors.clear()
        clauses = self._clauses(self.root, ())
        self.so_far = Rule(clauses)
        try:
            rule = checked(
                Rule(clauses, self._consequence(), bool(self.then.safety_net)), self.bench.study
            )
        except Refusal as refusal:
            self.errors.append(str(refusal))
        return None if self.errors else rule

    def _name(self, group: Row) -> None:
        for position, row in enumerate(group.members):
            row.name = f"{group.name}.{position}".lstrip(".")
            self._name(row)

    def _clauses(self, group: Row, path: Path) -> tuple[Clause, ...]:
        clauses: list[Clause] = []
        for row in group.members:
            here = (*path, len(clauses))
            try:
                if row.members and (members := self._clauses(row, here)):
                    row.needed = row.needed if row.needed in row.counts else "all"
                    clauses.append(
                        Group(len(members) if row.needed == "all" else int(row.needed), members)
                    )
                elif row.subject:
                    clauses.append(self._leaf(row))
                    row.path = here
            except Refusal as refusal:
                for member in row.walk():
                    member.path = None
                self.errors.append(f"{row.subject or 'A group'}: {refusal}")
        return tuple(clauses)

    def _leaf(self, row: Row) -> Clause:
        row.about = about = self.subjects.find(row.subject)
        row.subject = about.label
        row.kind = row.kind if row.kind in about.kinds else about.kinds[0]
        is_fresh = row.shape != row.was
        if row.kind in SCALES:
            return self._score(row, Kind(row.kind), is_fresh)
        return (
            self._text(row, about, is_fresh)
            if about.is_text
            else self._number(row, about, is_fresh)
        )

    def _text(self, row: Row, about: Subject, is_fresh: bool) -> Clause:
        is_category = bool(about.info and about.info.type is Type.CATEGORY)
        row.signs = MATCHES
        if is_fresh or row.sign not in MATCHES:
            row.sign, row.value = "is" if is_category else "contains", ""
        if is_category:
            row.categories = TextIndex.of(self.bench.table, about.name).texts[:200]
        if not row.value:
            raise Refusal("Choose a value." if is_category else "Type a word.")
        make = Category if row.sign.startswith("is") else Words
        return make(about.name, row.value, row.sign in ("is not", "lacks"))

    def _score(self, row: Row, kind: Kind, is_fresh: bool) -> Clause:
        table, row.signs = self.bench.table, {sign: COMPARISONS[sign] for sign in (">=", ">")}
        if is_fresh:
            triggers = (trigger for each in DEFINITIONS.values() for trigger in each.triggers)
            row.sign, row.value = ">=", next(str(t.least) for t in triggers if t.kind is kind)
            if not row.was.startswith(f"{row.subject}|"):
                row.window = str(usual_limit(kind, table.clock))
        row.parts = part_fields(self.bench, SCALES[kind], row.chosen)
        feature = score_feature(kind, table, row.chosen, Duration.parse(row.window))
        return Comparison(check_feature(feature, table), _threshold(row.sign, row.value))

    def _number(self, row: Row, about: Subject, is_fresh: bool) -> Clause:
        kind, clock, scorer = Kind(row.kind), self.bench.table.clock, self.bench.scorer
        row.signs = CHANGES if kind is Kind.CHANGE else COMPARISONS
        low_is_bad = bool(about.info and about.info.worse == "low")
        usual_sign = "<=" if low_is_bad else ">="
        subject_was, _, kind_was = row.was.rpartition("|")
        row.window = row.window or str(Duration(3 * clock.length.minutes)) * is_fresh
        if is_fresh:
            was_level = subject_was == row.subject and kind_was in ON_OWN_SCALE
            level = (row.sign, row.value) if was_level else (usual_sign, "")
            row.inner_sign, row.inner_value = level if kind is Kind.STREAK else (">=", "1")
            sign = {Kind.CHANGE: "fell" if low_is_bad else ">=", Kind.STREAK: ">=", Kind.SD: ">="}
            row.sign, row.value = (
                level if kind in ON_OWN_SCALE else (sign.get(kind, usual_sign), "")
            )
        row.unit = self.bench.speaker.unit(Feature(about.name, kind))
        window = Duration.parse(row.window) if row.has_window else None
        if window:
            clock.steps_in(window)
        inner = _threshold(row.inner_sign, row.inner_value) if row.has_inner else None
        if kind is Kind.COUNT and inner == Threshold(">", 0):
            inner = None
        feature = make_feature(kind, about.name, window, inner)
        if not row.value:
            # Nobody must save a threshold that they did not choose, but its chart needs one.
            self.errors.append(f"{row.subject}: Type a number, or drag the line.")
        value = row.value or format_number(typical_value(scorer, feature))
        if row.sign == "fell":
            return Comparison(feature, Threshold("<=", -abs(typed_number(value))))
        return Comparison(feature, _threshold(row.sign, value))

    def _consequence(self) -> Consequence:
        then, measurement = self.then, None
        if then.level not in list(Level) or then.test_level not in list(Level):
            raise Refusal("Choose a consequence.")
        if then.level == Level.TEST:
            if not (name := " ".join(then.test_variable.split())) or not then.test_value:
                raise Refusal("Say what to measure, and from which value it is abnormal.")
            known = (
                s.name
                for s in self.subjects.variables.values()
                if fold(name) in (fold(s.label), s.info and fold(s.info.title))
            )
            abnormal = _threshold(then.test_sign, then.test_value)
            measurement = Measurement(next(known, name), abnormal, Level(then.test_level))
        deadline = Duration.parse(then.deadline) if then.deadline else None
        return Consequence(Level(then.level), measurement, deadline, then.instruction)

    def _row(self, clause: Clause) -> Row:
        if isinstance(clause, Group):
            needed = "all" if 1 < clause.needed == len(clause.clauses) else str(clause.needed)
            return Row(needed=needed, members=[self._row(member) for member in clause.clauses])
        if isinstance(clause, Comparison):
            feature, sign, value = clause.feature, clause.threshold.operator, clause.threshold.value
            if feature.kind is Kind.CHANGE and sign == "<=" and value <= 0:
                sign, value = "fell", -value
            inner = feature.condition or Threshold(">", 0)
            row = Row(
                self.subjects.of(feature).label,
                feature.kind,
                str(feature.window or ""),
                inner.operator,
                format_number(inner.value),
                sign,
                format_number(value),
                chosen=choices_in(feature, SCALES.get(feature.kind, ()), self.bench.table),
            )
        else:
            is_word = isinstance(clause, Words)
            sign = (("contains", "lacks") if is_word else ("is", "is not"))[clause.negated]
            typed = clause.phrase if isinstance(clause, Words) else clause.value
            row = Row(
                self.subjects.variables[clause.variable].label, Kind.VALUE, sign=sign, value=typed
            )
        row.was = row.shape
        return row


def _threshold(sign: str, value: str) -> Threshold:
    if sign not in OPERATORS:
        raise Refusal("Choose a comparison.")
    return Threshold(sign, typed_number(value))
