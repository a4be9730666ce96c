"""A real installation with released rules."""

import json
from datetime import UTC, datetime

from tests.cohorts import ward_files, write_files

SET_UP = """
import json
from core.rights import OPERATOR
from evaluation.actions import create_study
from patients.members import enrol_user
from patients.models import Cohort
from tests.alerts.ward import RULES, release

cohort = Cohort.objects.get()
release(create_study(by=OPERATOR, cohort=cohort), RULES)
roles = {"other": "nurse", **{role: role for role in ("nurse", "device", "admin", "reviewer")}}
access = {"cohorts": [cohort], "token": True, "renew": True}
print(json.dumps({
    name: vars(enrol_user(by=OPERATOR, name=name, role=role, **access))
    for name, role in roles.items()
}))
"""


def open_ward(site):
    """Serves the test cohort. `site.tokens` and `site.passwords` are by user."""
    site.run("import_cohort", "ward", write_files(site.folder / "files", ward_files()))
    users = json.loads(site.run("shell", "--no-imports", "--command", SET_UP).stdout)
    site.tokens = {name: access["token"] for name, access in users.items()}
    site.passwords = {name: access["password"] for name, access in users.items()}
    return site.serve()


def lines(patient, **values):
    time = datetime.now(UTC).isoformat()
    return [
        {"patient": patient, "time": time, "variable": n, "value": v} for n, v in values.items()
    ]


def post(site, sent):
    status, answer = site.call(site.tokens["device"], "cohorts/ward/entries/", sent)
    assert status == 200, answer
    return answer


def alerts(site):
    return site.call(site.tokens["nurse"], "alerts/?cohort=ward")[1]["results"]
