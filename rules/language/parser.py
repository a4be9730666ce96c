"""From a line of text to a rule."""

import json
import math
import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, cast

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from core.errors import Refusal
from patients.clock import Duration
from patients.features import OVER_EVENTS, SCALES, WINDOWED, Feature, Kind, Part, Threshold
from rules.language.structure import (
    Category,
    Clause,
    Comparison,
    Consequence,
    Group,
    Level,
    Measurement,
    Rule,
    Words,
)

LONGEST_RULE = 10_000
KEYWORDS = frozenset(
    {"if", "then", "and", "or", "at", "contains", "lacks", "never", "days_since_event"}
)
GRAMMAR = r"""
rule: [safety_net] "if"i (chain | never) "then"i consequence
safety_net: "safety_net"i
never: "never"i
chain: clause (joint clause)*
!joint: "and"i | "or"i
?clause: feature OPERATOR (number | string)        -> comparison
    | name "contains"i string                      -> contains
    | name "lacks"i string                         -> lacks
    | "(" member ")"
    | "at"i "least"i number "of"i "(" member ("," member)* ")" -> at_least
member: chain
feature: name                                      -> variable
    | "days_since_event"i                          -> days_since_event
    | NAME "(" name [threshold] ["," duration] ")" -> function
    | NAME "(" duration ")"                        -> event_function
    | NAME "(" (part ",")+ duration ")"            -> score
part: NAME ":" name [threshold]
threshold: OPERATOR number
consequence: level [measurement] ["within"i duration] [string]
measurement: name threshold "then"i level
level: NAME
name: NAME | QUOTED_NAME
number: NUMBER
duration: DURATION
string: STRING | CURLY_STRING

NAME: /[^\W\d]\w*/
QUOTED_NAME: /`([^`\x00-\x1f]|``)+`/
OPERATOR: /[<>!=]=|[<>=≥≤≠]/
NUMBER: /[-+−]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?/
DURATION: /[0-9]+ ?(d|h|min)\b/i
STRING: /"([^"\\]|\\.)*"/
CURLY_STRING: /[“„][^“”]*[”“]/
%ignore /\s+/
%ignore /#.*/
"""
SIGNS = {"≥": ">=", "≤": "<=", "≠": "!=", "==": "="}
USAGE = {
    **{kind: f"{kind}(pain, 3d)" for kind in WINDOWED},
    Kind.CHANGE: "change(pain)",
    Kind.STREAK: "streak(pain >= 40)",
    Kind.TOTAL: "total(symptom)",
    Kind.COUNT: "count(symptom >= 40)",
    Kind.EVENTS: "events(30d)",
    **{
        kind: f"{kind}({': variable, '.join(scale)}: variable, 1d)"
        for kind, scale in SCALES.items()
    },
}


def make_feature(
    kind: Kind,
    name: str,
    window: Duration | None,
    condition: Threshold | None,
    parts: Sequence[Part] = (),
) -> Feature:
    """A feature, if it has just the parts that its kind takes."""
    if (
        bool(name) == (kind in (*OVER_EVENTS, *SCALES))
        or bool(parts) != (kind in SCALES)
        or (window is not None) != (kind in WINDOWED)
        or (kind is not Kind.COUNT and (condition is not None) != (kind is Kind.STREAK))
    ):
        raise Refusal(f"Write {kind} like this: {USAGE.get(kind, kind)}.")
    if window == Duration(0):
        raise Refusal(f"The window of {kind} must be at least one step long.")
    roles = list(SCALES.get(kind, ()))
    by_role = {part.role: part for part in parts}
    if unknown := by_role.keys() - roles:
        raise Refusal(f"{kind} has no part “{min(unknown)}”. Choose from {', '.join(roles)}.")
    if len(by_role) < len(parts):
        raise Refusal(f"Each part of {kind} can be named only once.")
    ordered = tuple(by_role[role] for role in roles if role in by_role)
    return Feature(name, kind, window, condition, ordered)


@lru_cache(maxsize=4096)
def parse_rule(text: str) -> Rule:
    if len(text) > LONGEST_RULE:
        raise Refusal(f"A rule can be at most {LONGEST_RULE:,} characters long.")
    try:
        return cast(Rule, _parser().parse(text))
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        at = error.pos_in_stream or 0
        where = "It ends too early" if ended else f"Column {at + 1}: cannot read “{text[at:][:30]}”"
        if re.match(r"\d,\d", text[max(at - 1, 0) :]):
            where += ". Numbers take a decimal point"
        example = 'if pain >= 37.5 and `hand-foot syndrome` >= 50 and sex = "f" then call'
        raise Refusal(f"{where}. Write it like this: {example}") from None


