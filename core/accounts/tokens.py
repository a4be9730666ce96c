"""Issuing and revoking API tokens, and warning of those that run out."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core.accounts.managing import require_manager
from core.errors import Refusal
from core.models import Token, User, audit
from core.rights import Actor, Role

MOST_DAYS = 730
ADMINS_WARNED = timedelta(days=60)
EVERYONE_WARNED = timedelta(days=14)


@transaction.atomic
def issue_token(*, by: Actor, user: User, days: int | None = None) -> str:
    """The secret, which cannot be read again."""
    require_manager(by, user)
    if not user.is_active:
        raise Refusal(f"{user} is deactivated, so a token would not work. An admin can undo that.")
    if days is not None and not 1 <= days <= MOST_DAYS:
        raise Refusal(f"A token lasts from 1 to {MOST_DAYS} days.")
    secret = Token.issue(user, days)
    token = Token.objects.get(digest=Token.digest_of(secret))
    audit(by, "issued a token to", user, None, token=token.pk, until=token.expires_at.isoformat())
    return secret


@transaction.atomic
def revoke_token(*, by: Actor, token: Token) -> None:
    if by != token.user:
        require_manager(by, token.user)
    audit(by, "revoked a token of", token.user, None, token=token.pk)
    token.delete()


def running_out(user: User, within: timedelta) -> QuerySet[Token]:
    """Of the devices in the user's cohorts. Only revoking one shows that it has been replaced."""
    return (
        Token.objects.filter(
            user__role=Role.DEVICE,
            user__is_active=True,
            user__cohorts__members=user,
            expires_at__lte=timezone.now() + within,
        )
        .select_related("user")
        .distinct()
    )


def warning_of(token: Token) -> str:
    day = f"{token.expires_at.day} {token.expires_at:%b %Y}"
    if token.has_expired:
        return f"A token of {token.user} expired on {day}: entries sent with it raise no alert."
    return f"A token of {token.user} expires on {day}: entries sent with it will then be refused."
