"""The stack of docker-compose.yml, whole and with parts of it killed. The tests share one."""

import json
import os
import re
import signal
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
import yaml
from celery import Celery

from tests.alerts.receiver import receiving
from tests.alerts.sites import alerts, lines, open_ward, post
from tests.cohorts import ward_files
from tests.servers import wait_for
from tests.stack import ROOT, SECRETS, Stack, compose, filled_in

WARD_READINGS = 3610
# What goes to standard output, when a process starts or stops.
NOTICE = re.compile(r"Serving on \S+ \(Ctrl-C stops\)|worker: Warm shutdown \(MainProcess\)|")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with receiving() as hook, Stack(tmp_path_factory.mktemp("stack")) as stack:
        open_ward(stack.up({"web": 2}, EWS_JOB_LOST_SECONDS="6"))
        stack.hook, stack.admin = hook, stack.tokens["admin"]
        stack.call(stack.admin, "cohorts/ward/targets/", {"address": hook.url})
        stack.study = stack.call(stack.admin, "studies/", {"cohort": "ward"})[1]["id"]
        stack.cookies = stack.sign_in("reviewer", stack.passwords["reviewer"])
        yield stack


@pytest.fixture
def stack(shared):
    shared.mend()
    return shared


def page(stack, path, web=0):
    return stack.request("GET", path, web, cookies=stack.cookies)


def learn(stack):
    status, job = stack.call(stack.admin, f"studies/{stack.study}/learn/", {"learner": "ripper"})
    assert status == 202
    return job["id"]


def look(stack, job):
    return stack.call(stack.admin, f"jobs/{job}/")[1]


def ending(stack, job):
    wait_for(lambda: look(stack, job).get("status") in ("done", "failed"), pause=0.2)
    return look(stack, job)


def runner(stack, job, attempt=1):
    """The worker that took this attempt, and the id of the process that runs it."""
    message = f"Job {job} started, attempt {attempt}"
    return wait_for(
        lambda: [(each, line["process"]) for each in stack.workers for line in each.said(message)]
    )[0]


def count(stack, table):
    return stack.sql(f"SELECT count(*) FROM {table}")[0][0]


def learned(stack):
    return count(stack, "rules_ruleset"), count(stack, "rules_version")


def one_more(counts):
    return tuple(each + 1 for each in counts)


def a_minute_passes(stack):
    stack.sql("UPDATE alerts_pulse SET at = at - interval '1 minute'")


def troubles(stack):
    return stack.call(stack.admin, "alerts/health/")[1]["troubles"]


def assert_alerts_work(stack, patient):
    answer = post(stack, lines(patient, temperature=39))
    [alert] = [each["id"] for each in alerts(stack) if each["patient"] == patient]
    assert answer["consequence"] == "call"
    wait_for(lambda: alert in [call.alert for call in stack.hook.calls])


def send_files(stack, path, files, web=0, **data):
    return stack.request(
        "POST",
        f"/api/v1/{path}",
        web,
        {"Authorization": f"Bearer {stack.admin}"},
        files=[("files", file) for file in files],
        data=data,
    )


@pytest.mark.parametrize("secret", SECRETS)
def test_the_stack_has_no_default_secret(secret):
    done = compose(**{name: value for name, value in filled_in().items() if name != secret})
    assert done.returncode
    assert re.search(f"{secret}|Set it in .env", done.stderr)


