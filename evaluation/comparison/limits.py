"""Studies that are too small or too large to compare on."""

import numpy as np

from core.errors import Refusal
from evaluation.figures import Scorer
from patients.data import Mask

FOLDS = 5
# Rows times variables. Each pair takes up to 70 bytes.
MOST_CELLS = 50_000_000


def refuse_if_unfit(scorer: Scorer, learn_from: Mask | None = None) -> None:
    table, patient, labels = scorer.table, scorer.table.patient, scorer.labels
    if len(table) * len(table.variables) > MOST_CELLS:
        raise Refusal(
            f"{len(table):,} rows of {len(table.variables):,} variables are too many to compare: "
            f"the limit is {MOST_CELLS:,} in all. Make a study of fewer patients."
        )
    learning = labels.kept & (scorer.patients if learn_from is None else learn_from)[patient]
    for kind, where in ((labels.positive, "within"), (~labels.positive, "outside")):
        if (count := len(np.unique(patient[learning & kind]))) < FOLDS:
            raise Refusal(
                f"A comparison needs {FOLDS} development patients with a diary entry {where} the "
                f"horizon before an event. This study has {count}."
            )
        if not (scorer.rows & kind).any():
            raise Refusal(
                f"No held-out patient has a diary entry {where} the horizon before an event, so "
                "there is nothing to compare on."
            )
