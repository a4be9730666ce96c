"""The second factor: codes from an authenticator app, and recovery codes that each work once."""

from django.db import transaction
from django.utils import timezone
from django_otp.plugins.otp_static.models import StaticDevice, StaticToken
from django_otp.plugins.otp_totp.models import TOTPDevice

from core.accounts.managing import require_manager
from core.errors import Refusal
from core.models import User, audit
from core.rights import Actor

RECOVERY_CODES = 10


@transaction.atomic
def accepts(user: User, code: str) -> bool:
    """Uses the code up. The row locks keep two requests from both using it."""
    app = TOTPDevice.objects.select_for_update().filter(user=user).first()
    if app and app.verify_token(_plain(code)):
        return True
    paper = StaticDevice.objects.select_for_update().filter(user=user).first()
    if paper and paper.verify_token(_plain(code)):
        audit(user, "used a recovery code of", user, None)
        return True
    return False


def recovery_codes_left(user: User) -> int:
    return int(StaticToken.objects.filter(device__user=user).count())


@transaction.atomic
def turn_on(*, by: User, key: str, code: str) -> list[str]:
    """Replaces any earlier app, ends the user's sessions, and returns new recovery codes."""
    _forget(by)
    if not TOTPDevice.objects.create(user=by, key=key).verify_token(_plain(code)):
        raise Refusal("That is not the app's current code. Check the phone's clock, and try again.")
    paper = StaticDevice.objects.create(user=by)
    codes = [StaticToken.random_token() for _ in range(RECOVERY_CODES)]
    StaticToken.objects.bulk_create(StaticToken(device=paper, token=each) for each in codes)
    by.two_factor_since = timezone.now()
    by.save(update_fields=["two_factor_since"])
    audit(by, "set up two-factor sign-in for", by, None)
    return codes


@transaction.atomic
def turn_off(*, by: Actor, user: User) -> None:
    """Also ends the user's sessions, since a lost phone may hold one."""
    if by != user:
        require_manager(by, user)
    if user.two_factor_since:
        _forget(user)
        user.two_factor_since = None
        user.save(update_fields=["two_factor_since"])
        audit(by, "removed two-factor sign-in of", user, None)


def _forget(user: User) -> None:
    for model in (TOTPDevice, StaticDevice):
        model.objects.filter(user=user).delete()


def _plain(code: str) -> str:
    return "".join(code.split()).lower()
