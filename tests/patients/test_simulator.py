"""Expected counts are those of the cohort that the simulator imitates: see docs/demo-cohort.md."""

import pandas as pd
import pytest

from patients.simulator import simulate, write_folder


@pytest.fixture(scope="module")
def cohort():
    return simulate()


@pytest.fixture(scope="module")
def numbers(cohort):
    return cohort["diary"].query("variable != 'note'").astype({"value": float})


@pytest.fixture(scope="module")
def days(cohort):
    """Each diary day, and whether a visit falls on it or within three days after it."""
    days = cohort["diary"][["patient", "time"]].drop_duplicates()
    pairs = days.merge(cohort["events"], on="patient", how="left", suffixes=("", "_visit"))
    notice = (pd.to_datetime(pairs["time_visit"]) - pd.to_datetime(pairs["time"])).dt.days
    pairs["positive"] = notice.between(0, 3)
    pairs["in_hospital"] = (notice < 0) & (pairs["time"] <= pairs["end"])
    return pairs.groupby(["patient", "time"])[["positive", "in_hospital"]].any()


def test_the_diary_has_the_size_and_gaps_of_the_papers(cohort, days):
    diary = cohort["diary"]
    days_with = diary.drop_duplicates(["patient", "time", "variable"])["variable"].value_counts()
    assert len(days) == pytest.approx(16_670, rel=0.05)
    assert len(diary) == pytest.approx(76_385, rel=0.07)
    assert days["positive"].sum() == pytest.approx(166, rel=0.15)
    assert len(days) - days_with["wellbeing"] == pytest.approx(931, rel=0.15)
    assert days_with["note"] == pytest.approx(5_000, rel=0.12)
    assert diary.duplicated(["patient", "time", "variable"]).any()


def test_the_patients_are_like_the_papers(cohort):
    patients = cohort["patients"]
    assert patients["patient"].iloc[[0, -1]].tolist() == ["P001", "P214"]
    assert patients["age"].mean() == pytest.approx(58.4, abs=2)
    assert (patients["tumour"] == "breast").mean() == pytest.approx(0.84, abs=0.02)
    assert patients[["age", "sex"]].isna().sum(axis=1).value_counts().to_dict() == {0: 213, 2: 1}


def test_forty_patients_make_54_visits_and_only_stays_have_an_end(cohort):
    events = cohort["events"]
    assert events["patient"].nunique() == 40
    assert events["type"].value_counts().to_dict() == {
        "unplanned consultation": 31,
        "hospitalisation": 23,
    }
    assert (events["end"] > events["time"]).equals(events["type"] == "hospitalisation")


@pytest.mark.parametrize(("patients", "visits"), [(1, 0), (2, 1), (12, 3), (1000, 252)])
def test_any_size_of_cohort_has_its_share_of_visits_within_follow_up(patients, visits):
    cohort = simulate(patients, seed=3)
    events = cohort["events"]
    assert len(events) == visits
    assert cohort["diary"]["patient"].nunique() == patients

    last_day = pd.to_datetime(cohort["patients"].set_index("patient")["followup_end"])
    assert last_day.dt.year.isin([2024, 2025]).all()
    for table, column in [(cohort["diary"], "time"), (events, "time"), (events.dropna(), "end")]:
        days_left = last_day[table["patient"]] - pd.to_datetime(table[column]).to_numpy()
        assert days_left.dt.days.between(0, 169).all()
    assert not (events["time"] <= events.groupby("patient")["end"].shift()).any()


def test_every_variable_is_described_and_stays_in_its_range(cohort, numbers):
    variables = cohort["variables"].set_index("variable")
    assert variables.index.is_unique
    assert variables[["label", "type"]].notna().all(axis=None)
    attributes = variables.index[variables["group"].isna()]
    assert list(cohort["patients"]) == ["patient", "followup_end", *attributes]
    limits = numbers.join(variables, on="variable")
    assert limits["value"].between(limits["min"].astype(float), limits["max"].astype(float)).all()


def test_well_being_is_lower_before_a_visit_but_most_bad_days_pass(numbers, days):
    wellbeing = numbers.query("variable == 'wellbeing'").groupby(["patient", "time"])["value"].min()
    change = wellbeing - wellbeing.groupby("patient").transform("mean")
    positive = days["positive"][change.index]
    assert change[positive].mean() < -5
    assert positive[change <= -20].mean() < 0.3


def test_no_word_or_drug_gives_the_visits_away(cohort, days):
    diary = cohort["diary"].join(days, on=["patient", "time"])
    notes = diary.query("variable == 'note'")
    words = notes.assign(variable=notes["value"].str.lower().str.findall(r"\w+"))
    drugs = diary.merge(cohort["variables"].query("group == 'drug'"))
    clues = pd.concat([words.explode("variable"), drugs])
    clues = clues.drop_duplicates(["patient", "time", "variable"])
    saved = clues["positive"].map({True: 10, False: -1}).groupby(clues["variable"]).sum()
    assert saved.max() < 0.05 * 10 * days["positive"].sum()


def test_patients_seldom_keep_the_diary_in_hospital(cohort, days):
    stays = cohort["events"].dropna()
    nights = (pd.to_datetime(stays["end"]) - pd.to_datetime(stays["time"])).dt.days.sum()
    assert days["in_hospital"].sum() < 0.25 * nights


def test_the_seed_decides_the_files(tmp_path):
    def files(name, seed):
        write_folder(tmp_path / name, patients=12, seed=seed)
        return {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}

    first = files("first", seed=1)
    assert set(first) == {"patients.csv", "diary.csv", "events.csv", "variables.csv"}
    assert first["diary.csv"].startswith(b"patient,time,variable,value\nP001,202")
    assert first == files("again", seed=1)
    assert first["diary.csv"] != files("other", seed=2)["diary.csv"]


@pytest.mark.parametrize(
    ("options", "cause"), [({"patients": 0}, "patient"), ({"seed": -1}, "seed")]
)
def test_an_impossible_request_is_refused_with_its_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        simulate(**options)
