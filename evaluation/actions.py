"""Making studies."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from django.db import transaction

from core.errors import Refusal, nearest
from core.models import audit, validate
from core.rights import Actor, Right, require
from evaluation.frozen import freeze
from evaluation.labels import horizon_and_notice
from evaluation.models import Side, Study, check_miss_cost
from evaluation.selection import choose_patients
from evaluation.splits import draw_held_out
from patients.clock import Clock, Duration
from patients.data import CohortData, name_key
from patients.loading import load_cohort
from patients.models import Cohort

SETTINGS = ("name", "where", "event_types", "horizon", "min_notice", "miss_cost", "holdout", "seed")


def default_horizon(clock: Clock) -> str:
    return str(max(Duration.parse("3d"), clock.length))


def known_event_types(wanted: Iterable[str], data: CohortData) -> list[str]:
    """The wanted types as the cohort spells them."""
    known = {name_key(name): name for name in data.events["type"].unique()}
    for name in wanted:
        if name_key(name) not in known:
            raise Refusal(f"The cohort has no event “{name}”.{nearest(name, known.values())}")
    return sorted({known[name_key(name)] for name in wanted})


@transaction.atomic
def create_study(*, by: Actor, cohort: Cohort, **settings: Any) -> Study:
    require(by, Right.STUDY, cohort.pk)
    cohort.lock()
    study = Study(by=by, cohort=cohort, **settings)
    check_miss_cost(study.miss_cost)
    if not study.holdout >= 0:  # Also NaN, which Django's validators let through.
        raise Refusal("The held-out share must be from 0 to 0.9.")
    validate(study)
    horizon = Duration.parse(study.horizon or default_horizon(cohort.clock))
    notice = Duration.parse(study.min_notice)
    horizon_and_notice(cohort.clock, horizon, notice)
    study.horizon, study.min_notice = str(horizon), str(notice)

    everyone = load_cohort(cohort)
    study.event_types = known_event_types(study.event_types, everyone)
    data = choose_patients(everyone, study.where)
    study.save()
    freeze(study, data, _take_sides(study, data))
    audit(by, "added", study, cohort.pk)
    return study


def refresh_study(*, by: Actor, study: Study) -> Study:
    """The same question, put to today's data."""
    return create_study(
        by=by, cohort=study.cohort, **{name: getattr(study, name) for name in SETTINGS}
    )


def _take_sides(study: Study, data: CohortData) -> list[str]:
    """The study's held-out patients. Only those with no side yet are drawn."""
    codes = sorted(data.patients.index)
    ids = dict(study.cohort.patients.values_list("code", "pk"))
    stored = Side.objects.filter(patient__cohort=study.cohort).in_bulk()
    sides = {code: stored.get(ids[code]) or Side(patient_id=ids[code]) for code in codes}
    if study.holdout:
        events = data.events
        if study.event_types:
            events = events[events["type"].isin(study.event_types)]
        new = [code for code in codes if sides[code].held_out is None]
        counts = events.groupby("patient")["step"].nunique().reindex(new, fill_value=0)
        drawn = draw_held_out(counts.to_numpy(np.int64), study.holdout, study.seed)
        for code, held_out in zip(new, drawn.tolist(), strict=True):
            sides[code].held_out = held_out
    else:
        for side in sides.values():
            side.seen = True
    Side.objects.bulk_create(
        sides.values(),
        update_conflicts=True,
        unique_fields=["pk"],
        update_fields=["held_out", "seen"],
    )
    return [code for code, side in sides.items() if study.holdout and side.held_out]
