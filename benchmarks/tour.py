"""Calls to a real server, and commands, on one furnished cohort."""

import os
import re
import shutil
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psutil
from django.urls import resolve
from playwright.sync_api import sync_playwright

from benchmarks.callers import Caller, edit_at_once
from benchmarks.furnishing import Writer, credentials, development_patient, live_rules, member
from benchmarks.routes import addresses
from core.models import Job
from evaluation.models import FrozenCopy, Study
from rules.editing import write_rule_set
from tests.servers import Site

API, REVIEWERS, EDITS, BATCH = "/api/v1", 20, 60, 200
PARTS = [
    *("editing", "typing", "crowd", "memory", "reading", "reviewing", "alerting", "curating"),
    *("copying", "commands", "erasing", "jobs"),
]
# A call is repeated so often, or until it has taken so many seconds.
REPEATS, PATIENCE = 5, 1.5
WHY = {"reason": "A benchmark."}
# From typing a threshold until the frame after the new figures are in the page.
TYPE_AND_WAIT = """value => new Promise(done => {
    const field = document.querySelector('.threshold'), start = performance.now();
    new MutationObserver((_, observer) => {
        observer.disconnect();
        requestAnimationFrame(() => done(performance.now() - start));
    }).observe(document.getElementById('panel'), {childList: true});
    field.value = value;
    field.dispatchEvent(new Event('input', {bubbles: true}));
})"""


