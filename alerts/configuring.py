"""What only an admin sets: a cohort's alert settings, and where its notifications go."""

import base64
import secrets
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.utils import timezone

from alerts.models import Notification, Policy, Target
from alerts.notifications import SECRET_PREFIX
from core.errors import Refusal
from core.models import audit, validate
from core.rights import Actor, Right, require
from patients.models import Cohort


@transaction.atomic
def change_policy(*, by: Actor, cohort: Cohort, **changes: str) -> Policy:
    require(by, Right.MANAGE, cohort.pk)
    cohort.lock()
    policy = Policy.of(cohort)
    for name, value in changes.items():
        setattr(policy, name, value)
    validate(policy)
    policy.save()
    audit(by, "changed the alert settings of", cohort, cohort.pk, **changes)
    return policy


@transaction.atomic
def add_target(*, by: Actor, cohort: Cohort, address: str, **options: Any) -> Target:
    """The address says whether it is a webhook or an email."""
    require(by, Right.MANAGE, cohort.pk)
    target = Target(cohort=cohort, address=address, channel=_channel_of(address), **options)
    if target.channel == Target.Channel.WEBHOOK:
        target.secret = SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    elif not settings.EMAIL_URL:
        raise Refusal("No mail server is set, so no email could be sent. Set EWS_EMAIL_URL.")
    cohort.lock()
    validate(target)
    target.save()
    audit(by, "added", target, cohort.pk, channel=target.channel)
    return target


@transaction.atomic
def remove_target(*, by: Actor, target: Target) -> None:
    require(by, Right.MANAGE, target.cohort_id)
    audit(by, "removed", target, target.cohort_id)
    target.delete()


@transaction.atomic
def send_trial(*, by: Actor, target: Target) -> Notification:
    require(by, Right.MANAGE, target.cohort_id)
    audit(by, "sent a trial to", target, target.cohort_id)
    now = timezone.now()
    return target.notifications.create(occasion=Notification.Occasion.TRIAL, at=now, send_at=now)


def _channel_of(address: str) -> Target.Channel:
    try:
        url = urlsplit(address)
        if url.scheme not in ("http", "https"):
            validate_email(address)
            return Target.Channel.EMAIL
        is_plain = address.isascii() and address.isprintable() and " " not in address
        if is_plain and url.hostname and url.port != 0 and "@" not in url.netloc:
            return Target.Channel.WEBHOOK
    except (ValidationError, ValueError):
        pass
    raise Refusal("Give one email address, or an http or https URL with no password or space.")
