"""Alerts and what hangs on them. All health data here goes when its patient is erased."""

import uuid
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import models
from django.urls import reverse
from django.utils import timezone

from core.errors import Refusal
from core.models import Authored, InCohort, User
from core.rights import Right
from patients.clock import Duration
from patients.models import Cohort, Import, Patient, Variable
from rules.language.parser import parse_rule
from rules.language.structure import Level, Measurement
from rules.models import Version

LEVEL_CHOICES = [(level.value, level.replace("_", "-").capitalize()) for level in Level]
LONGEST_NOTE = 5000


def span(duration: Duration | str) -> timedelta:
    parsed = Duration.parse(duration) if isinstance(duration, str) else duration
    return timedelta(minutes=parsed.minutes)


def validate_duration(text: str) -> None:
    try:
        if span(text) > timedelta(days=365):
            raise ValidationError("This can be at most 365d.")
    except Refusal as refusal:
        raise ValidationError(str(refusal)) from None


def validate_late_limit(text: str) -> None:
    validate_duration(text)
    if span(text) < timedelta(hours=12):
        raise ValidationError("Less than 12h would drop entries that still matter.")


class Policy(models.Model):
    """A cohort's alert settings. A cohort with no row has the defaults."""

    cohort = models.OneToOneField(Cohort, models.CASCADE, primary_key=True, related_name="+")
    quiet_time = models.CharField(
        max_length=20,
        default="24h",
        validators=[validate_duration],
        help_text="For this long after an alert is closed, only something more urgent or an "
        "emergency opens a new one.",
    )
    late_limit = models.CharField(
        max_length=20,
        default="3d",
        validators=[validate_late_limit],
        help_text="Older entries are history: they are stored, and page nobody.",
    )
    silence_limit = models.CharField(
        max_length=20,
        default="3d",
        validators=[validate_duration],
        help_text="A patient with no entry for this long is listed as not reporting.",
    )

    def __str__(self) -> str:
        return f"Alert settings of cohort {self.pk}"

    @classmethod
    def of(cls, cohort: Cohort) -> "Policy":
        if stored := cls.objects.filter(cohort=cohort).first():
            return stored
        return cls(cohort=cohort, silence_limit="14d" if cohort.step == "7d" else "3d")


class Outcome(models.TextChoices):
    ADVICE = "advice", "Advice given"
    SEEN = "seen"
    ADMITTED = "admitted"
    NOT_NEEDED = "not_needed", "Not needed"
    UNREACHABLE = "unreachable"
    TEST_NORMAL = "test_normal", "Test normal"
    LAPSED = "lapsed"


# The others are the system's: a normal measurement, and the end of a silent episode.
NURSE_OUTCOMES = Outcome.choices[:5]


class Alert(InCohort):
    """One patient episode. Whoever changes it holds the patient's lock."""

    class State(models.TextChoices):
        OPEN = "open"
        CLOSED = "closed"

    cohort = models.ForeignKey(Cohort, models.CASCADE, related_name="alerts", db_index=False)
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="alerts")
    silent = models.BooleanField(help_text="What a silent release would have raised.")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    urgency = models.SmallIntegerField(help_text="From 0 for monitor to 5 for emergency.")
    revision = models.PositiveIntegerField(default=0, help_text="Grows with each new finding.")
    opened_at = models.DateTimeField()
    due_at = models.DateTimeField()
    escalate_at = models.DateTimeField(null=True, db_index=True)
    escalated_urgency = models.SmallIntegerField(default=-1, help_text="When it last escalated.")
    snoozed_until = models.DateTimeField(null=True)
    claimed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    responded_at = models.DateTimeField(null=True, help_text="First claimed or closed by a user.")
    closed_at = models.DateTimeField(null=True)
    outcome = models.CharField(max_length=20, choices=Outcome, blank=True)

    class Meta:
        ordering = ["-state", "-urgency", "due_at", "pk"]
        indexes = [models.Index(fields=["cohort", "silent", "state"], name="worklist")]
        constraints = [
            models.UniqueConstraint(
                fields=["patient", "silent"],
                condition=models.Q(state="open"),
                name="one_open_episode",
            ),
            models.CheckConstraint(
                condition=models.Q(state="open", outcome="", closed_at=None)
                | models.Q(state="closed", closed_at__isnull=False) & ~models.Q(outcome=""),
                name="closed_with_an_outcome",
            ),
        ]

    def __str__(self) -> str:
        return f"Alert {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("alert", args=[self.pk])

    @property
    def level(self) -> Level:
        return list(Level)[self.urgency]

    @property
    def is_open(self) -> bool:
        return self.state == self.State.OPEN

    @property
    def is_overdue(self) -> bool:
        return self.is_open and not self.silent and self.due_at <= timezone.now()

    @property
    def is_snoozed(self) -> bool:
        return bool(self.snoozed_until and self.snoozed_until > timezone.now())

    @property
    def ranked(self) -> list["Finding"]:
        """Its findings: those still to act on first, then by urgency, then the newest."""
        return sorted(self.findings.all(), key=lambda f: (f.is_due, f.rank, f.pk), reverse=True)


