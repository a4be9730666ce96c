"""The notes in which a rule found its words, each with what stands around them."""

import re
from dataclasses import dataclass

import numpy as np

from evaluation.figures import Scorer
from patients.words import TextIndex, words_of
from rules.insight.scoring import firing
from rules.language.structure import Rule, Words, leaves

CONTEXT = 70


@dataclass(frozen=True)
class Mention:
    patient: str
    step: int
    before: str
    match: str
    after: str
    is_positive: bool


@dataclass(frozen=True)
class Mentions:
    """Distinct texts in which a word clause found its word, where the rule fired."""

    variable: str
    phrase: str
    total: int
    examples: list[Mention]


def mentions_of(scorer: Scorer, rule: Rule, most: int) -> list[Mentions]:
    table, found = scorer.table, []
    alerts = firing(table, [rule]) & scorer.rows
    for clause in dict.fromkeys(leaves(rule.clauses)):
        if not isinstance(clause, Words) or clause.negated:
            continue
        index = TextIndex.of(table, clause.variable)
        at = index.readings_of(index.containing(clause.phrase))
        at = at[alerts[index.row[at]]]
        _, first, counts = np.unique(index.code[at], return_index=True, return_counts=True)
        examples = [
            Mention(
                table.patients.index[table.patient[row]],
                int(table.step[row]),
                *_in_context(index.texts[index.code[position]], clause.phrase),
                bool(scorer.labels.positive[row]),
            )
            for position in at[first[np.argsort(-counts, kind="stable")[:most]]]
            for row in [index.row[position]]
        ]
        found.append(Mentions(clause.variable, clause.phrase, len(first), examples))
    return found


def _in_context(text: str, phrase: str) -> tuple[str, str, str]:
    pattern = r"(?<![^\W_])" + r"[\W_]+".join(map(re.escape, words_of(phrase))) + r"(?![^\W_])"
    if not (match := re.search(pattern, text, re.IGNORECASE)):
        return text, "", ""
    before, after = text[: match.start()], text[match.end() :]
    return (
        "…" * (len(before) > CONTEXT) + before[-CONTEXT:],
        match[0],
        after[:CONTEXT] + "…" * (len(after) > CONTEXT),
    )