@cache
def _parser() -> Lark:
    return Lark(GRAMMAR, parser="lalr", start="rule", transformer=_Build())


@v_args(inline=True)
class _Build(Transformer[Token, Any]):
    def rule(self, safety_net: object, clauses: tuple[Clause, ...], then: Consequence) -> Rule:
        return Rule(clauses, then, safety_net is not None)

    def never(self) -> tuple[Clause, ...]:
        return ()

    def chain(self, *parts: Any) -> tuple[Clause, ...]:
        clauses, joints = parts[::2], set(parts[1::2])
        if len(joints) > 1:
            raise Refusal("“and” and “or” are mixed. Use brackets, as in: a and (b or c).")
        return (Group(1, clauses),) if joints == {"or"} else clauses

    def joint(self, word: Token) -> str:
        return word.lower()

    def member(self, clauses: tuple[Clause, ...]) -> Clause:
        return clauses[0] if len(clauses) == 1 else Group(len(clauses), clauses)

    def at_least(self, needed: float, *clauses: Clause) -> Group:
        if not needed.is_integer():
            raise Refusal("“at least” takes a whole number.")
        return Group(int(needed), clauses)

    def comparison(self, feature: Feature, sign: Token, value: float | str) -> Clause:
        if isinstance(value, float):
            return Comparison(feature, self.threshold(sign, value))
        operator = SIGNS.get(sign, str(sign))
        if feature.kind is not Kind.VALUE or operator not in ("=", "!="):
            raise Refusal(f'“{value}” is in quotes, so it is a category, as in: sex = "f".')
        return Category(feature.name, value, negated=operator == "!=")

    def contains(self, variable: str, phrase: str) -> Words:
        return Words(variable, phrase)

    def lacks(self, variable: str, phrase: str) -> Words:
        return Words(variable, phrase, negated=True)

    def variable(self, name: str) -> Feature:
        return Feature(name)

    def days_since_event(self) -> Feature:
        return Feature(kind=Kind.DAYS_SINCE_EVENT)

    def function(
        self,
        kind: Token,
        name: str,
        condition: Threshold | None,
        window: Duration | None,
        parts: Sequence[Part] = (),
    ) -> Feature:
        if kind.lower() not in USAGE:
            raise Refusal(f"There is no feature “{kind}”. Choose from {', '.join(USAGE)}.")
        return make_feature(Kind(kind.lower()), name, window, condition, parts)

    def score(self, kind: Token, *arguments: Any) -> Feature:
        return self.function(kind, "", None, arguments[-1], arguments[:-1])

    def part(self, role: Token, variable: str, condition: Threshold | None) -> Part:
        return Part(role.lower(), variable, condition)

    def event_function(self, kind: Token, window: Duration) -> Feature:
        return self.function(kind, "", None, window)

    def threshold(self, sign: Token, value: float) -> Threshold:
        return Threshold(SIGNS.get(sign, str(sign)), value)

    def consequence(
        self,
        level: Level,
        measurement: Measurement | None,
        deadline: Duration | None,
        instruction: str | None,
    ) -> Consequence:
        return Consequence(level, measurement, deadline, instruction or "")

    def measurement(self, variable: str, abnormal: Threshold, then: Level) -> Measurement:
        return Measurement(variable, abnormal, then)

    def level(self, word: Token) -> Level:
        if word.lower() not in list(Level):
            raise Refusal(f"“{word}” is not a consequence. Choose from {', '.join(Level)}.")
        return Level(word.lower())

    def name(self, token: Token) -> str:
        return token[1:-1].replace("``", "`") if token.type == "QUOTED_NAME" else str(token)

    def number(self, token: Token) -> float:
        if not math.isfinite(value := float(token.replace("−", "-"))):
            raise Refusal(f"{token[:30]} is too large a number.")
        return value

    def duration(self, token: Token) -> Duration:
        return Duration.parse(token)

    def string(self, token: Token) -> str:
        if token.type == "CURLY_STRING":
            return token[1:-1]
        try:
            text: str = json.loads(token, strict=False)
            text.encode()  # An escape can spell half a character, which no database stores.
        except ValueError:
            raise Refusal(r"In quotes, write a backslash as \\ and a quote as \".") from None
        # As in a file. PostgreSQL could not store an alert whose instruction has a NUL.
        return unicodedata.normalize("NFC", text.replace("\0", ""))
