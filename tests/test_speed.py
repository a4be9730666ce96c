"""What keeps the product fast and usable under load. The times themselves are in benchmarks/."""

import json
import weakref
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from alerts.intake import post_entries
from alerts.records import correct_reading, record_event
from benchmarks import furnishing
from benchmarks.callers import Caller, edit_at_once
from benchmarks.routes import addresses, routes
from core.errors import Conflict
from core.models import Job
from core.rights import OPERATOR
from evaluation import actions, frozen
from evaluation.actions import create_study
from evaluation.frozen import open_study
from evaluation.models import FrozenCopy, Side, Study
from patients import loading
from patients.curating import describe_variable, merge_variables
from patients.importing import import_files
from patients.quality import assess
from patients.snapshots import forget_outdated
from patients.summary import summarise
from patients.undoing import undo_import
from tests.cohorts import day, make_files, ward_files, write_files

ENROL = """
import json
import weakref
from benchmarks.furnishing import credentials, member
from patients.models import Cohort
print(json.dumps([credentials(member(Cohort.objects.get(), f"r{n}")) for n in range(20)]))
"""


def add(*diary, **more):
    import_files(by=OPERATOR, name="ward", files=make_files(diary, **more))


def count_queries(study):
    """By route, for the first of the roles that gets an answer."""
    clients, counts = [], {}
    for role in ("admin", "nurse", "device"):
        clients.append(Client())
        clients[-1].force_login(furnishing.member(study.cohort, role, role))
    for name, address in addresses(study):
        for client in clients:
            with CaptureQueriesContext(connection) as queries:
                status = client.get(address).status_code
            if status < 400 or status == 405:
                counts[name] = len(queries)
                break
    return counts


def test_no_route_asks_the_database_more_as_the_data_grows(study):
    cohort = study.cohort
    for _ in range(2):
        furnishing.add_work(study, times=1)
    furnishing.add_results(study)
    count_queries(study)
    add(("P00", 40, "pain", 10))
    few = count_queries(study)

    for number in range(3):
        add(*((f"N{number}{n}", 1, f"sign_{n}", 1) for n in range(5)), events=[(f"N{number}0", 9)])
        create_study(by=furnishing.member(cohort, f"maker-{number}"), cohort=cohort)
    for record in [*Job.objects.all(), *cohort.questionnaires.all()]:
        record.pk, record.in_use = None, False
        record.save()
    furnishing.add_work(study, times=4)
    many = count_queries(study)

    readable = {name for name, (_, methods) in routes().items() if "GET" in (methods or ["GET"])}
    assert {name for name in readable - many.keys() if not name.startswith("admin:")} == set()
    # It reads each study's frozen readings in turn, since together they may not fit in memory.
    del few["api-patient-privacy-export"]
    assert {name: (few[name], many[name]) for name in few if many[name] > few[name]} == {}


def test_a_cohorts_figures_follow_every_kind_of_change(cohort, member):
    nurse, patient = member("nurse"), cohort.patients.get(code="P30")

    def figures():
        summary, quality = summarise(cohort), assess(cohort)
        assert summarise(cohort) is summary
        assert (quality.patients, quality.events) == (summary.patients, summary.events)
        return summary.patients, summary.readings, summary.events, len(quality.variables)

    def variable(name):
        return cohort.variables.get(name=name)

    # 40 patients with 3 readings on 30 days, and 10 notes.
    assert figures() == (40, 3610, 20, 8)
    line = {"patient": "P30", "time": day(31), "variable": "pain", "value": 20}
    post_entries(by=nurse, cohort=cohort, lines=[line])
    assert figures() == (40, 3611, 20, 8)
    correct_reading(by=nurse, reading=patient.readings.latest("pk"), reason="Another patient's.")
    assert figures() == (40, 3610, 20, 8)
    record_event(by=nurse, patient=patient, type="unplanned visit", time=day(25))
    assert figures() == (40, 3610, 21, 8)
    describe_variable(by=OPERATOR, variable=variable("pain"), max=60)
    assert figures() == (40, 3602, 21, 8)
    add(("P40", 1, "pian", 10), ("P40", 2, "pian", 90))
    assert figures() == (41, 3604, 21, 9)
    merge_variables(by=OPERATOR, variable=variable("pian"), into=variable("pain"))
    assert figures() == (41, 3603, 21, 8)
    undo_import(by=OPERATOR, source=cohort.imports.first())
    assert figures() == (40, 3602, 21, 8)
    cohort.patients.filter(code="P39").delete()
    assert figures() == (39, 3512, 21, 8)

    kept = weakref.ref(assess(cohort))
    forget_outdated()
    assert kept()
    cohort.patients.filter(code="P38").delete()
    forget_outdated()
    assert not kept()


