"""Making studies."""

from collections.abc import Callable, Iterable
from typing import Any
from uuid import uuid4

import numpy as np
from django.db import transaction

from core.errors import Refusal, nearest
from core.models import audit, validate
from core.rights import Actor, Right, require
from evaluation.frozen import freeze, open_study
from evaluation.labels import horizon_and_notice
from evaluation.models import Side, Study, check_miss_cost
from evaluation.selection import choose_patients
from evaluation.splits import draw_held_out
from patients.clock import Clock, Duration
from patients.data import CohortData, name_key
from patients.models import Cohort
from patients.snapshots import snapshots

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


def create_study(
    *, by: Actor, cohort: Cohort, then: Callable[[Study], object] | None = None, **settings: Any
) -> Study:
    """Call it outside a transaction: it reads and freezes the data before others have to wait.

    `then` runs in the short transaction that stores the study, so its refusal leaves none behind.
    """
    require(by, Right.STUDY, cohort.pk)
    study = Study(by=by, cohort=cohort, **settings)
    check_miss_cost(study.miss_cost)
    if not study.holdout >= 0:  # Also NaN, which Django's validators let through.
        raise Refusal("The held-out share must be from 0 to 0.9.")
    validate(study)
    horizon = Duration.parse(study.horizon or default_horizon(cohort.clock))
    notice = Duration.parse(study.min_notice)
    horizon_and_notice(cohort.clock, horizon, notice)
    study.horizon, study.min_notice = str(horizon), str(notice)

    for snapshot in snapshots(cohort):
        study.event_types = known_event_types(study.event_types, snapshot.data)
        data = choose_patients(snapshot.data, study.where)
        study.edition, held_out = uuid4(), _draw_sides(study, data)[0]
        copy = freeze(study, data, held_out)
        if then:
            open_study(study, copy)
        with transaction.atomic():
            if not snapshot.lock():
                continue
            still_held_out, changed = _draw_sides(study, data)
            if still_held_out != held_out:  # Another study has drawn them meanwhile.
                continue
            study.save()
            copy.save(force_insert=True)
            Side.objects.bulk_create(
                changed,
                update_conflicts=True,
                unique_fields=["pk"],
                update_fields=["held_out" if study.holdout else "seen"],
            )
            audit(by, "added", study, cohort.pk)
            if then:
                then(study)
            break
    return study


def refresh_study(
    *, by: Actor, study: Study, then: Callable[[Study], object] | None = None
) -> Study:
    """The same question, put to today's data."""
    settings = {name: getattr(study, name) for name in SETTINGS}
    return create_study(by=by, cohort=study.cohort, then=then, **settings)


def _draw_sides(study: Study, data: CohortData) -> tuple[list[str], list[Side]]:
    """The held-out patients, and the sides to store. Only those with no side yet are drawn."""
    codes = sorted(data.patients.index.tolist())
    stored = study.cohort.patients.values_list("code", "pk", "side__held_out", "side__seen")
    ids = {code: pk for code, pk, _, _ in stored}
    sides = {code: held_out for code, _, held_out, _ in stored}
    seen = {code for code, _, _, is_seen in stored if is_seen}
    if not study.holdout:
        return [], [Side(patient_id=ids.get(c, 0), seen=True) for c in codes if c not in seen]
    events = data.events
    if study.event_types:
        events = events[events["type"].isin(study.event_types)]
    new = [code for code in codes if sides.get(code) is None]
    counts = events.groupby("patient")["step"].nunique().reindex(new, fill_value=0)
    drawn = draw_held_out(counts.to_numpy(np.int64), study.holdout, study.seed)
    sides.update(zip(new, drawn.tolist(), strict=True))
    changed = [Side(patient_id=ids.get(code, 0), held_out=sides[code]) for code in new]
    return [code for code in codes if sides[code]], changed
