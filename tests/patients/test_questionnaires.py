import json
from dataclasses import asdict
from statistics import fmean

import numpy as np
import pandas as pd
import pytest

from patients.data import VariableInfo
from patients.questionnaires.answers import Answers
from patients.questionnaires.catalogue import questions_of
from patients.questionnaires.clusters import UNPLACED, fit_clusters
from patients.questionnaires.profiles import Fit
from patients.questionnaires.replay import Way, replay
from patients.questionnaires.set_up import SetUp
from tests.cohorts import SHARED, make_data, needs_shared


def scales(*names, **more):
    return [{"variable": n, "min": 0, "max": 10, "worse": "high", **more} for n in names]


def answers_of(diary, variables=(), patients=None, **settings):
    data, set_up = make_data(diary, patients=patients, variables=variables), SetUp(**settings)
    return Answers.of(data, set_up.scored(questions_of(data.variables)), set_up)


def replayed(answers, places, fold, needed=(), **settings):
    mask = np.array([question.key in needed for question in answers.questions])
    return replay(answers, SetUp(**settings), mask, places, np.array(fold), lambda *_: None)


def test_attributes_of_a_symptom_are_one_question_in_its_body_area():
    labels = {"PROCTCAE_9B_SCL": "Queasy: how bad", "PROCTCAE_9A_SCL": "Queasy: how often"}
    names = ["proctcae_24a_ind", "PROCTCAE_51C_SCL", "PROCTCAE_80A_SCL", "PROCTCAE_9_COMP"]
    graded = {"min": 0, "max": 4, "worse": "high", "group": "gut"}
    variables = [
        *(VariableInfo(name, label=label) for name, label in labels.items()),
        *(VariableInfo(name, **graded) for name in [*names, "wind_severity", "wind_frequency"]),
        VariableInfo("fever", unit="°C", min=30, max=43, worse="high"),
        VariableInfo("pill", min=0, max=1),
        VariableInfo("stage", is_attribute=True, **graded),
    ]
    found = questions_of({info.name: info for info in variables})
    assert [(q.title, q.area, [(p.name, p.max) for p in q.parts]) for q in found if q.is_scale] == [
        ("PRO-CTCAE 24", "Skin, hair and nails", [("proctcae_24a_ind", 1)]),
        ("PRO-CTCAE 51", "Pain", [("PROCTCAE_51C_SCL", 4)]),
        ("PRO-CTCAE 80", "Other", [("PROCTCAE_80A_SCL", 4)]),
        ("Queasy", "Stomach and bowels", [("PROCTCAE_9A_SCL", 4), ("PROCTCAE_9B_SCL", 4)]),
        ("Wind", "Gut", [("wind_frequency", 4), ("wind_severity", 4)]),
    ]
    assert [q.key for q in found if not q.is_scale] == ["PROCTCAE_9_COMP", "fever", "pill"]


@needs_shared
def test_the_whole_item_library_is_80_questions():
    names = pd.read_csv(SHARED.parent / "formats/pro-ctcae/PROCTCAE_table.csv")["name"]
    found = questions_of({name: VariableInfo(name) for name in names})
    assert (len(found), sum(len(q.parts) for q in found)) == (80, 124)
    assert len({question.area for question in found}) == 14


@pytest.mark.parametrize(
    ("given", "composite", "severe"),
    [
        ((4, 1, 1), 2, True),
        ((2, 2, 2), 2, False),
        ((0, None, None), 0, False),
        ((2, 0, None), 2 / 3, False),
        ((3, None, None), 3, True),
        ((1, 5, 2), 1.5, False),  # 5 is "not applicable".
    ],
)
def test_the_composite_is_the_mean_of_the_attributes(given, composite, severe):
    pairs = zip("ABC", given, strict=True)
    diary = [
        ("P", 0, f"PROCTCAE_17{part}_SCL", value) for part, value in pairs if value is not None
    ]
    answers = answers_of(
        diary, [{"variable": f"PROCTCAE_17{p}_SCL", "type": "number"} for p in "ABC"]
    )
    assert (4 * answers.level[0], answers.severe[0]) == (pytest.approx(composite), severe)


@pytest.mark.parametrize(
    ("low", "high", "worse", "mild", "severe"),
    [(0, 10, "high", 6, 7), (0, 3, "high", 1, 2), (0, 100, "low", 34, 33), (1, 7, "low", 4, 3)],
)
def test_the_worst_third_of_a_scale_is_severe_and_the_worst_reading_counts(
    low, high, worse, mild, severe
):
    diary = [("P", 0, "x", mild), ("P", 1, "x", severe), ("P", 1, "x", mild)]
    answers = answers_of(diary, scales("x", min=low, max=high, worse=worse))
    assert answers.severe.tolist() == [False, True]


def people(*groups):
    rows = [row for count, *row in groups for _ in range(count)]
    return pd.DataFrame(rows, columns=["age", "tumour"]).astype({"age": float, "tumour": "str"})


def test_the_elbow_finds_planted_clusters_and_newcomers_go_by_what_is_known():
    known = people((30, 40, "breast"), (20, 75, "lung"), (10, 58, "colon"))
    known["age"] += np.random.default_rng(0).normal(0, 2, 60)
    clusters = fit_clusters(known, None)
    assert clusters.assign(known).tolist() == [0] * 30 + [1] * 20 + [2] * 10
    assert [point.clusters for point in clusters.elbow] == list(range(1, 9))
    assert clusters.elbow[0].left == pytest.approx(1)
    new = people((1, None, "LUNG"), (1, 74, None), (1, 41, "skin"), (1, None, "skin"))
    assert clusters.assign(new).tolist() == [1, 1, 0, UNPLACED]
    assert clusters.assign(new[["tumour"]]).tolist() == [1, *[UNPLACED] * 3]


