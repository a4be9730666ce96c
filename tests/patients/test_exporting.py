import csv
import io

import arff
import pandas as pd
import pytest
from django.core.management import call_command
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core.models import AuditRecord
from core.rights import OPERATOR
from evaluation.actions import create_study
from evaluation.exporting import export_study
from evaluation.frozen import held_out_but_seen
from patients.curating import merge_variables
from patients.exporting import export_cohort, zipped
from patients.importing import import_files
from patients.loading import load_cohort
from patients.models import Cohort, Reading
from tests.cohorts import make_files
from tests.patients.reading import events

TEXTS = st.sampled_from(
    [
        "=1+1",
        "'=1",
        "''@x",
        "'tis",
        "'",
        "-",
        "'-",
        "NA",
        "'n/a",
        "None",
        "007",
        "+",
        'a "b",\nc;d',
        "Ü 💊",
    ]
)
PATIENTS = st.sampled_from(["001", "1", "=A1", "'-x", "a,b"])
TIMES = st.sampled_from(
    [
        "2024-03-01",
        "2024-03-31T00:00:00+01:00",
        "2024-10-27T02:30:00+01:00",
        "2024-10-27T02:30:00.25+02:00",
    ]
)
NUMBERS = st.sampled_from([1.234, -5, 0, 999, 1234, 1e-7, 1e20]) | st.floats(-1e6, 1e6).map(
    lambda n: round(n, 6)
)
VARIABLES = [
    {
        "variable": "-dose",
        "type": "number",
        "min": -1.125,
        "max": 100,
        "label": "=Dose",
        "unit": "mg",
    },
    {"variable": "weight (kg)", "type": "number"},
    {"variable": "note", "type": "text"},
    {"variable": "outcome", "type": "category"},
    {"variable": "unused", "type": "category", "group": "@home"},
]


def contents(cohort):
    data = load_cohort(cohort)
    frames = (data.patients.reset_index(), data.readings, data.events)
    return (
        (cohort.step, cohort.time_zone, cohort.simulated),
        [{k: v for k, v in each.items() if "id" not in k} for each in cohort.variables.values()],
        [sorted(map(repr, frame.astype(object).to_dict("records"))) for frame in frames],
        Reading.objects.filter(patient__cohort=cohort, set_aside=True).count(),
    )


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    numbers=st.lists(st.tuples(PATIENTS, TIMES, st.just("-dose"), NUMBERS), max_size=6),
    notes=st.lists(st.tuples(PATIENTS, TIMES, TEXTS), max_size=6),
    visits=st.lists(
        st.tuples(
            PATIENTS,
            TIMES,
            st.just("+visit"),
            st.sampled_from(["", "2024-11-01", "2024-11-01 10:00"]),
        ),
        max_size=3,
    ),
    facts=st.dictionaries(
        PATIENTS,
        st.fixed_dictionaries(
            {}, optional={"outcome": TEXTS, "weight (kg)": NUMBERS, "followup_end": TIMES}
        ),
        min_size=1,
    ),
)
def test_importing_an_export_gives_the_same_cohort(db, numbers, notes, visits, facts):
    with transaction.atomic():
        diary = numbers + [(p, t, "note", f"#{at}") for at, (p, t, _) in enumerate(notes)]
        files = make_files(diary, visits, facts, VARIABLES)
        import_files(
            by=OPERATOR, name="a", files=files, step="7d", time_zone="Europe/Zurich", simulated=True
        )
        for at, (*_, text) in enumerate(notes):  # Any text, as a live entry may store it.
            Reading.objects.filter(text=f"#{at}").update(text=text)
        original = Cohort.objects.get(name="a")
        exported = export_cohort(by=OPERATOR, cohort=original)
        import_files(by=OPERATOR, name="b", files=[("a.zip", zipped(exported))])
        assert contents(Cohort.objects.get(name="b")) == contents(original)
        for _, data in exported[:4]:
            for cell in (
                c for row in csv.reader(io.StringIO(data.decode("utf-8-sig"))) for c in row
            ):
                assert not cell.startswith(("=", "+", "@"))
                assert not cell.startswith("-") or float(cell) <= 0
        transaction.set_rollback(True)


def test_the_command_exports_merged_spellings_too(cohort, tmp_path):
    ache, pain = (
        cohort.variables.create(name="ache", type="number"),
        cohort.variables.get(name="pain"),
    )
    merge_variables(by=OPERATOR, variable=ache, into=pain)
    call_command("export_cohort", "ward", tmp_path / "out")
    call_command("import_cohort", "copy", tmp_path / "out")
    assert contents(Cohort.objects.get(name="copy")) == contents(cohort)


def test_a_study_gives_its_development_rows_in_each_format(study, tmp_path):
    for ending in ("csv", "parquet", "arff"):
        call_command("export_study", study.pk, tmp_path / f"t.{ending}")
    table = pd.read_parquet(tmp_path / "t.parquet")
    assert (len(table), (table["positive"] == "yes").sum()) == (900, 60)
    assert not set(table["patient"]) & set(study.copy.held_out)
    assert set(table.query("positive == 'yes'")["time"]) == {
        f"2024-03-{day}" for day in range(18, 22)
    }
    assert pd.read_csv(tmp_path / "t.csv")["temperature"].tolist() == table["temperature"].tolist()
    weka = arff.loads((tmp_path / "t.arff").read_text())
    assert weka["attributes"][-1] == ("positive", ["no", "yes"])
    assert [row[-1] for row in weka["data"]] == table["positive"].tolist()
    assert (
        len(events({"t.arff": (tmp_path / "t.arff").read_bytes()}, columns={"positive": "outcome"}))
        == 60
    )
    assert held_out_but_seen(study) == 0


def test_exported_held_out_patients_count_as_seen(study):
    table = pd.read_csv(
        io.BytesIO(export_study(by=OPERATOR, study=study, format="csv", held_out=True))
    )
    assert table["held_out"].value_counts().to_dict() == {"no": 900, "yes": 300}
    assert held_out_but_seen(study) == 10
    assert AuditRecord.objects.first().details == {"format": "csv", "held_out": True}


def test_a_morning_fever_is_not_hidden_by_the_evening(cohort):
    import_files(by=OPERATOR, name="ward", files=make_files([("P30", 0, "temperature", 39)]))
    study = create_study(by=OPERATOR, cohort=cohort, holdout=0)
    table = pd.read_csv(io.BytesIO(export_study(by=OPERATOR, study=study, format="csv")))
    row = table.query("patient == 'P30'").iloc[0]
    assert (row["temperature_min"], row["temperature_max"]) == (36.8, 39)


@pytest.mark.parametrize(
    ("role", "status"), [("scientist", 200), ("reviewer", 403), ("nurse", 403), ("device", 403)]
)
def test_only_scientists_and_admins_export(study, member, api, pages, role, status):
    client, browser = api(member(role)), pages(member(role))
    answers = [
        client.get("/api/v1/cohorts/ward/export/"),
        client.post(f"/api/v1/studies/{study.pk}/export/", {"format": "csv"}),
        browser.post("/cohorts/ward/export/"),
        browser.post(f"/studies/{study.pk}/export/", {"format": "arff"}),
    ]
    assert [answer.status_code for answer in answers] == [status] * 4
