"""Rules in plain words, with labels and units."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from patients.data import VariableInfo, format_number, with_unit
from patients.features import LOOKING_AHEAD, Feature, Kind, Part, Threshold, lacking
from patients.scores import PARTS
from patients.vocabulary import Vocabulary
from rules.language.structure import (
    Category,
    Clause,
    Comparison,
    Consequence,
    Group,
    Level,
    Rule,
    Words,
)

LEVELS = {
    Level.MONITOR: "Monitor",
    Level.SELF_CARE: "Give self-care advice",
    Level.TEST: "Test",
    Level.CALL: "Call the patient",
    Level.VISIT: "Arrange a visit",
    Level.EMERGENCY: "Treat as an emergency",
}
AMOUNTS = {
    ">=": "{} or more",
    ">": "above {}",
    "<=": "{} or less",
    "<": "below {}",
    "=": "exactly {}",
    "!=": "other than {}",
}
FEATURES = {
    Kind.VALUE: "{name}",
    Kind.CHANGE: "{name}, change from {whose} usual level,",
    Kind.MIN: "{name} at its lowest in {window}",
    Kind.MAX: "{name} at its highest in {window}",
    Kind.MEAN: "{name} on average over {window}",
    Kind.SD: "{name}, spread (SD) over {window},",
    Kind.SKEW: "{name}, skew over {window},",
    Kind.SLOPE: "{name}, trend per {row} over {window},",
    Kind.LAST: "{name} as last reported within {window}",
    Kind.AGO: "{name} {window} earlier",
    Kind.STREAK: "{name}, {row}s in a row at {condition},",
    Kind.TOTAL: "The sum of all {name} readings",
    Kind.COUNT: "The number of {name} readings {condition}",
    Kind.DAYS_SINCE_EVENT: "The time since the last {event}",
    Kind.EVENTS: "The number of earlier {event}s within {window}",
}
SCORES = {
    Kind.MEWS: "MEWS",
    Kind.NEWS2: "NEWS2",
    Kind.NEWS2_SINGLE: "The highest single part of NEWS2",
    Kind.COPD_MAJOR: "The number of major COPD symptoms",
    Kind.COPD_ALL: "The number of COPD symptoms",
    **{kind: f"COPD definition {kind[-1]}" for kind in LOOKING_AHEAD},
}
IN_OWN_UNIT = {*Kind} - {Kind.SKEW, Kind.STREAK, Kind.TOTAL, Kind.COUNT, Kind.EVENTS}
MIRRORED = {"<=": ">=", "<": ">"}


@dataclass(frozen=True)
class Speaker:
    variables: Mapping[str, VariableInfo]
    words: Vocabulary

    def rule(self, rule: Rule) -> str:
        condition = " and ".join(map(self.nested, rule.clauses)) or "never"
        then = self.consequence(rule.consequence)
        return f"{'Safety net: if' if rule.safety_net else 'If'} {condition}: {_continuing(then)}"

    def clause(self, clause: Clause) -> str:
        match clause:
            case Comparison(feature, threshold):
                return self._comparison(feature, threshold)
            case Category(variable, value, negated):
                return f"{self.title(variable)} is {'not ' * negated}“{value}”"
            case Words(variable, phrase, negated):
                verb = "does not mention" if negated else "mentions"
                return f"{self.title(variable)} {verb} “{phrase}”"
            case Group(needed, clauses):
                members = [self.nested(member) for member in clauses]
                if needed in (1, len(members)):
                    return (", or " if needed == 1 else " and ").join(members)
                return f"At least {needed} of these: {'; '.join(members)}"

    def outline(self, clause: Clause) -> tuple[str, list[str]]:
        """A line, and for a group or a score its members to list below it."""
        if isinstance(clause, Comparison) and (score := clause.feature).parts:
            line = f"{self._score(score, clause.threshold)}, from these ({self.basis(score)}):"
            return line, [self.part(part) for part in score.parts]
        if not isinstance(clause, Group):
            return self.clause(clause), []
        how_many = {len(clause.clauses): "All", 1: "Any one"}.get(
            clause.needed, f"At least {clause.needed}"
        )
        return f"{how_many} of these:", [self.nested(member) for member in clause.clauses]

    def nested(self, clause: Clause) -> str:
        return f"({self.clause(clause)})" if isinstance(clause, Group) else self.clause(clause)

    def consequence(self, consequence: Consequence) -> str:
        text = LEVELS[consequence.level]
        deadline = f" within {consequence.deadline.in_words}" if consequence.deadline else ""
        if test := consequence.measurement:
            abnormal = self.amount(Feature(test.variable), test.abnormal)
            text = f"Measure {self.title(test.variable)}{deadline}, and if it is {abnormal}, "
            text, deadline = text + LEVELS[test.then].lower(), ""
        return f"{text}{deadline}." + (
            f" “{consequence.instruction}”" if consequence.instruction else ""
        )

    def title(self, variable: str) -> str:
        return self.variables[variable].title if variable in self.variables else variable

    def feature(self, feature: Feature) -> str:
        if feature.parts:
            return SCORES[feature.kind]
        counted = feature.condition or Threshold(">", 0)
        over_group = feature.kind in (Kind.TOTAL, Kind.COUNT)
        condition = self.amount(Feature("" if over_group else feature.name), counted)
        return FEATURES[feature.kind].format(
            name=feature.name if over_group else self.title(feature.name),
            window=feature.window and feature.window.in_words,
            condition=f"of {condition}" if over_group and "=" in counted.operator else condition,
            row=self.words.row,
            event=self.words.event,
            whose=self._whose(feature),
        )

    def basis(self, score: Feature) -> str:
        """How old a score's readings may be, and what it lacks."""
        assert score.window
        is_carried = score.window > self.words.clock.length
        age = (
            f"as last reported within {score.window.in_words}"
            if is_carried
            else f"as reported that {self.words.row}"
        )
        # A missing symptom can hide a bad day before, and so make an onset.
        bound = "" if score.kind in LOOKING_AHEAD else "a lower bound, "
        return age + f"; {bound}without {', '.join(lacking(score))}" * bool(lacking(score))

    def part(self, part: Part) -> str:
        title, role = self.title(part.variable), PARTS[part.role].lower()
        when = f" {self.amount(Feature(part.variable), part.condition)}" if part.condition else ""
        is_plain = role.split()[0] in title.lower()
        return f"{title}{when}" + f" for {role}" * (not is_plain)

    def unit(self, feature: Feature) -> str:
        if feature.kind is Kind.DAYS_SINCE_EVENT:
            return "days"
        info = self.variables.get(feature.name)
        if not info or feature.kind not in IN_OWN_UNIT:
            return ""
        is_score = info.min is not None and info.max is not None and info.max > 1
        return info.unit or (
            "points" if is_score and feature.kind in (Kind.CHANGE, Kind.SLOPE) else ""
        )

    def quantity(self, feature: Feature, value: float) -> str:
        return with_unit(value, self.unit(feature))

    def amount(self, feature: Feature, threshold: Threshold) -> str:
        return AMOUNTS[threshold.operator].format(self.quantity(feature, threshold.value))

    def _whose(self, feature: Feature) -> str:
        info = self.variables.get(feature.name)
        return "its" if info and info.is_context else "the patient's"

    def _score(self, score: Feature, threshold: Threshold) -> str:
        if score.kind not in LOOKING_AHEAD:
            return f"{self.feature(score)} is {self.amount(score, threshold)}"
        is_met = threshold in (Threshold(">=", 1), Threshold(">", 0))
        state = "met" if is_met else self.amount(score, threshold)
        return f"{self.feature(score)} is {state}, which only tomorrow's diary can tell"

    def _comparison(self, feature: Feature, threshold: Threshold) -> str:
        name, info = self.title(feature.name), self.variables.get(feature.name)
        sign, value = threshold.operator, threshold.value
        if feature.parts:
            parts = ", ".join(map(self.part, feature.parts))
            return f"{self._score(feature, threshold)} (from {parts}, {self.basis(feature)})"
        falls, rises = sign in MIRRORED and value < 0, sign in MIRRORED.values() and value > 0
        if feature.kind in (Kind.CHANGE, Kind.SLOPE) and (falls or rises):
            size = self.amount(feature, Threshold(MIRRORED.get(sign, sign), abs(value)))
            moved = f"{name} {'fell' if falls else 'rose'} by {size.replace('above', 'more than')}"
            if feature.window:
                return f"{moved} per {self.words.row} over {feature.window.in_words}"
            return f"{moved} from {self._whose(feature)} usual level"
        if feature.kind is Kind.STREAK and feature.condition and sign == ">=":
            level = self.amount(replace(feature, kind=Kind.VALUE), feature.condition)
            run = f"{format_number(value)} or more {self.words.row}s in a row"
            return f"{name} has been {level} for {run}"
        is_yes_no = info and (info.min, info.max) == (0, 1)
        if (
            info
            and is_yes_no
            and feature.kind in (Kind.VALUE, Kind.MAX)
            and (sign, value) == (">=", 1)
        ):
            within = f" within {feature.window.in_words}" if feature.window else ""
            return f"{name}{' was taken' if info.group == 'drug' else ': yes'}{within}"
        verb = "was" if feature.kind in (Kind.AGO, Kind.LAST) else "is"
        return f"{self.feature(feature)} {verb} {self.amount(feature, threshold)}"


def _continuing(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]
