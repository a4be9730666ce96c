import numpy as np
import pytest

from core.errors import Refusal
from core.rights import OPERATOR
from evaluation.actions import create_study, refresh_study
from evaluation.frozen import held_out_but_seen, labelled_variables, open_study
from evaluation.models import Study
from evaluation.selection import parse_filter
from evaluation.splits import draw_held_out
from patients.importing import import_files
from tests.cohorts import make_files


def held_out(study):
    opened = open_study(study)
    return set(opened.table.patients.index[opened.held_out.patients])


def counts(study):
    opened = open_study(study)
    return len(opened.table.patients), len(opened.table), len(opened.table.event_key)


@pytest.mark.parametrize("seed", range(20))
def test_the_held_out_share_is_balanced_by_events(seed):
    events = np.array([0] * 174 + [1] * 27 + [2] * 12 + [3])
    chosen = draw_held_out(events, 0.15, seed)
    assert chosen.sum() in (32, 33)
    assert np.count_nonzero(events[chosen]) == 6


def test_a_patient_keeps_their_side_through_a_new_seed_a_filter_and_a_refresh(cohort, study):
    first = held_out(study)
    assert len(first) == 10
    assert held_out(create_study(by=OPERATOR, cohort=cohort, seed=7, holdout=0.5)) == first
    colon = create_study(by=OPERATOR, cohort=cohort, where={"tumour": ["colon"]}, seed=8)
    assert held_out(colon) == {code for code in first if int(code[1:]) % 4 == 3}

    import_files(
        by=OPERATOR, name="ward", files=make_files([(f"N{n}", 0, "pain", 1) for n in range(8)])
    )
    later = held_out(refresh_study(by=OPERATOR, study=study))
    assert first < later
    assert len(later) == 12


def test_a_study_with_no_held_out_share_uses_everyone_and_marks_them_seen(cohort, study):
    assert held_out_but_seen(study) == 0
    assert held_out(create_study(by=OPERATOR, cohort=cohort, holdout=0)) == set()
    assert held_out_but_seen(study) == 10


def test_later_imports_change_only_a_refreshed_study(study):
    import_files(
        by=OPERATOR, name="ward", files=make_files([("P39", 40, "pain", 1)], [("P39", 41)])
    )
    assert counts(study) == (40, 1200, 20)
    assert counts(refresh_study(by=OPERATOR, study=study)) == (40, 1201, 21)


def test_a_new_label_shows_in_an_old_study(cohort, study):
    open_study(study)
    cohort.variables.filter(name="pain").update(label="Ache")
    assert labelled_variables(study)["pain"].title == "Ache"


def test_a_filter_takes_values_and_ranges(cohort):
    where = parse_filter(["Tumour=Breast", "age>=50", "age<=59"])
    assert counts(create_study(by=OPERATOR, cohort=cohort, where=where)) == (7, 210, 7)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"where": {"tumor": ["breast"]}}, "nearest is “tumour”"),
        ({"where": {"tumour": ["brest"]}}, "nearest is “breast”"),
        ({"where": {"age": ["50"]}}, "minimum"),
        ({"where": {"age": {"min": 200}}}, "No patient meets"),
        ({"where": []}, "Write the filter"),
        ({"event_types": ["death"]}, "nearest is “unplanned visit”"),
        ({"horizon": "12h"}, "whole number"),
        ({"min_notice": "4d"}, "longer than the horizon"),
        ({"miss_cost": 0}, "cost of a miss"),
        ({"miss_cost": float("nan")}, "cost of a miss"),
        ({"holdout": 1}, "0.9"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_cause(cohort, settings, cause):
    with pytest.raises(Refusal, match=cause):
        create_study(by=OPERATOR, cohort=cohort, **settings)
    assert not Study.objects.exists()


def test_the_page_and_the_api_make_the_same_study(pages, api, reviewer, cohort):
    tumour = cohort.variables.get(name="tumour").pk
    fields = {"horizon": "2d", "miss_cost": 5, "min_notice": "1d", "holdout": 0.2, "seed": 0}
    pages(reviewer).post("/cohorts/ward/studies/new/", fields | {f"is-{tumour}": "colon"})
    client = api(reviewer)
    made = client.post(
        "/api/v1/studies/", fields | {"cohort": "ward", "where": {"tumour": ["colon"]}}
    ).json()
    by_page = client.get(f"/api/v1/studies/{made['id'] - 1}/").json()
    assert by_page | {"id": made["id"], "at": made["at"]} == made
    assert (made["development_patients"], made["held_out_patients"]) == (8, 2)
    assert made["left_out"]["too_close"] == 5
