"""Making a stored sample of this version, and opening one. Both run through `ews shell`.

When a release changes a format, add a sample beside the others, which are never made again:

    EWS_DATA_DIR=$(mktemp -d) sh -c 'ews migrate && ews shell -c \
        "from tests.stored.keeping import make; make(\"NAME\")"'
"""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from alerts.intake import post_entries
from alerts.models import Alert
from alerts.records import correct_reading
from alerts.working import add_note
from core.models import User
from core.rights import OPERATOR
from evaluation.frozen import open_study
from patients.importing import import_files
from patients.models import Cohort, Reading
from rules.comparing.tasks import explain_risk
from rules.editing import read_rules, write_rule_set
from rules.insight.scoring import figures_of
from rules.models import RuleSet, Version
from rules.tasks import learn_rules
from rules.verdicts import give_verdict
from tests.records import NOTE
from tests.routes import TABLE
from tests.world import World

HERE = Path(__file__).parent
PASSWORD = "for the stored sample"
RULES = """\
safety_net if temperature >= 38 then call within 1h "Ask about shivering."
if change(wellbeing) <= -20 and max(temperature, 3d) >= 37.5 then test crp >= 50 then visit
if at least 2 of (pain >= 60, note contains "fever", sex = "f") then monitor
if news2(temperature: temperature, pulse: pulse, 3d) >= 1 then self_care
"""


def make(name):
    """All of it is simulated."""
    world, folder = World(), HERE / name
    ids, nurse, reviewer = world.ids, world.members["nurse"], world.members["reviewer"]
    learn_rules(ids["job"])
    explain_risk(ids["explanation"])
    draft = RuleSet.objects.get(pk=ids["draft"])
    rich = write_rule_set(by=reviewer, study=draft.study, rules=RULES)
    give_verdict(by=reviewer, rule_set=draft, key=1, version=1, choice="keep", comment=NOTE)
    add_note(by=nurse, alert=Alert.objects.get(pk=ids["alert"]), note=NOTE)
    correct_reading(by=nurse, reading=Reading.objects.first(), reason=NOTE)
    weather = [("context.csv", b"date,pollen\n2024-03-01,3\n2024-03-02,5\n")]
    import_files(by=OPERATOR, name="ward", files=weather)
    nurse.set_password(PASSWORD)
    nurse.save()

    pages = {
        address.format(**ids): world.members[min(who & {*world.members})].username
        for methods, address, who, *_ in TABLE
        if "GET" in methods and "{" in address and who & {*world.members}
        if not address.startswith("/admin/") and "upload" not in address  # Uploads expire.
    }
    folder.mkdir()
    (folder / "rules.json").write_text(rich.latest().document().as_json(), "utf-8")
    (folder / "rules.txt").write_text(rich.latest().document().as_text(), "utf-8")
    expected = {"rule_set": rich.pk, "figures": _figures(), "pages": pages}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    call_command("backup", str(folder / "backup"))
    with closing(sqlite3.connect(settings.DATABASES["default"]["NAME"])) as database:
        database.execute("VACUUM INTO ?", [str(copy := settings.DATA_DIR / "copy")])
    (folder / "ews.sqlite3.gz").write_bytes(gzip.compress(copy.read_bytes(), mtime=0))


def check(name):
    folder = HERE / name
    expected = json.loads((folder / "expected.json").read_text())
    assert _figures() == expected["figures"]
    rich = RuleSet.objects.get(pk=expected["rule_set"])
    for file in ("rules.json", "rules.txt"):
        assert read_rules((folder / file).read_text("utf-8"), rich.study) == rich.latest().active
    assert User.objects.get(username="ward-nurse").check_password(PASSWORD)
    for address, username in expected["pages"].items():
        client = Client(SERVER_NAME="localhost")
        client.force_login(User.objects.get(username=username))
        assert client.get(address, follow=True).status_code == 200, address
    line = {"patient": "P05", "time": timezone.now().isoformat(), "variable": "temperature"}
    receipt = post_entries(
        by=OPERATOR, cohort=Cohort.objects.get(name="ward"), lines=[line | {"value": 39}]
    )
    assert receipt.consequence == "call"


def _figures():
    found = {}
    for version in Version.objects.all():
        opened = open_study(version.rule_set.study)
        sides = (figures_of(side, version.active) for side in (opened.development, opened.held_out))
        found[str(version.pk)] = " ".join(f"{f.tp}/{f.fp}/{f.fn}/{f.tn}" for f in sides)
    return found
