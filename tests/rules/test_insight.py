import pytest
from hypothesis import assume, given

from evaluation.figures import Scorer
from evaluation.labels import label
from patients.clock import Clock, Duration
from patients.features import Feature, Threshold
from patients.files.folder import Options, Stored, Submission
from patients.table import Table
from patients.vocabulary import Vocabulary
from rules.evaluator import fires
from rules.insight.cases import cases_of, effect_of
from rules.insight.explanation import explain
from rules.insight.mentions import mentions_of
from rules.insight.scoring import workload
from rules.insight.thresholds import sweep
from rules.language.parser import parse_rule
from rules.language.sentences import Speaker
from rules.language.structure import Comparison, Group, Rule
from tests import strategies
from tests.cohorts import ward_files


def rule(text, then="call"):
    return parse_rule(f"if {text} then {then}")


@pytest.fixture(scope="module")
def scorer():
    table = Table(Submission(ward_files(), Clock(), Options(), Stored()).data)
    return Scorer(table, label(table, Duration.parse("3d")), 10)


def explained(scorer, text, *others):
    speaker = Speaker(scorer.table.variables, Vocabulary(Clock(), ["visit"]))
    return explain(rule(text), dict(enumerate(others, start=2)), scorer, speaker)


def test_each_clause_says_what_it_leaves(scorer):
    stages = explained(scorer, 'temperature >= 38 and sex = "f" and age <= 43').stages
    assert [(stage.rows, stage.events) for stage in stages] == [(48, 16), (24, 8), (6, 2)]


def test_a_rule_says_what_it_alone_adds_and_what_overlaps(scorer):
    about = explained(scorer, "pain >= 60", rule("pain >= 60 and age <= 57"))
    assert (about.added_events, about.added_false_alarms, about.added_cost) == (2, 4, 4 - 20)
    assert [(overlap.key, overlap.share) for overlap in about.overlaps] == [(2, 0.25)]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("never", "no clause"),
        ("pain >= 60 and pain <= 20", "contradict each other"),
        ('sex = "f" and sex = "m"', "contradict each other"),
        ("pain >= 5", "only says that there is one"),
        ("pain > 100", "outside the plausible range"),
        ("pain >= 90", "no development patient ever meets “Pain is 90 or more”"),
        ("pain >= 60 and temperature >= 38", "never hold in the same day"),
        ("temperature >= 38 and age <= 40", "rests on one patient"),
        ("temperature >= 38 and wellbeing >= 1", "without “Well-being is 1 or more”"),
        ('note contains "fever"', "all its alerts are false alarms"),
    ],
)
def test_a_doubtful_rule_says_why(scorer, text, warning):
    assert warning in " ".join(explained(scorer, text).warnings)


def test_a_rule_is_redundant_only_beside_one_as_urgent(scorer):
    assert (
        explained(scorer, "temperature >= 38", rule("temperature >= 37", "monitor")).warnings == []
    )
    [warning] = explained(scorer, "temperature >= 38", rule("temperature >= 37", "visit")).warnings
    assert warning.startswith("Redundant")


def test_a_row_is_work_for_its_most_urgent_level_alone(scorer):
    rules = [rule("temperature >= 38", "monitor"), rule("temperature >= 38 and age <= 41", "visit")]
    assert workload(scorer, rules) == {"visit": 6, "monitor": 42}


def test_cases_name_the_patients(scorer):
    cases = cases_of(scorer, [rule("pain >= 60")])
    assert [(c.patient, c.notice_days) for c in cases.caught] == [
        (f"P{n}", 1) for n in range(16, 20)
    ]
    assert len(cases.missed) == 16
    assert [(c.patient, c.time.day) for c in cases.false_alarms] == [
        (f"P{n}", 20) for n in range(20, 24)
    ]


def test_an_edit_says_which_visits_it_gains_and_loses(scorer):
    effect = effect_of(
        scorer, [rule("pain >= 60 and age >= 59")], [rule("pain >= 60 and age <= 56")]
    )
    assert [[case.patient for case in cases] for cases in (effect.gained, effect.lost)] == [
        ["P16"],
        ["P19"],
    ]
    assert (effect.more_false_alarms, effect.fewer_false_alarms) == (0, 4)


def test_a_word_clause_shows_that_its_notes_say_no_fever(scorer):
    [found] = mentions_of(scorer, rule('note contains "FEVER"'), 5)
    assert [(m.before, m.match, m.after) for m in found.examples] == [
        ("Tired but no ", "fever", " today")
    ]


@given(
    strategies.diaries,
    strategies.event_lists,
    strategies.leaves,
    strategies.leaves,
    strategies.thresholds,
)
def test_each_position_of_a_threshold_shows_what_the_evaluator_gives(
    diary, events, first, other, threshold
):
    def at(value):
        moved = Comparison(Feature("pain"), Threshold(threshold.operator, value))
        return Rule((first, Group(1, (other, moved))))

    table = Table(strategies.both(diary, events)[0])
    scorer = Scorer(table, label(table, Duration.parse("3d")), 10)
    positions = sweep(scorer, at(threshold.value), (1, 1))
    assume(positions)
    for position in positions:
        figures = scorer.figures(fires(at(position.value), table))
        assert (position.events_caught, position.alerts) == (figures.events_caught, figures.alerts)
