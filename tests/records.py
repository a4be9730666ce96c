"""Records of every kind, and what a database holds. Tests run these through `ews shell`."""

import hashlib
import json

from django.apps import apps
from model_bakery import baker

from alerts.configuring import add_target
from alerts.intake import post_entries
from alerts.models import Alert
from alerts.records import correct_reading
from alerts.working import add_note
from core.models import AuditRecord, User
from core.rights import OPERATOR
from evaluation.actions import create_study
from patients.files.options import Options
from patients.files.settings import Settings
from patients.importing import import_files
from patients.members import enrol_user
from patients.models import Cohort, Import, Reading
from patients.uploads import start_upload
from tests.alerts.sites import lines
from tests.alerts.ward import RULES, release
from tests.cohorts import ward_files

NOTE = 'Tab\there, "quotes", \\N, \\ and a line\nin Zürich 🙂'
ERASED_ID = 5000


def make_every_kind():
    import_files(by=OPERATOR, name="ward", files=ward_files())
    cohort = Cohort.objects.get()
    study = create_study(by=OPERATOR, cohort=cohort)
    rule_set = release(study, RULES)
    admin = User.objects.create(username="admin", role="admin")
    reviewer = User.objects.get(username="reviewer")
    cohort.members.add(admin)
    add_target(by=admin, cohort=cohort, address="ward@example.org")
    sent = lines("P00", temperature=38.1 + 0.2, wellbeing=5, pain="much", note=NOTE)
    post_entries(by=OPERATOR, cohort=cohort, lines=sent)
    add_note(by=reviewer, alert=Alert.objects.get(), note=NOTE)
    correct_reading(by=OPERATOR, reading=Reading.objects.first(), reason=NOTE)
    start_upload(by=admin, name="ward", files=ward_files(), settings=Settings(), options=Options())
    cohort.patients.create(pk=ERASED_ID, code="erased", source=Import.objects.get()).delete()
    tokens = {
        role: enrol_user(by=OPERATOR, name=role, role=role, cohorts=[cohort], token=True).token
        for role in ("device", "scientist")
    }
    # The other tables get a made-up row, and so do those of models that are added later.
    known = {"cohort": cohort, "version": rule_set.latest()}
    for model in apps.get_models(include_auto_created=True):
        if not model._base_manager.exists():
            given = {f.name: known[f.name] for f in model._meta.fields if f.name in known}
            baker.make(model, **given)
    print(json.dumps(tokens | {"rule_set": rule_set.pk}))


def describe():
    """By model, the number of rows and a digest of their values, as the ORM reads them."""
    found = {}
    for model in apps.get_models(include_auto_created=True):
        rows = model._base_manager.order_by("pk")
        if model is AuditRecord:
            rows = rows.exclude(action__in=["backed up", "restored"])
        texts = sorted(json.dumps(row, sort_keys=True, default=_text) for row in rows.values())
        found[model._meta.label] = len(texts), hashlib.sha256("".join(texts).encode()).hexdigest()
    print(json.dumps(found))


def _text(value):
    return bytes(value).hex() if isinstance(value, bytes | memoryview) else str(value)
