"""A cohort's alerts as a table."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pandas as pd

from alerts.models import Alert
from core.models import audit
from core.rights import Actor, Right, require
from patients.exporting import as_csv
from patients.models import Cohort

COLUMNS = [
    "alert", "patient", "mode", "consequence", "state", "outcome",
    "opened_at", "due_at", "responded_at", "closed_at", "claimed_by", "rules",
]  # fmt: skip


def export_alerts(*, by: Actor, cohort: Cohort) -> bytes:
    require(by, Right.IMPORT, cohort.pk)
    alerts = cohort.alerts.select_related("patient", "claimed_by").prefetch_related("findings")
    rows = [_row(alert, ZoneInfo(cohort.time_zone)) for alert in alerts.order_by("pk")]
    audit(by, "exported the alerts of", cohort, cohort.pk, alerts=len(rows))
    return as_csv(pd.DataFrame(rows, columns=COLUMNS, dtype=object))


def _row(alert: Alert, zone: ZoneInfo) -> list[object]:
    def local(time: datetime | None) -> str | None:
        return time.astimezone(zone).isoformat(timespec="seconds") if time else None

    rules = dict.fromkeys(finding.rule for finding in alert.findings.all() if finding.rule)
    return [
        alert.pk,
        alert.patient.code,
        "silent" if alert.silent else "live",
        alert.level.value,
        alert.state,
        alert.outcome,
        *map(local, (alert.opened_at, alert.due_at, alert.responded_at, alert.closed_at)),
        alert.claimed_by and alert.claimed_by.username,
        "\n".join(rules),
    ]
