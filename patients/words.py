"""Which rows hold a word or a category."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from patients.data import Integers, fold
from patients.files.numbers import YES_NO
from patients.table import Table

WORD = re.compile(r"[^\W_]+")
# A single letter may as well be a grade or a stage.
ANSWERS = {word: answer for word, answer in YES_NO.items() if len(word) > 1}


def words_of(text: str) -> list[str]:
    return WORD.findall(fold(text))


def spellings_of(category: str) -> set[str]:
    """Folded. An app's “Ja” or “true” is the “yes” of an imported file."""
    folded = fold(category)
    return {folded} | {word for word in ANSWERS if ANSWERS[word] == ANSWERS.get(folded)}


class TextIndex:
    """The distinct texts of one variable, and the words in them."""

    def __init__(self, table: Table, variable: str) -> None:
        values = table.values(variable)
        self.row = values.row
        self.code, distinct = pd.factorize(values.value, sort=True)
        self.texts: list[str] = list(distinct)
        self.folded = [fold(text) for text in self.texts]
        self.texts_with: dict[str, list[int]] = defaultdict(list)
        for number, text in enumerate(self.folded):
            for word in set(WORD.findall(text)):
                self.texts_with[word].append(number)

    @classmethod
    def of(cls, table: Table, variable: str) -> "TextIndex":
        return table.remember(cls, variable)

    def containing(self, phrase: str) -> list[int]:
        """The texts in which these whole words follow one another."""
        first, *rest = words_of(phrase)
        texts = self.texts_with.get(first, [])
        if not rest:
            return texts
        wanted = f" {first} {' '.join(rest)} "
        return [n for n in texts if wanted in f" {' '.join(WORD.findall(self.folded[n]))} "]

    def equal_to(self, category: str) -> list[int]:
        wanted = spellings_of(category)
        return [number for number, text in enumerate(self.folded) if text in wanted]

    def readings_of(self, texts: Iterable[int]) -> Integers:
        """Where these texts stand in `row` and `code`."""
        chosen = np.zeros(len(self.texts), dtype=bool)
        chosen[list(texts)] = True
        return np.flatnonzero(chosen[self.code])