class Timings:
    """By what was timed: the seconds of each time, the CPU seconds of all, and megabytes."""

    def __init__(self) -> None:
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.cpu: dict[str, float] = defaultdict(float)
        self.megabytes: dict[str, float] = {}
        self.failed: dict[str, str] = {}

    def command(self, site: Site, *arguments: object) -> None:
        what, start = f"ews {arguments[0]}", time.perf_counter()
        command = [*site.command, *map(str, arguments)]
        with subprocess.Popen(command, env=site.environment, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            self.failed[what] = "it was refused"
            return
        self.seconds[what].append(time.perf_counter() - start)
        self.cpu[what] += usage.ru_utime + usage.ru_stime


class Tour:
    """`brief` leaves out each second way to something that reads the whole cohort."""

    def __init__(self, site: Site, study: Study, timings: Timings, only: str, brief: bool) -> None:
        self.site, self.study, self.timings, self.brief = site, study, timings, brief
        self.wanted: Callable[[str], object] = re.compile(only).search
        self.cohort, self.writer = study.cohort, Writer(study, seed=-999)
        self.draft = study.rule_sets.earliest("pk").pk
        self.calm = iter(self.cohort.patients.filter(alerts=None).values_list("code", flat=True))
        self.of_cohort, self.of_study = f"/cohorts/{self.cohort.name}", f"/studies/{study.pk}"

    def run(self) -> None:
        start = time.perf_counter()
        self.server = psutil.Process(self.site.serve().server.pid)
        self.author, self.approver = map(self.caller, ("author", "approver"))
        self.admin, self.nurse, self.device = (
            self.caller(role, role) for role in ("admin", "nurse", "device")
        )
        self.admin.call("GET", "/")
        self.timings.seconds["ews serve"].append(time.perf_counter() - start)
        self.timings.megabytes["at the start"] = self.server.memory_info().rss / 2**20
        chosen = [part for part in PARTS if self.wanted(part)]
        self.wanted = bool if chosen else self.wanted
        for part in chosen or ["reading"]:
            try:
                getattr(self, part)()
            except Exception as error:  # The other parts' times are still worth having.
                self.timings.failed[part] = repr(error)

    def caller(self, name: str, role: str = "reviewer") -> Caller:
        return Caller(self.site.url, *credentials(member(self.cohort, name, role)))

    def call(self, by: Caller, method: str, path: str, *body: Any, what: str = "") -> Any:
        """The answer's JSON, or where it leads."""
        before = sum(self.server.cpu_times()[:2])
        answer = by.call(method, path, *body)
        if answer.status_code in (403, 404, 405) and method == "GET":
            return False
        route = f"{method} {resolve(path.partition('?')[0]).view_name}"
        if not answer.ok:
            self.timings.failed[route] = f"{answer.status_code} {answer.text[:200]}"
            return defaultdict(int)
        self.timings.seconds[what or route].append(answer.seconds)
        self.timings.cpu[what or route] += sum(self.server.cpu_times()[:2]) - before
        is_json = "json" in answer.headers.get("Content-Type", "")
        return answer.json() if is_json else answer.headers.get("Location", True)

    def post(self, path: str, *body: Any, by: Caller | None = None, what: str = "") -> Any:
        return self.call(by or self.author, "POST", path, *body, what=what)

    def enter(self, what: str = "") -> None:
        entry = self.writer.entry(next(self.calm, None) or development_patient(self.study))
        self.post(f"{API}{self.of_cohort}/entries/", entry, by=self.device, what=what)

    def score(self, others: str, what: str = "") -> None:
        rules = f"{others}\n{self.writer.rule()}"
        self.post(f"{API}{self.of_study}/score/", {"rules": rules}, what=what)

    def editing(self) -> None:
        """Each edit is a rule that the server has not seen, in a set of seven."""
        page, six = f"/rule-sets/{self.draft}/", self.writer.rules(6)
        self.call(self.author, "GET", page, what="first page of a study")
        for _ in range(EDITS):
            self.score(six)
            self.post(
                f"{page}edit/", {"do": "load", "key": 1, "version": 1, "load": self.writer.rule()}
            )
        for number in range(2 * REPEATS):
            body = {"rule": self.writer.rule(), "others": six}
            what = "" if number else "first suggestions"
            self.post(f"{API}{self.of_study}/suggestions/", body, what=what)
        typed = {"key": 1, "version": 1, "do": "suggest", "as_text": "on"}
        self.post(f"{page}suggest/", typed | {"text": self.writer.rule()})

    def typing(self) -> None:
        session = {"name": "sessionid", "value": self.author.cookies.get_dict()["sessionid"]}
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page()
            page.context.add_cookies([session | {"url": self.site.url}])
            page.goto(f"{self.site.url}/rule-sets/{self.draft}/")
            page.get_by_role("button", name="Edit", exact=True).first.click()
            page.wait_for_selector(".threshold")
            self.timings.seconds["key press"] = [
                page.evaluate(TYPE_AND_WAIT, f"{1 + n / 7:.2f}") / 1000 for n in range(EDITS // 2)
            ]
            browser.close()

    def crowd(self) -> None:
        callers = [self.caller(f"reviewer-{number}") for number in range(REVIEWERS)]
        author, twenty = member(self.cohort, "author"), self.writer.rules(REVIEWERS)
        draft = write_rule_set(by=author, study=self.study, rules=twenty).pk
        edits = [[self.writer.rule() for _ in range(2)] for _ in callers]
        answers = edit_at_once(callers, [draft] * REVIEWERS, edits)
        assert all(answer.ok for answer in answers)
        self.timings.seconds["twenty reviewers"] = [answer.seconds for answer in answers]

    def memory(self) -> None:
        self.timings.megabytes["one study in use"] = self.server.memory_info().rss / 2**20
        copy = FrozenCopy.objects.get(study=self.study)
        more = [Study(cohort=self.cohort, horizon=self.study.horizon) for _ in range(5)]
        for study in Study.objects.bulk_create(more):
            copy.study = study
            copy.save()
            self.call(self.author, "GET", copy.study.get_absolute_url(), what="opening a study")
        self.timings.megabytes["five more open"] = self.server.memory_info().rss / 2**20

    def reading(self) -> None:
        for name, address in addresses(self.study):
            if not self.wanted(name) or name == "api-cohort-export":
                continue
            for by in (self.admin, self.nurse, self.device):
                start = time.perf_counter()
                for _ in range(REPEATS + 1):
                    answered = self.call(by, "GET", address) is not False
                    times = self.timings.seconds.get(f"GET {name}", ())
                    if not answered or (len(times) > 1 and time.perf_counter() - start > PATIENCE):
                        break
                if answered:
                    break
        for name, rest in {"cohort": "", "variables": "variables/", "quality": "quality/"}.items():
            if self.wanted(name):
                self.enter()
                self.call(self.admin, "GET", f"{self.of_cohort}/{rest}", what=f"{name}, changed")

    def reviewing(self) -> None:
        study, rules, rule = API + self.of_study, self.writer.rules(7), self.writer.rule()
        for path, body in {
            "explain": {"rules": rules},
            "cases": {"rules": rules},
            "effect": {"rules": rules, "before": rule},
            "firings": {"rules": rules, "patient": development_patient(self.study)},
            "thresholds": {"rule": rule, "path": [1]},
            "baseline": {},
        }.items():
            for _ in range(2):
                self.post(f"{study}/{path}/", body)
        if offers := [each for each in self.post(f"{study}/score-standards/") if each["figures"]]:
            self.post(f"{study}/standards/", {"name": offers[0]["name"]})
        draft = self.post(f"{study}/rule-sets/", {"rules": f"{self.writer.safety_net()}\n{rules}"})
        page = f"/rule-sets/{draft['id']}"
        self.post(f"{API}{page}/rules/", {"rule": rule})
        self.call(self.author, "PATCH", f"{API}{page}/rules/2/", {"version": 2, "rule": rule})
        self.post(f"{page}/decide/", {"key": 3, "version": 3, "do": "removed"})
        self.post(f"{API}{page}/restore/", {"number": 1, "version": 4})
        self.post(f"{API}{page}/verdicts/", {"version": 5, "key": 1, "choice": "keep"})
        self.post(f"{page}/check/", {"version": 5})
        self.post(f"{page}/copy/")
        for step in ("check", "copy"):
            self.post(f"{API}{page}/{step}/")
        for step in ("submit", "send-back", "submit", "approve"):
            by = self.author if step == "submit" else self.approver
            self.post(f"{API}{page}/{step}/", WHY, by=by)
        self.post(f"{API}{page}/release/", {"mode": "live"} | WHY)
        self.post(f"{API}{self.of_cohort}/roll-back/", WHY)
        self.post(f"{API}{page}/release/", {"mode": "silent"} | WHY)
        self.post(f"{API}{page}/retire/", WHY)

    def alerting(self) -> None:
        for _ in range(EDITS // 2):
            self.enter()
        cohort, alert = API + self.of_cohort, self.cohort.alerts.latest("pk")
        codes = list(self.cohort.patients.values_list("code", flat=True))
        for _ in range(3):
            batch = enumerate(self.writer.draw.choices(codes, k=BATCH))
            lines = [line for n, code in batch for line in self.writer.entry(code, n % 20 == 0)]
            self.post(f"{cohort}/entries/", lines, by=self.device, what="batch of entries")
        self.post(
            f"{cohort}/bundles/", _bundle(self.writer.entry(alert.patient.code)[0]), by=self.device
        )
        for step, body in {
            "claim": {},
            "note": {"note": "No answer."},
            "snooze": {"duration": "0min"},
            "hand-back": {},
            "close": {"outcome": "advice"},
        }.items():
            self.post(f"{API}/alerts/{alert.pk}/{step}/", body)
        patient = f"{API}/patients/{alert.patient_id}"
        first, second = alert.patient.readings.exclude(number=None).order_by("-pk")[:2]
        highest = self.writer.ranges[first.variable.name][1]
        self.post(
            f"{patient}/readings/{first.pk}/correct/",
            {"value": highest + 0.01} | WHY,
            by=self.nurse,
        )
        self.post(f"{patient}/readings/{second.pk}/withdraw/", WHY, by=self.nurse)
        kind = self.cohort.patients.exclude(events=None).values_list("events__type")[0][0]
        self.post(
            f"{patient}/events/", {"type": kind, "time": first.time.isoformat()}, by=self.nurse
        )
        self.call(self.admin, "PATCH", f"{cohort}/alert-settings/", {"quiet_time": "1d"})
        target = self.post(f"{cohort}/targets/", {"address": "b@example.org"}, by=self.admin)["id"]
        for path in (f"{API}/targets/{target}/trial/", f"/targets/{target}/"):
            self.post(path, by=self.admin)
        self.call(self.admin, "DELETE", f"{API}/targets/{target}/")
        self.post(f"{self.of_cohort}/export-alerts/", by=self.admin)
        for questionnaire in self.cohort.questionnaires.all()[:1]:
            for step in ("stop", "use"):
                self.post(f"{API}/questionnaires/{questionnaire.pk}/{step}/")

    def curating(self) -> None:
        admin, cohort = self.admin, API + self.of_cohort
        self.post(f"{API}/cohorts/", {"name": "empty"}, by=admin)
        for prefix in (API, ""):
            files, body = {"files": self.writer.file("new")}, {"save_mapping": "kept"}
            done = self.post(f"{cohort}/imports/", body, files, by=admin)
            self.post(f"{prefix}{self.of_cohort}/imports/{done['import_id']}/undo/", by=admin)
            saved = f"{self.of_cohort}/mappings/{self.cohort.mappings.get().pk}/"
            self.call(admin, *(("DELETE", API + saved) if prefix else ("POST", f"{saved}forget/")))
        upload = self.post(f"{API}/uploads/", {"cohort": self.cohort.name}, files, by=admin)["id"]
        self.call(admin, "PATCH", f"{API}/uploads/{upload}/", {"decimal": "point"})
        self.post(f"{API}/uploads/{upload}/confirm/", by=admin)
        self.call(admin, "DELETE", f"{API}/uploads/{upload}/")
        # Released rules would forbid both changes to the variable that has the most readings.
        live = f"{API}/rule-sets/{live_rules(self.cohort).pk}"
        self.post(f"{live}/retire/", WHY)
        most = self.cohort.variables.get(name=self.writer.names[0])
        path, lower = f"{API}/variables/{most.pk}/", self.writer.ranges[most.name][1]
        self.call(admin, "PATCH", path, {"max": lower})
        self.call(admin, "PATCH", path, {"max": most.max})
        for prefix in (API, ""):
            name, data = self.writer.file(f"merged{len(prefix)}")
            files = {"files": (name, data.replace(most.name.encode(), b"misspelt%d" % len(prefix)))}
            self.post(f"{cohort}/imports/", {}, files, by=admin)
            other = self.cohort.variables.latest("pk").pk
            self.post(f"{prefix}/variables/{other}/merge/", {"into": most.pk}, by=admin)
        self.post(f"{live}/release/", {"mode": "live"} | WHY)

    def copying(self) -> None:
        body = {"cohort": self.cohort.name, "horizon": self.study.horizon}
        with ThreadPoolExecutor() as pool:
            making = pool.submit(self.post, f"{API}/studies/", body, by=self.admin)
            while not making.done():
                self.enter(what="entry while a study is made")
                time.sleep(0.2)
            making.result()
        self.call(self.admin, "GET", f"{API}{self.of_cohort}/export/")
        self.post(f"{API}{self.of_study}/export/", {"format": "parquet"}, by=self.admin)
        if not self.brief:
            self.post(f"{self.of_study}/export/", {"format": "csv"}, by=self.admin)
            self.post(f"{self.of_cohort}/export/", by=self.admin)
            self.post(f"{API}/rule-sets/{self.draft}/study-again/")
            for prefix in (API, ""):
                self.post(f"{prefix}{self.of_study}/refresh/")

    def commands(self) -> None:
        folder, name = self.site.folder, self.cohort.name
        (folder / "rules.txt").write_text(self.writer.rules(7))
        question = [name, "--horizon", self.study.horizon]
        commands: list[list[object]] = [["add_user", "new", "--role", "nurse"]]
        if not self.brief:
            commands += [
                ["export_cohort", name, folder / "cohort.zip"],
                ["export_study", self.study.pk, folder / "study.parquet"],
                ["score", name, folder / "rules.txt", *question[1:]],
                ["learn", *question],
                ["backup", folder / "backup"],
            ]
        if 100 < self.cohort.patients.count() < 1000:
            commands += [["compare", *question, "--model=logistic"], ["select_groups", *question]]
        for arguments in commands:
            self.timings.command(self.site, *arguments)
        if (newest := self.cohort.imports.filter(undone_at=None)[0]) != self.cohort.imports.last():
            self.timings.command(self.site, "undo_import", name, newest.pk)

    def erasing(self) -> None:
        """Each erasure rewrites the frozen copy of every study."""
        first, second = self.cohort.patients.order_by("code")[1:3]
        self.post(f"/patients/{first.pk}/export/", by=self.admin)
        self.post(f"{API}/patients/{first.pk}/erasure/", {"confirm": first.code}, by=self.admin)
        if not self.brief:
            whom = [self.cohort.name, second.code]
            self.timings.command(self.site, "export_patient", *whom, self.site.folder / "one.zip")
            self.timings.command(self.site, "erase_patient", *whom, "--yes")
            self.timings.command(self.site, "compact")

    def jobs(self) -> None:
        """The time to start each. The first keeps the worker busy, so the others never run."""
        study, draft, six = self.of_study, f"/rule-sets/{self.draft}", self.writer.rules(6)
        running = Job.objects.filter(pk=self.post(f"{API}{study}/trade-off/", {})["id"])
        for _ in range(EDITS // 2):
            if running.get().is_open:
                self.score(six, what="score while learning")
                time.sleep(0.03)
        for path in (f"{study}/learn/default/", f"{study}/trade-off/", f"{draft}/find-rule/"):
            self.post(path)
        for comparison in Job.objects.filter(task__endswith="compare_models", status="done")[:1]:
            patient = development_patient(Study.objects.get(pk=comparison.arguments["study"]))
            for prefix in (API, ""):
                self.post(f"{prefix}/comparisons/{comparison.pk}/explain/", {"patient": patient})
        for path in (
            *(f"{study}/{kind}/" for kind in ("comparisons", "assessments", "learn")),
            *(f"{draft}/{kind}/" for kind in ("learn", "find-rule")),
            f"{self.of_cohort}/questionnaires/",
        ):
            self.post(API + path, {})
        for job in Job.objects.filter(status__in=Job.OPEN)[:1]:
            self.post(f"{API}/jobs/{job.pk}/cancel/")
        self.post("/sign-out/")


def _bundle(line: dict[str, Any]) -> dict[str, Any]:
    observation = {
        "resourceType": "Observation",
        "status": "final",
        "code": {"text": line["variable"]},
        "subject": {"reference": f"Patient/{line['patient']}"},
        "effectiveDateTime": line["time"],
        "valueQuantity": {"value": line["value"]},
    }
    return {"resourceType": "Bundle", "type": "collection", "entry": [{"resource": observation}]}