@pytest.fixture
def meanwhile(monkeypatch):
    """`meanwhile(change)` makes the change between the reading and the storing of a study."""

    def arrange(*changes):
        waiting = list(changes)

        def freeze(*arguments):
            if waiting:
                waiting.pop(0)()
            return frozen.freeze(*arguments)

        monkeypatch.setattr(actions, "freeze", freeze)

    return arrange


def test_a_study_holds_no_patient_who_went_while_it_was_made(cohort, meanwhile):
    meanwhile(cohort.patients.filter(code="P07").delete)
    data = open_study(create_study(by=OPERATOR, cohort=cohort)).table.data
    assert len(data.patients) == Side.objects.count() == 39
    assert "P07" not in {*data.patients.index, *data.readings["patient"], *data.events["patient"]}


def test_a_study_keeps_the_sides_that_another_drew_meanwhile(cohort, meanwhile):
    meanwhile(lambda: create_study(by=OPERATOR, cohort=cohort, holdout=0.5, seed=1))
    create_study(by=OPERATOR, cohort=cohort, holdout=0.1)
    first, second = FrozenCopy.objects.values_list("held_out", flat=True)
    assert first == second
    assert len(first) == 20


def test_a_study_is_refused_while_imports_keep_coming(cohort, meanwhile):
    meanwhile(*(lambda n=n: add(("P00", 40 + n, "pain", 10)) for n in range(5)))
    with pytest.raises(Conflict, match="kept changing"):
        create_study(by=OPERATOR, cohort=cohort)
    assert not Study.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_study_is_read_outside_any_transaction_and_live_entries_go_on(member, monkeypatch):
    nurse, select, in_transaction = member("nurse"), loading.select, []
    cohort = nurse.cohorts.get()

    def entry_first(*arguments, **columns):
        monkeypatch.setattr(loading, "select", select)
        in_transaction.append(connection.in_atomic_block)
        line = {"patient": "new", "time": day(3), "variable": "pain", "value": 20}
        post_entries(by=nurse, cohort=cohort, lines=[line])
        return select(*arguments, **columns)

    monkeypatch.setattr(loading, "select", entry_first)
    data = open_study(create_study(by=OPERATOR, cohort=cohort)).table.data
    assert in_transaction == [False]
    assert (len(data.patients), len(data.readings), cohort.patients.count()) == (40, 3610, 41)


def test_a_study_that_is_opening_keeps_no_other_waiting(study, monkeypatch):
    slow, began, release = Study(cohort=study.cohort), Event(), Event()
    opened = open_study(study)
    monkeypatch.setattr(frozen, "_open", lambda *_: began.set() or release.wait(30))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(open_study, slow, FrozenCopy())
        assert began.wait(30)
        assert open_study(study) is opened
        assert not waiting.done()
        release.set()


@pytest.mark.parametrize("installation", ["site", "hospital"])
def test_twenty_reviewers_edit_at_once_and_lose_nothing(installation, request, tmp_path):
    site = request.getfixturevalue(installation)
    site.run("import_cohort", "ward", write_files(tmp_path / "files", ward_files()))
    enrolled = json.loads(site.run("shell", "--verbosity=0", "--command", ENROL).stdout)
    site.serve()
    callers = [Caller(site.url, *each) for each in enrolled]
    for caller in callers:
        site.enter_context(caller)

    def api(path, body=None):
        return callers[0].call("POST" if body else "GET", f"/api/v1/{path}", body).json()

    study = api("studies/", {"cohort": "ward"})["id"]
    twenty = {"rules": "\n".join(f"if pain >= {n} then call" for n in range(1, 21))}
    shared, *own = (api(f"studies/{study}/rule-sets/", twenty)["id"] for _ in range(7))
    drafts = [shared] * 14 + own
    edits = [[f"if wellbeing <= {n + more} then visit" for more in (30, 60)] for n in range(20)]

    assert {answer.status_code for answer in edit_at_once(callers, drafts, edits)} == {200}
    for place, (draft, texts) in enumerate(zip(drafts, edits, strict=True)):
        saved = api(f"rule-sets/{draft}/")
        assert saved["rules"][place]["text"] == texts[-1]
        assert saved["version"] == 1 + 2 * drafts.count(draft)

    def rewrite(caller, rules):
        body = {"version": 3, "rule": rules[0]}
        return caller.call("PATCH", f"/api/v1/rule-sets/{own[0]}/rules/1/", body).status_code

    with ThreadPoolExecutor(20) as pool:
        statuses = list(pool.map(rewrite, callers, edits))
    assert sorted(statuses) == [200] + [409] * 19
    assert api(f"rule-sets/{own[0]}/")["rules"][0]["text"] == edits[statuses.index(200)][0]
