"""Recording who saw patients, and keeping the audit trail as it was written."""

from datetime import timedelta
from typing import Any

from django.db import connections
from django.db.models import Model
from django.utils import timezone

from core.models import AuditRecord, audit, name_in_trail
from core.rights import Actor

VIEWED, LISTED, ERASED = "viewed", "viewed patients listed in", "erased"
# A poll or a key press within this time belongs to the look that is recorded already.
SAME_LOOK = timedelta(minutes=10)
GUARDS = {
    "sqlite": [
        f"CREATE TRIGGER IF NOT EXISTS audit_no_{verb} BEFORE {verb} ON core_auditrecord "
        "BEGIN SELECT RAISE(ABORT, 'The audit trail cannot be changed.'); END"
        for verb in ("update", "delete")
    ],
    "postgresql": [
        "CREATE OR REPLACE FUNCTION audit_no_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        "RAISE integrity_constraint_violation USING MESSAGE = 'The audit trail cannot be changed.';"
        " END $$",
        "CREATE OR REPLACE TRIGGER audit_no_change BEFORE UPDATE OR DELETE ON core_auditrecord "
        "FOR EACH ROW EXECUTE FUNCTION audit_no_change()",
    ],
}


def audit_view(by: Actor, patient: Any) -> None:
    """For whatever is about one patient."""
    _record(by, VIEWED, patient, patient.cohort_id)


def audit_list(by: Actor, what: str, *sources: Model) -> None:
    """For whatever names several patients. Each source is a cohort or a study."""
    for source in dict.fromkeys(sources):
        _record(by, LISTED, source, getattr(source, "cohort_id", source.pk), what=what)


def guard_trail(using: str, **kwargs: Any) -> None:
    """After each migration, since SQLite drops a table's triggers when it alters the table."""
    connection = connections[using]
    with connection.cursor() as cursor:
        if AuditRecord._meta.db_table in connection.introspection.table_names(cursor):
            for statement in GUARDS[connection.vendor]:
                cursor.execute(statement)


def _record(by: Actor, action: str, target: Model, cohort_id: int, **details: str) -> None:
    lately = AuditRecord.objects.filter(
        target=name_in_trail(target), at__gt=timezone.now() - SAME_LOOK, by=by, action=action
    )
    if details not in lately.order_by().values_list("details", flat=True):
        audit(by, action, target, cohort_id, **details)
