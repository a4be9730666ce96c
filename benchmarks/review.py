"""How fast the review answers over HTTP: `python -m benchmarks.review [PATIENTS ...]`.

Every timed edit is a rule that the server has not seen, with history features, in a set of seven.
"""

import http.client
import json
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np
from playwright.sync_api import sync_playwright

from tests.browser.steps import sign_in
from tests.servers import Site, wait_for

EDITS = 200
SYMPTOMS = ["fatigue", "nausea", "pain", "cough", "diarrhoea", "appetite_loss", "wellbeing"]
PAGES = ["", "cases/", "verdicts/", "history/", "sign-off/", "report/"]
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


def fresh_rules(seed: int) -> Iterator[str]:
    draw = random.Random(seed)
    while True:
        first, second, third = draw.sample(SYMPTOMS, 3)
        statistic = draw.choice(["max", "min", "mean", "sd", "slope"])
        yield (
            f"if change({first}) >= {draw.uniform(1, 30):.2f} "
            f"and {second} >= {draw.randint(5, 60)} "
            f"and {statistic}({third}, {draw.randint(2, 30)}d) >= {draw.uniform(0, 40):.2f} "
            "then call"
        )


class Session:
    """One kept connection, as a browser or a script has."""

    def __init__(self, site: Site, cookies: dict[str, str], token: str) -> None:
        self.connection = http.client.HTTPConnection(site.url.removeprefix("http://"))
        self.script = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self.browser = {
            "Cookie": "; ".join(map("=".join, cookies.items())),
            "X-CSRFToken": cookies["csrftoken"],
            "Content-Type": "application/x-www-form-urlencoded",
        }

    def api(self, path: str, body: dict[str, Any] | None = None) -> Any:
        return json.loads(self._send(f"/api/v1/{path}", body and json.dumps(body), self.script))

    def page(self, path: str, fields: dict[str, Any] | None = None) -> bytes:
        return self._send(path, fields and urlencode(fields), self.browser)

    def _send(self, path: str, body: Any, headers: dict[str, str]) -> bytes:
        self.connection.request("POST" if body else "GET", path, body, headers)
        answer = self.connection.getresponse()
        content = answer.read()
        assert answer.status < 300, (path, answer.status, content[:300])
        return content


def timed(action: Callable[[], object], times: int) -> list[float]:
    milliseconds = []
    for _ in range(times):
        start = time.perf_counter()
        action()
        milliseconds.append(1000 * (time.perf_counter() - start))
    return milliseconds


def measure(site: Site, patients: int) -> Iterator[tuple[str, list[float]]]:
    site.run("simulate", site.folder / "files", "--patients", patients, "--seed", 11)
    site.run("import_cohort", "c", site.folder / "files", "--simulated")
    password, token = site.add_user("reviewer", "reviewer", "c")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = sign_in(browser, site.serve(), "reviewer", password)
        session = Session(site, {c["name"]: c["value"] for c in page.context.cookies()}, token)
        study, rules = f"studies/{session.api('studies/', {'cohort': 'c'})['id']}/", fresh_rules(0)
        six = "\n".join(next(rules) for _ in range(6))
        draft = session.api(f"{study}rule-sets/", {"rules": f"{next(rules)}\n{six}"})
        url = f"/rule-sets/{draft['id']}/"

        def score() -> None:
            session.api(f"{study}score/", {"rules": f"{six}\n{next(rules)}"})

        def preview() -> None:
            session.page(f"{url}edit/", {"do": "load", "key": 1, "version": 1, "load": next(rules)})

        def suggest() -> None:
            session.api(f"{study}suggestions/", {"rule": next(rules), "others": six})

        yield "Re-score by API", timed(score, EDITS)
        yield "Re-score and redraw the editor, by HTTP", timed(preview, EDITS)
        yield "First suggestions of a study", timed(suggest, 1)
        yield "Suggestions by API", timed(suggest, 30)

        page.goto(url)
        page.get_by_role("button", name="Edit", exact=True).first.click()
        page.wait_for_selector(".threshold")
        typed = [page.evaluate(TYPE_AND_WAIT, f"{1 + n / 7:.2f}") for n in range(EDITS // 2)]
        yield "Key press to new figures, in Chromium", typed
        browser.close()

    for path in ["/cohorts/c/", "/cohorts/c/patients/", "/patients/1/", f"/{study}"]:
        yield f"Page {path}", timed(lambda path=path: session.page(path), 10)
    for rest in PAGES:
        yield f"Page /rule-sets/…/{rest}", timed(lambda rest=rest: session.page(url + rest), 10)

    job, busy = f"jobs/{session.api(f'{study}learn/', {'miss_cost': 10})['id']}/", []
    wait_for(lambda: session.api(job)["status"] != "queued")
    while session.api(job)["status"] == "running":
        busy += timed(score, 1)
        time.sleep(0.05)
    yield "Re-score by API while learning runs", busy or [np.nan]


def main() -> None:
    for patients in map(int, sys.argv[1:] or ["214", "2140"]):
        print(f"\n| {patients:,} simulated patients | Median, ms | 95%, ms |\n|---|--:|--:|")
        with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site:
            for what, times in measure(site, patients):
                print(
                    f"| {what} | {np.median(times):.0f} | {np.quantile(times, 0.95):.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
