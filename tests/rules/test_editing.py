import pytest
from hypothesis import HealthCheck, given, settings

from core.errors import Conflict, Refusal
from core.rights import OPERATOR
from evaluation.actions import create_study
from evaluation.frozen import open_study
from patients.importing import import_files
from patients.models import Cohort
from rules.baseline import Mapped, create_baseline, proposed_mapping
from rules.editing import add_rules, change_rule, checked, differences, restore_version
from rules.language.parser import parse_rule
from rules.models import Status
from rules.pages.editor_form import TYPED, EditorForm
from rules.workbench import Workbench
from tests import strategies
from tests.cohorts import make_files

HOTTER, WARMER = (parse_rule(f"if temperature >= {level} then call") for level in (39, 37.5))


def texts(rule_set):
    return [entry.text for entry in rule_set.latest().entries.values() if entry.is_active]


def test_every_decision_is_stored_with_who_and_when(draft, reviewer, member):
    other = member("scientist")
    change_rule(by=other, rule_set=draft, key=2, version=1, status=Status.REMOVED)
    change_rule(by=reviewer, rule_set=draft, key=2, version=2, status=Status.ACCEPTED)
    change_rule(by=reviewer, rule_set=draft, key=1, version=3, rule=HOTTER, reason="Too noisy")
    saves = list(draft.versions.order_by("number"))
    assert [(save.author, save.summary, save.reason) for save in saves] == [
        ("reviewer", "Written", ""),
        ("scientist", "Removed rule 2", ""),
        ("reviewer", "Restored rule 2", ""),
        ("reviewer", "Edited rule 1", "Too noisy"),
    ]
    assert [save.at for save in saves] == sorted({save.at for save in saves})
    assert [change.key for change in differences(saves[0], saves[3])] == [1]


def test_the_second_save_of_a_rule_conflicts_but_that_of_another_rule_does_not(
    draft, reviewer, member
):
    other = member("reviewer", "second")
    change_rule(by=reviewer, rule_set=draft, key=1, version=1, rule=HOTTER)
    with pytest.raises(Conflict, match=r"reviewer changed rule 1.*Temperature is 39"):
        change_rule(by=other, rule_set=draft, key=1, version=1, rule=WARMER)
    change_rule(by=other, rule_set=draft, key=2, version=1, status=Status.REMOVED)
    assert texts(draft) == ["if temperature >= 39 then call"]


def test_going_back_is_a_new_version_and_loses_no_rule(draft, reviewer):
    first = texts(draft)
    change_rule(by=reviewer, rule_set=draft, key=1, version=1, rule=HOTTER)
    add_rules(by=reviewer, rule_set=draft, rules=[WARMER])
    with pytest.raises(Conflict):
        restore_version(by=reviewer, rule_set=draft, number=1, version=2)
    restored = restore_version(by=reviewer, rule_set=draft, number=1, version=3)
    assert (restored.number, texts(draft), restored.entries[3].status) == (4, first, "removed")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(rule=strategies.rules)
def test_any_rule_round_trips_through_the_editors_fields(db, rule):
    if not Cohort.objects.exists():
        files = make_files(
            [("a", 0, "pain", 1), ("b", 0, "pain", 2)],
            [],
            strategies.ATTRIBUTES,
            strategies.VARIABLES,
        )
        import_files(by=OPERATOR, name="c", files=files)
        create_study(by=OPERATOR, cohort=Cohort.objects.get())
    bench = Workbench(Cohort.objects.get().studies.get())
    shown, posted = EditorForm(bench), EditorForm(bench)
    shown.fill(checked(rule, bench.study))
    shown.read()
    fields = {
        f"{row.name}.{key}": getattr(row, key)
        for row in shown.root.walk()
        for key in (*TYPED, "was")
    }
    posted.bind(fields | vars(shown.then))
    assert posted.read() == rule


def test_the_baseline_leaves_out_what_the_cohort_lacks_until_the_user_maps_it(study):
    baseline = create_baseline(by=OPERATOR, study=study)
    assert texts(baseline) == ['if diarrhea >= 60 then call "Possible infection"']
    assert len(baseline.provenance["left_out"]) == 6

    mapping = {
        "fatigue": Mapped("pain"),
        "joint_pain": Mapped("pain", "12,5"),
        "cough": Mapped("pain", 5),
    }
    mapped = create_baseline(by=OPERATOR, study=study, mapping=mapping | {"diarrhoea": Mapped()})
    assert texts(mapped) == [
        "if temperature >= 38 and pain >= 40 and pain >= 12.5 and pain >= 5 "
        'then call "Possible infection"'
    ]
    with pytest.raises(Refusal, match="None of the seven"):
        create_baseline(by=OPERATOR, study=study, mapping={"diarrhoea": Mapped()})


def test_the_baseline_has_seven_conditions_on_a_cohort_that_records_them_all(db):
    names = "fatigue joint_pain cough diarrhoea dysuria dyspnea chest_pain appetite_loss"
    diary = [("a", 0, name, 7) for name in names.split()] + [
        ("a", 0, "temp", 99),
        ("a", 0, "Weight", 150),
    ]
    units = [{"variable": "temp", "unit": "°F"}, {"variable": "Weight", "unit": "lb"}]
    import_files(
        by=OPERATOR, name="c", files=make_files(diary, [], {"a": {"diagnosis": "none"}}, units)
    )
    study = create_study(by=OPERATOR, cohort=Cohort.objects.get(), holdout=0)
    assert [
        text.split(" then ")[0][3:] for text in texts(create_baseline(by=OPERATOR, study=study))
    ] == [
        "temp >= 100.4 and fatigue >= 4 and joint_pain >= 4 and cough >= 4",
        "diarrhoea >= 6",
        "dysuria >= 4",
        "change(Weight) >= 4 and dyspnea >= 4",
        'diagnosis contains "nicotine" and chest_pain >= 4',
        "change(Weight) >= 4 and fatigue >= 4 and (dyspnea >= 4 or chest_pain >= 4)",
        "appetite_loss >= 4 and fatigue >= 4 and change(Weight) <= -4",
    ]


def study_of(name, values, **description):
    diary = [("a", day, name, value) for day, value in enumerate(values)]
    files = make_files(diary, variables=[{"variable": name, **description}])
    import_files(by=OPERATOR, name="c", files=files)
    return create_study(by=OPERATOR, cohort=Cohort.objects.get(), holdout=0)


@pytest.mark.parametrize(
    ("name", "values", "description", "threshold"),
    [
        ("temperature", [98.1, 98.6, 101.2], {}, 100.4),
        ("v12", [36.5, 37, 38.4], {"label": "Temperature"}, 38),
        ("Temperatur", [36.5, 37, 38.4], {}, 38),
        ("fever", [0, 0, 3], {"unit": "points", "min": 0, "max": 10}, 4),
    ],
)
def test_fever_is_proposed_on_the_scale_that_it_is_recorded_on(
    db, name, values, description, threshold
):
    opened = open_study(study_of(name, values, **description))
    assert proposed_mapping(opened)["fever"] == Mapped(name, threshold)


def test_the_baseline_alerts_at_the_worse_end_of_a_reversed_scale(db):
    study = study_of("diarrhoea", [10, 9, 2], min=0, max=10, worse="low")
    assert texts(create_baseline(by=OPERATOR, study=study)) == [
        'if diarrhoea <= 4 then call "Possible infection"'
    ]
