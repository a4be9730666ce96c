"""The product as separate processes: on PostgreSQL and Redis, and installed from a wheel."""

import os
import re
import subprocess
import sys
import tomllib
import urllib.request
import zipfile
from pathlib import Path

from packaging.requirements import Requirement

from tests.cohorts import ward_files, write_files
from tests.servers import wait_for

ROOT = Path(__file__).parents[1]


def learn_by_api(site, token):
    study = site.call(token, "studies/", {"cohort": "ward"})[1]["id"]
    return site.call(token, f"studies/{study}/learn/", {"learner": "ripper"})[1]["id"]


def result_of(site, token, job):
    wait_for(lambda: site.call(token, f"jobs/{job}/")[1]["status"] not in ("queued", "running"))
    rule_set = site.call(token, f"jobs/{job}/")[1]["result"]["rule_set"]
    return site.call(token, f"rule-sets/{rule_set}/")[1]


def test_the_job_runs_on_postgresql_and_redis_as_on_sqlite(hospital, site, tmp_path):
    site.environment["EWS_DATA_DIR"] = str(tmp_path / "alone")
    results = []
    for each in (hospital, site):
        assert (
            each.json("import_cohort", "ward", write_files(tmp_path / "ward", ward_files()))[
                "readings"
            ]
            == 3610
        )
        _, token = each.add_user("kim", "scientist", "ward")
        job = learn_by_api(each.serve(), token)
        if each is hospital:
            assert each.call(token, f"jobs/{job}/")[1]["status"] == "queued"
            each.start("worker")
        results.append(result_of(each, token, job))
    assert results[0]["rules"] == results[1]["rules"] != []
    assert results[0]["development"] == results[1]["development"]
    assert not (tmp_path / "data" / "ews.sqlite3").exists()


def test_a_refusal_exits_non_zero_with_its_cause_alone(site):
    done = site.run("learn", "nothing", "--json", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.count("\n") == 1
    assert "no cohort “nothing”" in done.stderr


def test_the_wheel_serves_its_own_pages_outside_the_checkout(site, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(installed := tmp_path / "installed")
    start = f"import sys; sys.path.remove({str(ROOT)!r}); from ews_project.cli import main; main()"
    site.command = [sys.executable, "-P", "-c", start]
    site.environment["PYTHONPATH"] = os.fspath(installed)

    site.run("simulate", tmp_path / "files", "--patients", 12)
    assert site.json("import_cohort", "small", tmp_path / "files", "--simulated")["patients"] == 12
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with fetch(site.serve().url) as page:
        assets = re.findall(r'"(/static/[^"]+)"', page.read().decode())
    assert len(assets) >= 4
    for asset in assets:
        with fetch(site.url + asset) as answer:
            assert answer.read()


def test_requirements_pin_every_dependency_within_its_declared_range():
    pins = re.findall(r"^([\w-]+)==(\S+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    for line in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        wanted = Requirement(line)
        versions = [version for name, version in pins if name == wanted.name]
        assert versions, line
        assert all(version in wanted.specifier for version in versions), line


def test_the_manuals_api_example_runs(site, tmp_path):
    site.run("import_cohort", "ward", write_files(tmp_path / "ward", ward_files()))
    _, token = site.add_user("kim", "scientist", "ward")
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)[1]
    settings = os.environ | {"EWS_URL": site.serve().url, "EWS_TOKEN": token, "NO_PROXY": "*"}
    output = subprocess.check_output([sys.executable, "-c", example], env=settings, text=True)
    assert output.startswith("Precision of fever alone: 1.0\nThe held-out patients had")
