"""Storing a cohort's context, less what it holds already."""

import pandas as pd

from patients import bulk
from patients.loading import load_context
from patients.models import Cohort, ContextValue, Import


class ContextChanges:
    """`new` has the values that are new or revised. `overlaps` are the imports with the rest."""

    def __init__(self, sent: pd.DataFrame, cohort: Cohort) -> None:
        self.new, self.overlaps = sent, set[int]()
        if len(sent) and cohort.pk:
            holder = sent.merge(load_context(cohort), how="left")["source_id"]
            self.new = sent[holder.isna().to_numpy()]
            self.overlaps = set(holder.dropna().astype(int).tolist())

    def store(self, source: Import, variable_ids: dict[str, int]) -> None:
        frame = self.new.assign(
            source_id=source.pk, variable_id=self.new["variable"].map(variable_ids)
        )
        bulk.insert(ContextValue, frame.drop(columns="variable"))
