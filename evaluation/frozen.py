"""Writing a study's frozen copy, and opening it ready for scoring."""

import gc
import io
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from threading import Lock
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from core.jobs import HEARTBEAT_SECONDS
from core.repeating import repeat
from evaluation.figures import Scorer, Whose
from evaluation.labels import label
from evaluation.models import FrozenCopy, Side, Study
from patients.clock import Duration
from patients.data import CohortData, Type, VariableInfo
from patients.table import Table
from patients.vocabulary import Vocabulary

FRAMES = ("patients", "readings", "events", "context")
PATIENTS_FRAMES = ("readings", "events")
_opening = Lock()
_editions: set[UUID] = set()


class OpenStudy:
    """Shared by all requests of a process, so nothing in it may be changed."""

    def __init__(self, study: Study, data: CohortData, held_out: list[str]) -> None:
        self.table = Table(data, study.event_types)
        self.horizon = Duration.parse(study.horizon)
        self.labels = label(self.table, self.horizon, Duration.parse(study.min_notice), study.at)
        hidden = self.table.patients.index.isin(held_out)
        self.development = Scorer(
            self.table, self.labels, study.miss_cost, Whose.DEVELOPMENT, ~hidden
        )
        self.held_out = Scorer(self.table, self.labels, study.miss_cost, Whose.HELD_OUT, hidden)
        self.event_types: list[str] = study.event_types or sorted(data.events["type"].unique())
        self.words = Vocabulary(data.clock, self.event_types)


def freeze(study: Study, data: CohortData, held_out: list[str]) -> FrozenCopy:
    """It is not saved yet."""
    return FrozenCopy(
        study=study,
        variables=[asdict(info) for info in data.variables.values()],
        held_out=held_out,
        **{name: packed(getattr(data, name)) for name in FRAMES},
    )


def packed(frame: pd.DataFrame) -> bytes:
    """Parquet would also keep the ids that a categorical column knows and no longer holds."""
    if "patient" in frame and frame["patient"].dtype == "category":
        ids = frame["patient"].cat
        unused = np.bincount(ids.codes, minlength=len(ids.categories)) == 0
        frame = frame.assign(patient=ids.remove_categories(ids.categories[unused]))
    return bytes(frame.to_parquet(compression="zstd"))


def frozen_frame(study: Study, name: str, **options: Any) -> pd.DataFrame:
    stored = FrozenCopy.objects.values_list(name, flat=True).get(study=study)
    return pd.read_parquet(io.BytesIO(stored), **options)


def open_study(study: Study, copy: FrozenCopy | None = None) -> OpenStudy:
    """Only those who want the same study wait while it opens. `copy` is one not saved yet."""
    with _opening:
        _editions.add(study.edition)
        place = _place(study.edition)
    with place.lock:
        place.opened = place.opened or _open(study, copy or FrozenCopy.objects.get(study=study))
        return place.opened


def drop_outdated() -> None:
    """An old edition is never served, but an erased patient must also leave the memory."""
    opened = set(_editions)
    if Study.objects.filter(edition__in=opened).count() < len(opened):
        with _opening:
            _place.cache_clear()
            _editions.clear()
        gc.collect()


def start_dropping_outdated(**kwargs: Any) -> None:
    repeat(HEARTBEAT_SECONDS, drop_outdated)


def frozen_variables(study: Study) -> dict[str, VariableInfo]:
    return _variables(FrozenCopy.objects.values_list("variables", flat=True).get(study=study))


def _variables(stored: list[Any]) -> dict[str, VariableInfo]:
    return {each["name"]: VariableInfo(**each | {"type": Type(each["type"])}) for each in stored}


def labelled_variables(study: Study) -> dict[str, VariableInfo]:
    """The study's variables under today's labels, which change no figure."""
    labels = dict(study.cohort.variables.values_list("pk", "label"))
    return {
        name: info
        if (now := labels.get(info.id or 0, info.label)) == info.label
        else replace(info, label=now)
        for name, info in open_study(study).table.variables.items()
    }


def held_out_but_seen(study: Study) -> int:
    """How many of the held-out patients a study with no held-out share has used."""
    opened = open_study(study)
    seen = Side.objects.filter(patient__cohort=study.cohort_id, seen=True)
    hidden = opened.table.patients.index[opened.held_out.patients]
    return int(hidden.isin(list(seen.values_list("patient__code", flat=True))).sum())


@dataclass
class _Place:
    lock: Lock = field(default_factory=Lock)
    opened: OpenStudy | None = None


@lru_cache(maxsize=6)
def _place(edition: UUID) -> _Place:
    return _Place()


def _open(study: Study, copy: FrozenCopy) -> OpenStudy:
    frames = (pd.read_parquet(io.BytesIO(getattr(copy, name))) for name in FRAMES)
    return OpenStudy(
        study, CohortData(study.cohort.clock, _variables(copy.variables), *frames), copy.held_out
    )