class Finding(models.Model):
    """One reason for an alert, in the words and with the values of that moment."""

    class Kind(models.TextChoices):
        RULE = "rule"
        TEST = "test"
        CHECK = "check"

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="findings")
    kind = models.CharField(
        max_length=10,
        choices=Kind,
        help_text="A rule fired, a test was abnormal or missed, or something needs checking.",
    )
    consequence = models.CharField(max_length=10, choices=LEVEL_CHOICES)
    at = models.DateTimeField()
    due_at = models.DateTimeField()
    source = models.ForeignKey(Import, models.SET_NULL, null=True, related_name="+")
    version = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    key = models.PositiveIntegerField(null=True, help_text="The rule's number in its set.")
    rule = models.TextField(blank=True)
    step = models.IntegerField(null=True, help_text="Of the row on which the rule fired.")
    reported_at = models.DateTimeField(null=True, help_text="When the patient reported it.")
    reason = models.TextField()
    values = models.JSONField(default=list)
    instruction = models.TextField(blank=True)
    quiet = models.BooleanField(default=False, help_text="It came in the quiet time after closing.")
    answered = models.BooleanField(default=False, help_text="Its test no longer waits.")
    retracted = models.BooleanField(default=False, help_text="A reading was corrected since.")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Finding {self.pk}"

    @property
    def level(self) -> Level:
        return Level(self.consequence)

    @property
    def rank(self) -> tuple[int, bool]:
        """A rule that fired outranks a mere doubt of the same urgency."""
        return self.level.urgency, self.kind != self.Kind.CHECK

    @property
    def is_due(self) -> bool:
        return not (self.quiet or self.answered)

    @property
    def measurement(self) -> Measurement | None:
        return parse_rule(self.rule).consequence.measurement if self.rule else None


class AskedTest(models.Model):
    """The measurement that a `test` consequence waits for."""

    class State(models.TextChoices):
        WAITING = "waiting"
        NORMAL = "normal"
        ABNORMAL = "abnormal"
        MISSED = "missed"
        DROPPED = "dropped", "Not waited for"

    finding = models.OneToOneField(Finding, models.CASCADE, primary_key=True, related_name="test")
    state = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)

    def __str__(self) -> str:
        return f"Test {self.pk}"


class Activity(Authored):
    """What happened to an alert. No user means the system."""

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="activities")
    what = models.TextField()
    note = models.TextField(blank=True)

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "notes and steps on alerts"

    def __str__(self) -> str:
        return f"Activity {self.pk}"


class UnreadLine(InCohort):
    """A live line that could not become a reading, kept as it was sent."""

    cohort = models.ForeignKey(Cohort, models.CASCADE, related_name="+")
    patient = models.ForeignKey(Patient, models.CASCADE, null=True, related_name="+")
    source = models.ForeignKey(Import, models.CASCADE, related_name="+")
    sent = models.TextField()
    problem = models.TextField()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Unread line {self.pk}"


class Correction(Authored):
    """A reading as it was, before someone withdrew it or gave it another value."""

    patient = models.ForeignKey(Patient, models.CASCADE, related_name="corrections")
    variable = models.ForeignKey(Variable, models.RESTRICT, related_name="+")
    source = models.ForeignKey(Import, models.SET_NULL, null=True, related_name="+")
    time = models.DateTimeField()
    repeat = models.PositiveIntegerField()
    old = models.JSONField()
    new = models.JSONField(null=True, help_text="Empty for a withdrawal.")
    reason = models.TextField()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Correction {self.pk}"


class Target(InCohort):
    """Where a cohort's notifications go."""

    class Channel(models.TextChoices):
        EMAIL = "email"
        WEBHOOK = "webhook"

    right_to_read = Right.MANAGE

    cohort = models.ForeignKey(Cohort, models.CASCADE, related_name="targets")
    channel = models.CharField(max_length=10, choices=Channel)
    address = models.CharField(max_length=500, help_text="An email address, or a webhook's URL.")
    least = models.CharField(
        "least urgent consequence",
        max_length=10,
        choices=LEVEL_CHOICES,
        default=Level.TEST.value,
        help_text="Less urgent alerts notify only when they are overdue.",
    )
    only_overdue = models.BooleanField(
        "only when an alert is overdue", default=False, help_text="For whoever backs up the nurses."
    )
    secret = models.CharField(max_length=100, blank=True, editable=False)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["cohort", "address"],
                name="one_target_address",
                violation_error_message="This address is notified already.",
            )
        ]

    def __str__(self) -> str:
        return f"Target {self.pk}"


class Notification(models.Model):
    """Stored with its alert, and sent afterwards until the target has taken it."""

    class Occasion(models.TextChoices):
        OPENED = "opened", "A new alert is waiting"
        RAISED = "raised", "An alert has become more urgent"
        OVERDUE = "overdue", "An alert is overdue"
        TRIAL = "trial", "This is a trial notification"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    target = models.ForeignKey(Target, models.CASCADE, related_name="notifications")
    alert = models.ForeignKey(Alert, models.CASCADE, null=True, related_name="notifications")
    occasion = models.CharField(max_length=10, choices=Occasion)
    at = models.DateTimeField()
    send_at = models.DateTimeField(null=True, db_index=True, help_text="Empty once delivered.")
    attempts = models.PositiveIntegerField(default=0)
    delivered_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["-at"]

    def __str__(self) -> str:
        return f"Notification {self.pk}"


class Pulse(models.Model):
    """The last sign of life of a background loop."""

    name = models.CharField(max_length=20, primary_key=True)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
