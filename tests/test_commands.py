import io
import json

import pytest
from django.core.management import CommandError, call_command

from core.models import User
from evaluation.models import Study
from rules.held_out import looks_at_cohort
from tests.cohorts import SHARED, needs_shared


def ews(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
    return json.loads(output.getvalue()) if "--json" in arguments else output.getvalue()


@pytest.fixture
def rules(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "rules.txt").write_text(text, encoding)
        return tmp_path / "rules.txt"

    return write


def test_learned_rules_score_as_learning_reported(cohort, tmp_path):
    learned = ews("learn", "ward", "--holdout", 0, "--out", tmp_path / "rules.txt", "--json")
    scored = ews("score", "ward", tmp_path / "rules.txt", "--json")
    assert learned["rules"]
    assert learned["fit_seconds"] > 0
    assert learned["cross_validated"]["whose"] == "cross_validated"
    assert learned["development"] | {"whose": "all", "warnings": [], "simulated": False} == scored


def test_nothing_is_learned_for_a_folder_that_is_not_there(cohort, tmp_path):
    with pytest.raises(CommandError, match="no folder"):
        ews("learn", "ward", "--out", tmp_path / "missing" / "rules.txt")
    assert not Study.objects.exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_score_writes_each_row_that_fires(cohort, rules, tmp_path, encoding):
    file = rules('# Größe\r\nif Pain >= 60 and age <= 57 then call "Übelkeit?"\r\n', encoding)
    assert "Catches 2 of 20 visits, typically 1 day ahead" in ews(
        "score", "ward", file, "--alerts", tmp_path / "a.csv"
    )
    lines = (tmp_path / "a.csv").read_text().splitlines()
    assert lines == [
        "patient,time",
        "P16,2024-03-20T00:00:00+00:00",
        "P17,2024-03-20T00:00:00+00:00",
    ]


def test_score_names_a_clause_that_holds_nowhere_at_this_site(cohort, rules):
    scored = ews("score", "ward", rules('if tumour = "lung" then call'), "--json")
    assert scored["warnings"] == ['Line 1: tumour = "lung" holds nowhere in this cohort.']


def test_score_says_when_its_horizon_differs_and_counts_as_a_look(draft, rules):
    scored = ews("score", "ward", rules("# horizon: 1d\nif pain >= 60 then call"), "--json")
    assert scored["warnings"] == ["The rules were made for --horizon 1d, and are scored at 3d."]
    assert looks_at_cohort(draft) == 1


def test_rules_made_for_other_events_are_refused_until_the_user_chooses(cohort, rules):
    file = rules('# events: ["death"]\nif pain >= 60 then call')
    with pytest.raises(CommandError, match=r"made for death.*--event-type"):
        ews("score", "ward", file)
    assert ews("score", "ward", file, "--event-type", "Unplanned visit", "--json")["events"] == 20


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["learn", "wart"], "nearest is “ward”"),
        (["learn", "ward", "--horizon", "3"], "not a duration"),
        (["learn", "ward", "--where", "tumour"], "Write tumour=breast"),
        (["learn", "ward", "--ban", "pian"], "nearest is “pain”"),
        (["learn", "ward", "--holdout", "nan"], "held-out share"),
        (["score", "ward", "missing.txt"], "missing.txt: No such file"),
        (["add_user", "a b", "--role", "nurse"], "valid username"),
        (["worker"], "Set REDIS_URL"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_nothing_behind(cohort, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        ews(*arguments)
    assert not Study.objects.exists()


def test_add_user_again_adds_a_cohort_and_keeps_the_password(cohort):
    password = ews("add_user", "kim", "--role", "nurse").split()[-1]
    token = ews("add_user", "kim", "--role", "nurse", "--cohort", "ward", "--token").splitlines()[
        -1
    ]
    user = User.objects.get(cohorts=cohort)
    assert user.check_password(password)
    assert user.tokens.get().digest == user.tokens.model.digest_of(token)


@needs_shared
@pytest.mark.parametrize(
    ("name", "step", "horizon", "cost", "patients", "rows", "events"),
    [
        ("asthma", "1d", "3d", 10, 22, 1583, 52),
        ("diabetes", "1d", "3d", 4, 70, 3881, 296),
        ("covid", "1d", "3d", 3, 359, 1686, 164),
        ("sepsis", "1h", "12h", 20, 2964, 101_129, 141),
        ("lung-cancer", "1d", "180d", 3, 228, 228, 165),
        ("chemo-simulated", "1d", "3d", 10, 214, 16_300, 56),
        ("chemo-simulated-test", "1d", "3d", 10, 1000, None, 252),
    ],
)
def test_every_shared_cohort_imports_learns_and_scores(
    db, tmp_path, name, step, horizon, cost, patients, rows, events
):
    assert (
        ews("import_cohort", name, SHARED / name, "--step", step, "--json")["patients"] == patients
    )
    question, file = ["--horizon", horizon, "--miss-cost", cost, "--json"], tmp_path / "rules.json"
    learned = ews("learn", name, "--out", file, *question)
    scored = ews("score", name, file, *question)
    assert (scored["patients"], scored["events"]) == (patients, events)
    assert rows in (None, scored["rows"] + scored["rows_left_out"])
    assert scored["tp"] >= learned["development"]["tp"]
    assert learned["development"]["cost"] <= learned["development"]["never_alert_cost"]
