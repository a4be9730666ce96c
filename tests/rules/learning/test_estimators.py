import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict

from rules.language.parser import parse_rule
from rules.learning.estimators import BeamRules, RipperRules, WittgensteinRules
from rules.learning.frames import read_frames, table_of
from tests.cohorts import make_files

every_estimator = pytest.mark.parametrize("kind", [BeamRules, RipperRules, WittgensteinRules])


def frame():
    """In no order. Thirty patients with their own usual well-being, which falls on bad days."""
    random = np.random.default_rng(0)
    lines = pd.DataFrame({"patient": np.repeat(range(30), 20), "day": np.tile(range(20), 30)})
    bad = (lines["day"] == 5 + lines["patient"] % 15).to_numpy()
    lines["time"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(lines.pop("day"), "D")
    lines["wellbeing"] = 40 + 2 * lines["patient"] - 30 * bad
    lines["chills"] = np.where(bad, 1, np.nan)
    lines["sex"] = np.where(lines["patient"] % 2, "f", "m")
    order = random.permutation(len(lines))
    return lines.iloc[order], bad[order]


@every_estimator
def test_rules_are_text_and_predictions_follow_the_lines(kind):
    X, y = frame()

    model = kind().fit(X, np.where(y, "visit", "none"))

    assert model.rules_ == ["if chills >= 1 then call"]
    assert (model.predict(X) == "visit").tolist() == y.tolist()


@every_estimator
def test_cross_validation_by_patient_works_on_a_plain_frame(kind):
    X, y = frame()

    fired = cross_val_predict(kind(), X[["chills"]], y, groups=X["patient"], cv=GroupKFold(3))

    assert fired.tolist() == y.tolist()


def test_a_grid_search_scores_the_cost_saved():
    X, y = frame()
    search = GridSearchCV(clone(BeamRules(random_state=3)), {"miss_cost": [2, 5]}, cv=GroupKFold(3))

    search.fit(X, y, groups=X["patient"])

    assert search.best_score_ == 1
    assert search.best_estimator_.get_params()["random_state"] == 3


def test_history_needs_patient_and_time():
    X, y = frame()
    X = X.drop(columns="chills")

    with_time = BeamRules().fit(X.set_index(["patient", "time"]), y)
    without = BeamRules().fit(X[["wellbeing"]], y, groups=X["patient"])

    assert with_time.rules_[0].startswith("if change(wellbeing) <= -")
    assert with_time.predict(X).tolist() == y.tolist()
    assert "(" not in "".join(without.rules_)
    with pytest.raises(ValueError, match="needs patient and time"):
        with_time.predict(X.drop(columns="time"))


def test_misuse_is_explained():
    X, y = frame()

    with pytest.raises(NotFittedError):
        BeamRules().predict(X)
    with pytest.raises(ValueError, match="two classes"):
        BeamRules().fit(X, y & False)
    with pytest.raises(ValueError, match=r"lacks columns .*: chills"):
        BeamRules().fit(X, y).predict(X.drop(columns="chills"))


def test_a_folder_becomes_frames_that_show_no_event_before_its_time(tmp_path):
    diary = [("A", day, "pain", 10 * day) for day in range(5)] + [("A", 0, "pain", 7)]
    for name, content in make_files(diary, [("A", 2)], {"A": {"age": 60}}):
        (tmp_path / name).write_bytes(content)

    X, y, groups = read_frames(tmp_path, horizon="1d")

    assert X.fillna(-1).to_dict("list") == {
        "age": [60] * 5,
        "pain": [7, 10, 20, 30, 40],
        "days_since_event": [-1, -1, -1, 1, 2],
    }
    assert (y.tolist(), groups.tolist()) == ([False, True, True, False, False], ["A"] * 5)


def test_days_since_an_event_can_be_learned_from():
    X, y = frame()
    X = X.assign(days_since_event=np.where(y, 1, np.nan), chills=0, wellbeing=0)

    model = BeamRules().fit(X, y)

    assert model.rules_ == ["if days_since_event <= 1 then call"]
    assert model.predict(X).tolist() == y.tolist()


def test_the_example_in_the_docs_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs" / "learners.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    names = {}

    exec(example, names)

    assert [parse_rule(line) for line in names["model"].rules_]
    assert names["y"][names["alerts"]].mean() > 1 / 11


def test_a_frame_with_a_time_zone_has_the_days_of_that_zone():
    local = pd.to_datetime(["2024-03-01 08:00", "2024-03-01 20:00", "2024-03-02 08:00"])
    lines = pd.DataFrame({"patient": "a", "time": local.tz_localize("Australia/Sydney")})

    assert table_of(lines, {}, "1d")[1].tolist() == [0, 0, 1]
