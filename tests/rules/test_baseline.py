import pytest

from core.errors import Refusal
from core.rights import OPERATOR
from evaluation.actions import create_study
from evaluation.frozen import open_study
from patients.importing import import_files
from patients.models import Cohort
from rules.baseline import Mapped, create_baseline, proposed_mapping
from tests.cohorts import make_files


def lines_of(rule_set):
    return [*rule_set.latest().document().lines.values()]


def test_the_baseline_leaves_out_what_the_cohort_lacks_until_the_user_maps_it(study):
    baseline = create_baseline(by=OPERATOR, study=study)
    assert lines_of(baseline) == ['if diarrhea >= 60 then call "Possible infection"']
    assert len(baseline.provenance["left_out"]) == 6

    mapping = {
        "fatigue": Mapped("pain"),
        "joint_pain": Mapped("pain", "12,5"),
        "cough": Mapped("pain", 5),
    }
    mapped = create_baseline(by=OPERATOR, study=study, mapping=mapping | {"diarrhoea": Mapped()})
    assert lines_of(mapped) == [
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
        text.split(" then ")[0][3:] for text in lines_of(create_baseline(by=OPERATOR, study=study))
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
        ("Fieber", [36.5, 37, 38.4], {}, 38),
        ("fever", [0, 0, 50], {}, 40),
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
    assert lines_of(create_baseline(by=OPERATOR, study=study)) == [
        'if diarrhoea <= 4 then call "Possible infection"'
    ]
