"""A set of rules as a file, in text or JSON, with the step and the events it was made for."""

import json
import re
import unicodedata
from dataclasses import dataclass
from typing import IO

from core.errors import Refusal
from patients.clock import Duration
from patients.files.sheets import decode
from patients.table import Table
from rules.language.checks import check_categories, check_rule
from rules.language.parser import parse_rule
from rules.language.printer import rule_text
from rules.language.structure import Rule

MOST_RULES = 500
LARGEST_DOCUMENT = 1_000_000
SETTING = re.compile(r"#\s*(step|horizon|events)\s*:\s*(\d+ ?(?:d|h|min)\b|\[.*)", re.IGNORECASE)


@dataclass(frozen=True)
class Document:
    """`lines` are the rules as they were written, by line number. No event types means all."""

    lines: dict[int, str]
    step: str | None = None
    event_types: tuple[str, ...] = ()
    horizon: str | None = None

    @classmethod
    def of(cls, rules: list[Rule], step: str, event_types: list[str], horizon: str) -> "Document":
        return cls(
            dict(enumerate(map(rule_text, rules), start=1)), step, tuple(event_types), horizon
        )

    @classmethod
    def read(cls, text: str) -> "Document":
        if len(text) > LARGEST_DOCUMENT:
            raise Refusal(f"A rules file can hold at most {LARGEST_DOCUMENT:,} characters.")
        text = unicodedata.normalize("NFC", text).removeprefix("\ufeff")
        try:
            document = _from_json(text) if text.lstrip().startswith("{") else _from_text(text)
        except (ValueError, KeyError, RecursionError):
            raise Refusal(
                'Write JSON like {"step": "1d", "event_types": ["visit"], "rules": ["if …"]}, '
                'and in text, name events like this: # events: ["visit"]'
            ) from None
        if len(document.lines) > MOST_RULES:
            raise Refusal(f"A rule set can hold at most {MOST_RULES} rules.")
        return document

    def rules_for(self, table: Table, *, strict: bool = True) -> list[Rule]:
        """`strict` also refuses a category that these patients lack."""
        if self.step not in (None, table.clock.step):
            raise Refusal(
                f"The rules were made for steps of {self.step}, not {table.clock.step} as here."
            )
        rules = []
        for number, line in self.lines.items():
            try:
                rules.append(check_rule(parse_rule(line), table))
                if strict:
                    check_categories(rules[-1], table)
            except Refusal as refusal:
                raise Refusal(f"Line {number}: {refusal}") from None
        return rules

    def as_text(self) -> str:
        events = json.dumps(self.event_types, ensure_ascii=False)
        settings = [f"# step: {self.step}", f"# horizon: {self.horizon}", f"# events: {events}"]
        return "\n".join([*settings, *self.lines.values(), ""])

    def as_json(self) -> str:
        fields = {
            "step": self.step,
            "horizon": self.horizon,
            "event_types": self.event_types,
            "rules": [*self.lines.values()],
        }
        return json.dumps(fields, ensure_ascii=False, indent=2) + "\n"


def text_in(file: IO[bytes], name: str) -> str:
    """Enough of a file to tell that it is too large, at four bytes a character."""
    return decode(file.read(4 * LARGEST_DOCUMENT + 4), name)


def _from_text(text: str) -> Document:
    lines, settings = {}, {}
    for number, line in enumerate(map(str.strip, re.split("\r\n|\r|\n", text)), start=1):
        if setting := SETTING.match(line):
            settings[setting[1].lower()] = setting[2]
        elif line and not line.startswith("#"):
            lines[number] = line
    events = _texts(json.loads(settings.get("events", "[]")))
    return Document(
        lines, _duration(settings.get("step")), events, _duration(settings.get("horizon"))
    )


def _from_json(text: str) -> Document:
    fields = json.loads(text)
    lines = dict(enumerate(_texts(fields["rules"]), start=1))
    events = _texts(fields.get("event_types", []))
    return Document(lines, _duration(fields.get("step")), events, _duration(fields.get("horizon")))


def _duration(value: object) -> str | None:
    return None if value is None else str(Duration.parse(str(value)))


def _texts(value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError
    "".join(value).encode()  # An escape can spell half a character.
    return tuple(value)
