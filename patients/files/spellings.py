"""Names that are one, or that differ only by a slip of the hand."""

import re
import unicodedata
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from patients.data import name_key

STRAY = ".,;:!?*'\"`´’“”_"
# Between digits it tells q1.1 from q11. REDCap's tick boxes have three underscores or more.
GAP = re.compile(r"(?<=[^\W\d_])[-_.]{1,2}(?=[^\W_])|(?<=\d)[-_.]{1,2}(?=[^\W\d_])")


def loose_key(name: str) -> str:
    """Without stray punctuation, gaps, accents and invisible signs. CD4+ and CD4- stay apart."""
    signs = unicodedata.normalize("NFD", name_key(name))
    plain = re.sub("[\u0300-\u036f\u00ad\u200b-\u200f\u2060\ufeff]", "", signs)
    return GAP.sub("", plain.strip(STRAY))


def lookalikes(new: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each new name that resembles a known or an earlier one, that name."""
    first = {loose_key(name): name for name in known}
    return {
        name: other for name in new if (other := first.setdefault(loose_key(name), name)) != name
    }


def one_spelling(
    names: pd.Series, known: Iterable[str] = (), key: Callable[[str], str] = name_key
) -> pd.Series:
    """Each name as it is known already, or else as the file most often spells it."""
    codes, distinct = pd.factorize(names, sort=True)
    spelling = {key(name): name for name in known}
    for position in np.argsort(-np.bincount(codes), kind="stable"):
        spelling.setdefault(key(distinct[position]), " ".join(distinct[position].split()))
    chosen = pd.array([spelling[key(name)] for name in distinct], dtype="str")
    return pd.Series(chosen[codes], index=names.index)
