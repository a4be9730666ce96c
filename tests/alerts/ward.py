"""The test cohort with rules released, and a clock that tests move."""

from datetime import UTC, datetime, timedelta

from alerts.intake import post_entries
from alerts.models import Alert
from core.models import User
from rules.editing import write_rule_set
from rules.held_out import check_held_out
from rules.models import State
from rules.signoff import move

NOON = datetime(2025, 3, 10, 12, tzinfo=UTC)
RULES = """\
if temperature >= 38 then call within 8h "Drink, and stay by the phone."
if temperature >= 40 then emergency "Call the emergency number."
if pain >= 40 then monitor
if pain >= 80 then visit
if wellbeing <= 30 then test crp >= 50 then visit within 6h "Take a CRP test."
"""


def release(study, rules, mode=State.LIVE):
    """Through the real sign-off."""
    author, approver = (
        User.objects.get_or_create(username=name, role="reviewer")[0]
        for name in ("reviewer", "approver")
    )
    study.cohort.members.add(author, approver)
    rule_set = write_rule_set(by=author, study=study, rules=rules)
    check_held_out(by=author, rule_set=rule_set)
    move(by=author, rule_set=rule_set, to=State.SUBMITTED, reason="For a test.")
    move(by=approver, rule_set=rule_set, to=State.APPROVED)
    move(by=approver, rule_set=rule_set, to=mode)
    return rule_set


class Clock:
    def __init__(self):
        self.now = NOON

    def wait(self, **duration):
        self.now += timedelta(**duration)


class Ward:
    def __init__(self, study, clock, member):
        self.study, self.cohort, self.clock = study, study.cohort, clock
        self.device, self.nurse = member("device"), member("nurse")

    def release(self, rules=RULES, mode=State.LIVE):
        return release(self.study, rules, mode)

    def lines(self, patient="P30", days_ago=0, hours_ago=0, **values):
        time = (self.clock.now - timedelta(days=days_ago, hours=hours_ago)).isoformat()
        return [
            {"patient": patient, "time": time, "variable": name, "value": value}
            for name, value in values.items()
        ]

    def post(self, lines):
        return post_entries(by=self.device, cohort=self.cohort, lines=lines)

    def report(self, *arguments, **values):
        """A minute passes first, so that no report repeats the one before."""
        self.clock.wait(minutes=1)
        return self.post(self.lines(*arguments, **values))

    @property
    def alert(self):
        """The one open alert."""
        return Alert.objects.get(state="open", silent=False)

    @property
    def open(self):
        alerts = Alert.objects.filter(state="open", silent=False)
        return [(alert.patient.code, alert.level) for alert in alerts]
