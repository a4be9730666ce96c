"""Notifications: stored with the alert, then delivered at least once. They hold no health data.

A thread sends them straight from the database, so neither a learning job nor a lost broker can
hold one up.
"""

import base64
import hmac
import json
import logging
from contextlib import closing
from datetime import datetime, timedelta
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import urlsplit, urlunsplit

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from alerts.health import Loop, beat
from alerts.models import Alert, Notification, Target
from core.errors import Refusal
from rules.language.structure import Level

log = logging.getLogger(__name__)
TIMEOUT_SECONDS = 10
# If the sender dies, another takes the notification over after this.
LEASE = timedelta(seconds=30)
FIRST_RETRY, LONGEST_RETRY = timedelta(seconds=5), timedelta(minutes=5)
SECRET_PREFIX = "whsec_"
MOST_IN_A_ROUND = 20


def notify(alert: Alert, occasion: Notification.Occasion, now: datetime) -> None:
    """Call it in the transaction that changes the alert."""
    Notification.objects.bulk_create(
        Notification(target=target, alert=alert, occasion=occasion, at=now, send_at=now)
        for target in Target.objects.filter(cohort=alert.cohort_id)
        if occasion == Notification.Occasion.OVERDUE
        or (not target.only_overdue and Level(target.least).urgency <= alert.urgency)
    )


def deliver_due() -> None:
    """One round, most urgent first. A target that fails waits, so that the others go on."""
    due = Notification.objects.filter(send_at__lte=timezone.now())
    for target in Target.objects.filter(pk__in=due.values("target")):
        waiting = due.filter(target=target).order_by(
            "attempts", F("alert__urgency").desc(nulls_last=True), "at"
        )
        for notification in waiting[:MOST_IN_A_ROUND]:
            if not _deliver(target, notification):
                break
        beat(Loop.NOTIFICATIONS)
    beat(Loop.NOTIFICATIONS)


def signature(secret: str, message_id: str, timestamp: str, body: bytes) -> str:
    """As the Standard Webhooks specification has it."""
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    digest = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def _deliver(target: Target, notification: Notification) -> bool:
    """False if the target did not take it."""
    attempt = notification.attempts + 1
    row = Notification.objects.filter(pk=notification.pk, delivered_at=None)
    if not row.filter(attempts=attempt - 1).update(
        attempts=attempt, send_at=timezone.now() + LEASE
    ):
        return True
    try:
        (_mail if target.channel == Target.Channel.EMAIL else _post)(target, notification)
    except Exception as error:
        reason = str(error) if isinstance(error, Refusal) else repr(error)[:300]
        log.warning("Sending %s to %s failed: %s", notification, target, error)
        wait = min(FIRST_RETRY * 2 ** min(attempt - 1, 10), LONGEST_RETRY)
        row.update(send_at=timezone.now() + wait, error=reason)
        return False
    row.update(send_at=None, delivered_at=timezone.now(), error="")
    return True


def _link(notification: Notification) -> str:
    alert = notification.alert_id
    path = reverse("alert", args=[alert]) if alert else reverse("worklist")
    return f"{settings.SITE_URL}{path}"


def _mail(target: Target, notification: Notification) -> None:
    if not settings.EMAIL_URL:
        raise Refusal("No mail server is set. Set EWS_EMAIL_URL.")
    what = notification.get_occasion_display()
    EmailMessage(
        f"Early warning: {what.lower()}",
        f"{what}. Sign in to see it:\n\n{_link(notification)}\n",
        to=[target.address],
        headers={"Message-ID": f"<{notification.pk}@{urlsplit(settings.SITE_URL).hostname}>"},
        connection=get_connection(timeout=TIMEOUT_SECONDS),
    ).send()


def _post(target: Target, notification: Notification) -> None:
    """`http.client` follows no redirect, so only the address that the admin gave is called."""
    message_id, timestamp = str(notification.pk), str(int(timezone.now().timestamp()))
    body = json.dumps(
        {
            "id": message_id,
            "occasion": notification.occasion,
            "at": notification.at.isoformat(),
            "alert": notification.alert_id,
            "url": _link(notification),
        }
    ).encode()
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": signature(target.secret, message_id, timestamp, body),
    }
    url = urlsplit(target.address)
    connect = HTTPSConnection if url.scheme == "https" else HTTPConnection
    with closing(connect(url.netloc, timeout=TIMEOUT_SECONDS)) as connection:
        connection.request("POST", urlunsplit(("", "", url.path, url.query, "")), body, headers)
        with connection.getresponse() as answer:
            if not 200 <= answer.status < 300:
                raise Refusal(f"The webhook answered with status {answer.status}.")
