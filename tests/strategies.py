"""Random small cohorts, and random rules over their variables."""

from hypothesis import strategies as st

from patients.clock import DAY, Duration
from patients.features import OPERATORS, STATISTICS, Feature, Kind, Threshold
from rules.language.structure import (
    Category,
    Comparison,
    Consequence,
    Group,
    Level,
    Measurement,
    Rule,
    Words,
)
from tests.cohorts import day, make_data
from tests.reference import Reference

PATIENTS, SYMPTOMS = ["a", "b", "c"], ["pain", "hand-foot syndrome"]
VARIABLES = [
    *({"variable": name, "type": "number", "group": "symptom"} for name in SYMPTOMS),
    {"variable": "note", "type": "text"},
]
days, patients = st.integers(0, 9), st.sampled_from(PATIENTS)
numbers = st.sampled_from([0, 1, 2, 2.5, 3, 5])
notes = st.sampled_from(["Fever today", "no fever", "No, fever!", "feverish", "fine"])
diaries = st.lists(
    st.tuples(patients, days, st.sampled_from(SYMPTOMS), numbers)
    | st.tuples(patients, days, st.just(SYMPTOMS[0]), numbers)
    | st.tuples(patients, days, st.just("note"), notes),
    min_size=12,
    max_size=50,
)
event_lists = st.lists(
    st.builds(
        lambda who, when, kind, stay: (who, when, kind, when + stay),
        patients,
        st.integers(0, 12),
        st.sampled_from(["visit", "admission"]),
        st.sampled_from([0, 0, 2]),
    ),
    max_size=5,
)
ATTRIBUTES = {"a": {"age": 3, "sex": "F"}, "b": {"age": 1, "sex": "m"}, "c": {"age": "", "sex": ""}}
FOLLOWUP_END = {"a": 8, "b": 30, "c": 11}


def both(diary, events):
    """The product's data and the reference, of one cohort."""
    listed = {
        code: ATTRIBUTES[code] | {"followup_end": day(FOLLOWUP_END[code])} for code in PATIENTS
    }
    data = make_data(diary, events, listed, VARIABLES)
    return data, Reference(diary, events, ATTRIBUTES, {"symptom": SYMPTOMS})


thresholds = st.builds(Threshold, st.sampled_from(list(OPERATORS)), numbers | st.just(-1.0))
windows = st.integers(1, 5).map(lambda count: Duration(count * DAY))
symptoms = st.sampled_from(SYMPTOMS)
EVERY_FEATURE = [
    Feature("age"),
    Feature("pain"),
    Feature("pain", Kind.CHANGE),
    *(Feature("pain", kind, Duration(3 * DAY)) for kind in (*STATISTICS, Kind.LAST, Kind.AGO)),
    Feature("pain", Kind.STREAK, condition=Threshold(">=", 1)),
    Feature("symptom", Kind.TOTAL),
    Feature("symptom", Kind.COUNT),
    Feature("symptom", Kind.COUNT, condition=Threshold(">=", 3)),
    Feature(kind=Kind.DAYS_SINCE_EVENT),
    Feature(kind=Kind.EVENTS, window=Duration(4 * DAY)),
]
features = st.one_of(
    st.sampled_from(EVERY_FEATURE),
    st.builds(Feature, symptoms, st.sampled_from([Kind.VALUE, Kind.CHANGE])),
    st.builds(Feature, symptoms, st.sampled_from([*STATISTICS, Kind.LAST, Kind.AGO]), windows),
    st.builds(Feature, symptoms, st.just(Kind.STREAK), st.none(), thresholds),
)
leaves = st.one_of(
    st.builds(Comparison, features, thresholds),
    st.builds(Comparison, st.builds(Feature, symptoms), thresholds),
    st.builds(Category, st.just("sex"), st.sampled_from(["f", "M"]), st.booleans()),
    st.builds(Words, st.just("note"), st.sampled_from(["fever", "No fever", "x"]), st.booleans()),
)


def _groups(members):
    return st.lists(members, min_size=2, max_size=3).flatmap(
        lambda chosen: st.builds(Group, st.integers(1, len(chosen)), st.just(tuple(chosen)))
    )


clauses = leaves | _groups(leaves | _groups(leaves))
plain_levels = st.sampled_from([level for level in Level if level is not Level.TEST])
deadlines = st.none() | st.sampled_from([30, 240, DAY]).map(Duration)
instructions = st.sampled_from(["", 'Say "drink", # twice \\ <b>'])
consequences = st.builds(Consequence, plain_levels, st.none(), deadlines, instructions) | st.builds(
    Consequence,
    st.just(Level.TEST),
    st.builds(Measurement, st.sampled_from(["crp", "pain"]), thresholds, plain_levels),
    deadlines,
    instructions,
)
rules = st.builds(Rule, st.lists(clauses, max_size=3).map(tuple), consequences, st.booleans())