def test_only_the_web_is_reachable_and_nothing_runs_as_root():
    services = yaml.safe_load(compose(**filled_in()).stdout)["services"]
    assert [name for name, each in services.items() if "ports" in each] == ["web"]
    assert "127.0.0.1" in str(services["web"]["ports"])
    [built] = re.findall(r"^USER (\w+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    users = {built if "build" in each else each["user"] for each in services.values()}
    assert users == {"10001", "postgres", "redis"}


def test_the_image_is_given_what_the_wheel_needs_and_nothing_else():
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    needed = build["targets"]["wheel"]["only-include"]
    assert "*" in rules
    given = {rule[1:] for rule in rules if rule.startswith("!")}
    assert given == {*needed, "README.md", "pyproject.toml", "requirements.txt"}


def test_the_deployment_check_is_clean(stack):
    assert "no issues" in stack.run("check", "--deploy", "--fail-level=DEBUG").stdout


def test_processes_share_nothing_but_the_servers(stack):
    for web in (0, 1):
        assert "Sign out" in page(stack, "/alerts/", web).text
    upload = send_files(stack, "uploads/", ward_files(), web=1, cohort="second").json()["id"]
    outcome = stack.call(stack.admin, f"uploads/{upload}/confirm/", {})[1]["outcome"]
    assert outcome["readings"] == WARD_READINGS
    kept = {file.suffix for each in stack.ours for file in (each.folder / "data").iterdir()}
    assert kept == {".lock", ".pulse"}
    wait_for(lambda: not troubles(stack))


def test_probes_need_no_sign_in_host_name_or_tls(stack):
    bare = {"Host": None, "X-Forwarded-Proto": None}
    for path in ("/health/live/", "/health/ready/"):
        assert stack.request("GET", path, headers=bare).json() == {"status": "ok"}
    assert stack.request("GET", "/sign-in/", headers=bare).status_code == 400


def test_two_workers_work_side_by_side_and_analyses_and_alerts_wait_for_neither(stack):
    with stack.holding("rules_version"):
        jobs = [learn(stack), learn(stack)]
        assert {runner(stack, job)[0] for job in jobs} == set(stack.workers)
        assert [look(stack, job)["status"] for job in jobs] == ["running", "running"]
        comparison = stack.call(stack.admin, f"studies/{stack.study}/comparisons/", {})[1]["id"]
        wait_for(
            lambda: stack.containers["analyses"][0].said(f"Job {comparison} started, attempt 1")
        )
        stack.call(stack.admin, f"jobs/{comparison}/cancel/", {})
        assert_alerts_work(stack, "P01")
    assert [ending(stack, job)["status"] for job in jobs] == ["done", "done"]


def test_a_task_delivered_twice_stores_once(stack):
    def deliver():
        with Celery(broker=stack.environment["REDIS_URL"], set_as_current=False) as other:
            other.send_task("rules.tasks.learn_rules", [job], queue="learning", ignore_result=True)

    def declined():
        return sum(len(each.said(f"Job {job} needs no worker")) for each in stack.workers)

    before = learned(stack)
    with stack.holding("rules_version") as waiting:
        job = learn(stack)
        wait_for(waiting)
        deliver()
    assert ending(stack, job)["status"] == "done"
    deliver()
    wait_for(lambda: declined() >= 2)
    assert learned(stack) == one_more(before)


def test_a_job_whose_worker_is_killed_is_finished_by_the_other(stack):
    before = learned(stack)
    with stack.holding("rules_version") as waiting:
        job = learn(stack)
        wait_for(waiting)  # The rule set is written, and its rules are not.
        worker, _ = runner(stack, job)
        worker.stop()
    assert not worker.is_healthy()
    rule_set = ending(stack, job)["result"]["rule_set"]
    assert runner(stack, job, attempt=2)[0] is not worker
    assert stack.call(stack.admin, f"rule-sets/{rule_set}/")[1]["rules"]
    assert learned(stack) == one_more(before)


def test_a_job_that_keeps_killing_its_worker_is_given_up(stack):
    before = learned(stack)
    with stack.holding("rules_version") as waiting:
        job = learn(stack)
        for attempt in (1, 2, 3):
            _, process = runner(stack, job, attempt)
            wait_for(waiting)
            os.kill(process, signal.SIGKILL)
            # The dead worker's statement waits at our lock, and so holds the job's row.
            stack.sql(
                "SELECT pg_terminate_backend(pid, 60000) FROM pg_locks "
                "WHERE relation = 'rules_version'::regclass AND NOT granted"
            )
        assert ending(stack, job)["status"] == "failed"
    assert "given up after 3 tries. It may lack memory." in page(stack, f"/jobs/{job}/").text
    assert learned(stack) == before
    assert ending(stack, learn(stack))["status"] == "done"


def test_an_import_whose_server_is_killed_shows_nothing_and_then_all(stack):
    upload = send_files(stack, "uploads/", ward_files(), web=1, cohort="third").json()["id"]
    before = count(stack, "patients_reading")
    with stack.holding("patients_event") as waiting, ThreadPoolExecutor() as pool:
        confirming = pool.submit(send_files, stack, f"uploads/{upload}/confirm/", [], web=1)
        wait_for(waiting)
        stack.webs[1].stop()
        with pytest.raises(requests.ConnectionError):
            confirming.result()
        assert count(stack, "patients_reading") == before + WARD_READINGS
        assert stack.call(stack.admin, "cohorts/third/")[0] == 404
    outcome = wait_for(
        lambda: stack.call(stack.admin, f"uploads/{upload}/")[1]["outcome"], pause=0.2
    )
    assert outcome["readings"] == WARD_READINGS
    again = send_files(stack, "cohorts/third/imports/", ward_files()).json()
    assert (again["readings"], again["import_id"]) == (0, None)
    assert stack.call(stack.admin, "cohorts/third/imports/")[1]["count"] == 1


def test_without_redis_alerts_go_on_and_jobs_wait_and_say_so(stack):
    stack.redis.stop()
    assert not stack.redis.is_healthy()
    job = learn(stack)
    assert "The job queue cannot be reached" in page(stack, f"/jobs/{job}/").text
    assert_alerts_work(stack, "P02")
    assert stack.webs[0].is_healthy()
    [late] = stack.containers["analyses"]
    late.stop()
    mark = f'"process": {late.start().process.pid}, "message": "consumer: Cannot connect'
    wait_for(lambda: mark in late.log.read_text())

    a_minute_passes(stack)
    wait_for(lambda: "(Redis) cannot be reached" in " ".join(troubles(stack)))
    assert "(Redis) cannot be reached" in page(stack, "/alerts/").text
    stack.redis.start()
    assert ending(stack, job)["status"] == "done"
    wait_for(lambda: not troubles(stack))
    assert all(each.is_running for each in stack.ours)


def test_a_crash_of_postgresql_loses_nothing_and_pages_say_so(stack):
    before = learned(stack)
    post(stack, lines("P03", temperature=39))
    with stack.holding("rules_version") as waiting:
        job = learn(stack)
        wait_for(waiting)
        stack.postgres.stop(signal.SIGQUIT)  # With no checkpoint, so it has to recover.

    for path in ("/alerts/", "/alerts/pulse/", "/admin/"):
        answer = page(stack, path)
        assert (answer.status_code, answer.headers["Retry-After"]) == (503, "10")
        assert "The database does not answer" in answer.text
    unheard = lines("P04", temperature=39)
    status, answer = stack.call(stack.tokens["device"], "cohorts/ward/entries/", unheard)
    assert (status, answer["detail"][:28]) == (503, "The database does not answer")
    assert stack.request("GET", "/health/live/").status_code == 200
    assert not stack.webs[0].is_healthy()
    assert not stack.postgres.is_healthy()

    stack.postgres.start().wait()
    assert "P03" in page(stack, "/alerts/").text
    assert_alerts_work(stack, "P04")
    assert ending(stack, job)["status"] == "done"
    assert learned(stack) == one_more(before)
    a_minute_passes(stack)
    wait_for(lambda: not troubles(stack))
    assert all(each.is_running for each in stack.ours)


def test_logs_are_json_and_hold_no_patient_data(stack):
    code, note = "MARKED-4711", "MARKED coughing blood"
    post(stack, lines(code, temperature=39, note=note))
    for path in (f"/cohorts/ward/patients/?q={code}", f"/{code}/", f"/api/v1/cohorts/{code}/"):
        page(stack, path)
    assert stack.request("GET", "/", headers={"Host": code}).status_code == 400
    stack.request("MARKED", "/sign-in/", headers={"Referer": f"https://{code}/"})

    # The database now fails on the note and quotes it, in a request and in a job.
    stack.sql(
        "ALTER TABLE patients_reading ADD CONSTRAINT broken "
        "CHECK (CASE WHEN text LIKE 'MARKED%' THEN text::int > 0 END) NOT VALID"
    )
    try:
        sent = lines(code, note=note)
        assert stack.call(stack.tokens["device"], "cohorts/ward/entries/", sent)[0] == 500
        diary = f"patient,time,variable,value\n{code},2024-03-01,note,{note}\n"
        upload = send_files(stack, "uploads/", [(f"{code}.csv", diary)], cohort="ward").json()["id"]
        job = stack.call(stack.admin, f"uploads/{upload}/confirm/", {})[1]["job"]
        assert (job["status"], "MARKED" in job["message"]) == ("failed", False)
    finally:
        stack.sql("ALTER TABLE patients_reading DROP CONSTRAINT broken")

    for each in (stack.postgres, stack.redis, *stack.ours):
        assert "marked" not in each.log.read_text().lower()
    written = [line for each in stack.ours for line in each.log.read_text().split("\n")[:-1]]
    records = [json.loads(line) for line in written if not NOTICE.fullmatch(line)]
    failures = [each for each in records if '"22P02"' in json.dumps(each)]
    assert [("job" in each, each.get("status_code")) for each in failures] == [
        (False, 500),
        (True, None),
    ]
    assert failures[0]["route"].endswith("/entries/$")
