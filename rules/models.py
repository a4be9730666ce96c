"""Rule sets. All that happens to one is a new row with its user and time; only `state` changes."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db import models
from django.urls import reverse

from core.models import Authored, InCohort
from core.rights import Right
from evaluation.figures import Figures
from evaluation.frozen import open_study
from evaluation.models import Study
from patients.models import Cohort
from rules.language.documents import Document
from rules.language.parser import parse_rule
from rules.language.printer import rule_text
from rules.language.structure import Rule, looks_ahead


class Status(models.TextChoices):
    PROPOSED = "proposed", "To review"
    ACCEPTED = "accepted"
    REMOVED = "removed"


class State(models.TextChoices):
    DRAFT = "draft"
    SUBMITTED = "submitted"
    APPROVED = "approved"
    SILENT = "silent", "Released, silent"
    LIVE = "live", "Released, live"
    RETIRED = "retired"


RELEASED = (State.SILENT, State.LIVE)


@dataclass(frozen=True)
class Entry:
    """A rule in a set. `key` is its number there, which no edit changes."""

    key: int
    rule: Rule
    status: Status

    @property
    def text(self) -> str:
        return rule_text(self.rule)

    @property
    def is_active(self) -> bool:
        return self.status is not Status.REMOVED


class RuleSet(InCohort, Authored):
    class Origin(models.TextChoices):
        LEARNED = "learned"
        BASELINE = "baseline"
        STANDARD = "standard"
        WRITTEN = "written"
        COPIED = "copied"

    right_to_read = Right.STUDY

    cohort = models.ForeignKey(Cohort, models.PROTECT, related_name="rule_sets")
    study = models.ForeignKey(Study, models.PROTECT, related_name="rule_sets")
    parent = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, help_text="The set whose rules it took over."
    )
    name = models.CharField(max_length=120)
    origin = models.CharField(max_length=20, choices=Origin)
    provenance = models.JSONField(
        default=dict, blank=True, help_text="How it was learned or mapped."
    )
    state = models.CharField(max_length=20, choices=State, default=State.DRAFT)

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["cohort", "state"],
                condition=models.Q(state__in=RELEASED),
                name="one_release_of_each_mode",
            )
        ]

    def __str__(self) -> str:
        return f"{self.name} #{self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("review", args=[self.pk])

    def latest(self) -> "Version":
        return self.versions.latest("number")

    def lock(self) -> None:
        """Wait for other writers, and take on the state that they left."""
        self.state = RuleSet.objects.select_for_update(no_key=True).get(pk=self.pk).state

    def was_approved(self, before: datetime) -> bool:
        approvals = Transition.objects.filter(version__rule_set=self, state=State.APPROVED)
        return approvals.filter(at__lt=before).exists()

    def as_learned(self) -> "Version | None":
        if self.origin == self.Origin.LEARNED:
            return self.versions.get(number=1)
        return self.parent.as_learned() if self.parent and self.parent.study == self.study else None

    def baseline(self) -> "Version | None":
        """The study's latest expert baseline, unless this is one."""
        found = Version.objects.filter(
            rule_set__study=self.study_id, rule_set__origin=self.Origin.BASELINE
        )
        return (
            None
            if self.origin == self.Origin.BASELINE
            else found.order_by("rule_set_id", "number").last()
        )

    @property
    def cross_validated(self) -> Figures | None:
        stored = self.provenance.get("cross_validated")
        return Figures.from_dict(stored) if stored else None


class Version(Authored):
    """All the rules of a set, after one save."""

    rule_set = models.ForeignKey(RuleSet, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    summary = models.TextField()
    reason = models.TextField(blank=True)
    rules = models.JSONField(help_text="Each with key, text and status, in ranked order.")
    is_edit = models.BooleanField(help_text="Whether it makes an author of its user.")

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["rule_set", "number"], name="one_version_number")
        ]

    def __str__(self) -> str:
        return f"Version {self.number}"

    @cached_property
    def entries(self) -> dict[int, Entry]:
        return {
            r["key"]: Entry(r["key"], parse_rule(r["text"]), Status(r["status"]))
            for r in self.rules
        }

    @property
    def active_entries(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.is_active]

    @property
    def active(self) -> list[Rule]:
        return [entry.rule for entry in self.active_entries]

    @property
    def looks_ahead(self) -> bool:
        return any(looks_ahead(rule.clauses) for rule in self.active)

    def document(self) -> Document:
        study = self.rule_set.study
        event_types = open_study(study).event_types
        return Document.of(self.active, study.cohort.step, event_types, study.horizon)


class Transition(Authored):
    version = models.ForeignKey(Version, models.CASCADE, related_name="transitions")
    state = models.CharField(max_length=20, choices=State)
    reason = models.TextField(blank=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.get_state_display()


class Look(Authored):
    """Someone saw how a version does on held-out patients."""

    version = models.ForeignKey(Version, models.CASCADE, related_name="looks")
    result = models.JSONField()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Look {self.pk}"

    @property
    def figures(self) -> Figures:
        return Figures.from_dict(self.result["figures"])


class Verdict(Authored):
    """A reviewer's opinion of one rule."""

    class Choice(models.TextChoices):
        KEEP = "keep"
        CHANGE = "change"
        REMOVE = "remove"

    version = models.ForeignKey(Version, models.CASCADE, related_name="verdicts")
    key = models.PositiveIntegerField()
    text = models.TextField(help_text="The rule as it was judged.")
    choice = models.CharField(max_length=20, choices=Choice)
    comment = models.TextField(blank=True)
    settles = models.BooleanField(default=False, help_text="The outcome of a disagreement.")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.author}: {self.choice} rule {self.key}"