def test_nothing_is_kept_that_rests_on_fewer_than_five_patients():
    patients = {f"P{n:02}": {"tumour": "breast" if n < 8 else "lung"} for n in range(16)}
    patients["P00"]["tumour"] = "chordoma"
    for n in range(1, 7):
        patients[f"P{n:02}"]["age"] = 40 + 2 * n
    patients["P15"]["age"] = 96
    diary = [(code, 0, "pain", 5) for code in patients] + [("P03", 0, "hiccups", 9)]
    answers = answers_of(diary, scales("pain", "hiccups"), patients, attributes=["age", "tumour"])
    fit = Fit.of(answers, np.ones(16, bool), 8)
    stored = json.dumps(asdict(fit), allow_nan=False)
    assert not any(word in stored for word in ("chordoma", "hiccups", "P0", "P1"))
    assert min(profile.patients for profile in fit.profiles) >= 5
    age = fit.clusters.axes[0]
    assert max(age.mean + age.sd * centre[0] for centre in fit.clusters.centres) < 60
    assert Fit.from_dict(json.loads(stored)) == fit


def test_the_replay_learns_nothing_from_what_it_did_not_ask():
    """One place, and two questions that tie at first. So `a` is asked, and it stays severe."""
    diary = [("P", day, name, 9) for day in range(6) for name in "ab"]
    diary += [("Q", day, "b", 9) for day in range(6)]
    counts = replayed(answers_of(diary, scales("a", "b")), 1, [0, 1])
    assert counts.severe.tolist() == [12, 6]
    # Q is asked `a` on the first day, in vain. Only then does the list turn to `b`.
    assert counts.asked[Way.PERSONAL].tolist() == [6, 5]
    # With no answer to `a`, it stays the least known.
    assert counts.asked[Way.SKIPPING].tolist() == [6, 0]
    # Q's list comes from P, where `a` and `b` tie.
    assert counts.asked[Way.FIXED].tolist() == [6, 0]
    assert counts.asked[Way.RANDOM].tolist() == [6, 3]


def plainly(diary, patient, others, names, needed, places):
    """The manual's method, day by day, for one cluster."""
    rows = len({(p, day) for p, day, *_ in diary if p in others})
    given = {n: [v / 10 for p, _, name, v in diary if p in others and name == n] for n in names}
    own = {(day, name): v / 10 for p, day, name, v in diary if p == patient and name in names}
    days = sorted({day for p, day, *_ in diary if p == patient})
    told, found = {name: [] for name in names}, 0

    def priority(name, today):
        kept = [0.5 ** ((today - day) / 7) for day, _ in told[name]]
        levels = np.array([level for _, level in told[name]])
        common = sum(level > 0 for level in given[name]) / rows
        importance = (common + np.dot(kept, levels > 0)) / (1 + sum(kept))
        unknown = 1
        if kept:
            sd = fmean((levels - fmean(levels, kept)) ** 2, kept) ** 0.5
            unknown = 1 - kept[-1] * (1 - 2 * sd)
        weight = 0.3 if today - days[0] < 10 else 0.7
        score = weight * importance + (1 - weight) * (2 * np.std(given[name]) + unknown) / 2
        return bool(kept) and levels[-1] >= 0.7, score

    for today in days:
        ranked = sorted(set(names) - needed, key=lambda name: priority(name, today))
        for name in {*ranked[-places:], *needed}:
            told[name].append((today, own.get((today, name), 0)))
            found += own.get((today, name), 0) >= 0.7
    return found


@pytest.mark.parametrize("seed", range(3))
def test_the_replay_is_the_plain_method_fitted_on_other_patients(seed):
    random, names, codes = np.random.default_rng(seed), list("abcdef"), list("GHIJKLMNOPQRSTUV")
    diary = [
        (code, day, name, random.integers(11))
        for code in codes
        for day in random.choice(30, random.integers(8, 20), replace=False).tolist()
        for name, chance in zip([*names, "pill"], np.linspace(0.3, 0.8, 7), strict=True)
        if random.random() < chance
    ]
    answers = answers_of(diary, scales(*names))
    counts = replayed(answers, 2, [0, 1] * 8, needed={"c"}, early_days=10)
    assert counts.asked[Way.PERSONAL].tolist() == [
        plainly(diary, code, codes[1 - n % 2 :: 2], names, {"c"}, 2) for n, code in enumerate(codes)
    ]


def test_where_symptoms_are_chance_no_list_beats_the_random_one():
    random, names = np.random.default_rng(0), [f"s{n}" for n in range(10)]
    diary = [
        (f"P{patient:02}", day, name, 9)
        for patient in range(40)
        for day in range(40)
        for name in random.choice(names, 2, replace=False)
    ]
    counts = replayed(answers_of(diary, scales(*names)), 3, np.arange(40) % 5)
    for asked in counts.asked.values():
        assert asked.sum() / counts.severe.sum() == pytest.approx(0.3, abs=0.03)


def test_clusters_bring_a_newcomer_the_symptoms_of_similar_patients():
    patients = {f"P{n:02}": {"tumour": "lung" if n < 10 else "colon"} for n in range(20)}
    diary = [
        (code, 0, name, 9 * ((name == "cough") == (own["tumour"] == "lung")))
        for code, own in patients.items()
        for name in ("cough", "cramps")
    ]
    answers = answers_of(diary, scales("cough", "cramps"), patients, attributes=["tumour"])
    counts = replayed(answers, 1, np.arange(20) % 5)
    totals = {way: asked.sum() for way, asked in counts.asked.items()}
    assert (totals[Way.PERSONAL], totals[Way.UNCLUSTERED], totals[Way.FIXED]) == (20, 10, 10)
