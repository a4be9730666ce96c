import pytest
from django.utils import timezone

from alerts.configuring import add_target
from alerts.models import Notification
from core.models import Authored
from core.rights import OPERATOR
from rules.models import Transition
from tests.alerts.receiver import receiving
from tests.alerts.ward import Clock, Ward


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(timezone, "now", lambda: clock.now)
    # A field keeps the function that it was given.
    for model in Authored.__subclasses__():
        monkeypatch.setitem(vars(model._meta.get_field("at")), "_get_default", timezone.now)
    assert Transition().at == clock.now
    return clock


@pytest.fixture
def unwatched(clock, study, member):
    return Ward(study, clock, member)


@pytest.fixture
def ward(unwatched):
    unwatched.rule_set = unwatched.release()
    return unwatched


@pytest.fixture
def notified(cohort, settings):
    """`notified()` lists the occasions of the notifications to a target that hears of all."""
    settings.EMAIL_URL = "memorymail://"
    target = add_target(by=OPERATOR, cohort=cohort, address="ward@example.org", least="monitor")
    sent = Notification.objects.filter(target=target).order_by("at")
    return lambda: list(sent.values_list("occasion", flat=True))


@pytest.fixture
def hook():
    with receiving() as hook:
        yield hook
