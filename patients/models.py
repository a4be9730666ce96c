"""Imported data is only ever added to, and each record names the import that brought it.

So undoing an import deletes its records, erasing a patient cascades, and merging two variables
changes one foreign key.
"""

from dataclasses import fields, replace
from math import isfinite
from typing import ClassVar

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.db.models.functions import Lower
from django.dispatch import Signal
from django.urls import reverse

from core.errors import Refusal
from core.models import Authored, InCohort, InCohortQuerySet, Job, User
from core.rights import Right
from patients.clock import STEPS, Clock
from patients.data import Type, VariableInfo, with_unit
from patients.files.variables import CHOICES, LONGEST_NAME

NAME_PATTERN = r"\w[\w. -]*"
# Sent with `cohort` and `changed`, a list of `VariableInfo`, and perhaps `removed`, the names that
# cease to mean what they did. A higher app may raise a `Refusal`.
variables_changing = Signal()
# Sent with `source`, an `Import` whose records are stored, before its transaction ends.
files_imported = Signal()
# Sent with `cohort`. Each answer lists readings, as `SAME_LINE` and `repeat`, that a higher app has
# taken out, and that no file may bring back.
listing_withdrawn = Signal()


def validate_time_zone(name: str) -> None:
    try:
        Clock(time_zone=name)
    except Refusal as refusal:
        raise ValidationError(str(refusal)) from None


class RealCohorts(models.Manager["Cohort"]):
    def get_queryset(self) -> InCohortQuerySet["Cohort"]:
        return InCohortQuerySet(self.model, using=self._db).filter(provisional=False)

    def visible_to(self, user: object) -> InCohortQuerySet["Cohort"]:
        return self.get_queryset().visible_to(user)


class Cohort(InCohort):
    path_to_members = "members"

    name = models.CharField(
        max_length=80,
        unique=True,
        validators=[
            RegexValidator(rf"\A{NAME_PATTERN}\Z", "Use letters, digits, spaces and . _ - only.")
        ],
    )
    step = models.CharField(max_length=10, choices=[(step, step) for step in STEPS], default="1d")
    time_zone = models.CharField(max_length=64, default="UTC", validators=[validate_time_zone])
    simulated = models.BooleanField(default=False, help_text="Every page will say so.")
    members = models.ManyToManyField(User, related_name="cohorts", blank=True)
    provisional = models.BooleanField(
        default=False, editable=False, help_text="It holds an import that is being written."
    )

    objects: ClassVar[RealCohorts] = RealCohorts()  # type: ignore[assignment]

    class Meta:
        ordering = [Lower("name")]

    def __str__(self) -> str:
        return f"{self.name} (simulated)" if self.simulated else self.name

    def get_absolute_url(self) -> str:
        return reverse("cohort", args=[self.name])

    @property
    def clock(self) -> Clock:
        return Clock(self.step, self.time_zone)

    def lock(self) -> None:
        """Wait for other transactions that change or freeze this cohort's data."""
        Cohort.objects.select_for_update(no_key=True).get(pk=self.pk)


class FileImports(models.Manager["Import"]):
    def get_queryset(self) -> models.QuerySet["Import"]:
        return super().get_queryset().filter(live=False)


class Import(Authored):
    cohort = models.ForeignKey(Cohort, models.CASCADE, related_name="imports")
    files = models.JSONField()
    counts = models.JSONField(default=dict)
    # These hold records that this import sent too, which undoing them would take away.
    overlaps = models.ManyToManyField("self", symmetrical=False, related_name="overlapped_by")
    live = models.BooleanField(default=False, help_text="A call with live entries, not files.")
    variables = models.JSONField(
        default=dict, help_text="By id, each field that it changed, before and after; null if new."
    )
    study_days = models.BooleanField(default=False, help_text="Counted from a made-up day 0.")
    undone_at = models.DateTimeField(null=True)

    objects = FileImports()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Import {self.pk}"


class HiddenImport(models.Model):
    """An import whose readings nobody sees, since they are being written or deleted."""

    source = models.OneToOneField(Import, models.CASCADE, primary_key=True, related_name="+")
    alive_at = models.DateTimeField(null=True, help_text="Of its writer. Empty once it is to go.")

    def __str__(self) -> str:
        return f"Hidden import {self.pk}"


class SavedMapping(models.Model):
    """The choices that read a clinic's files, kept for the next such files."""

    cohort = models.ForeignKey(Cohort, models.CASCADE, related_name="mappings")
    name = models.CharField(max_length=80)
    options = models.JSONField()

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["cohort", "name"], name="one_mapping_name")]

    def __str__(self) -> str:
        return self.name


class Upload(Authored):
    """Files that wait for their uploader's word. In the database, so that any worker has them."""

    name = models.CharField(max_length=80, help_text="Of the cohort, which may not exist yet.")
    settings = models.JSONField(help_text="Of a new cohort.")
    options = models.JSONField()
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")
    preview = models.JSONField(null=True)
    outcome = models.JSONField(null=True, help_text="Set once the files are imported.")
    refusal = models.TextField(blank=True, help_text="It may quote cells, so the job lacks it.")

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Upload {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("upload", args=[self.pk])

    @property
    def is_busy(self) -> bool:
        return bool(self.job and self.job.is_open)


class UploadedFile(models.Model):
    upload = models.ForeignKey(Upload, models.CASCADE, related_name="files")
    name = models.TextField()
    data = models.BinaryField()

    def __str__(self) -> str:
        return self.name


class Questionnaire(InCohort, Authored):
    """A fitted set-up for choosing questions. It holds figures of groups, and none of a patient."""

    right_to_read = Right.STUDY

    cohort = models.ForeignKey(Cohort, models.CASCADE, related_name="questionnaires")
    set_up = models.JSONField()
    fit = models.JSONField()
    replay = models.JSONField(null=True, help_text="Null with too few patients.")
    in_use = models.BooleanField(default=False)

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["cohort"], condition=models.Q(in_use=True), name="one_questionnaire_in_use"
            )
        ]

    def __str__(self) -> str:
        return f"Set-up {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("questionnaire", args=[self.pk])


class Variable(InCohort):
    cohort = models.ForeignKey(Cohort, models.CASCADE, related_name="variables")
    name = models.CharField(max_length=LONGEST_NAME)
    type = models.CharField(max_length=10, choices=[(c, c) for c in CHOICES["type"]])
    is_attribute = models.BooleanField(default=False, help_text="Of a patient, not of the diary.")
    label = models.CharField(max_length=LONGEST_NAME, blank=True)
    group = models.CharField(max_length=LONGEST_NAME, blank=True)
    unit = models.CharField(max_length=LONGEST_NAME, blank=True)
    min = models.FloatField(null=True, blank=True, help_text="Lower readings are set aside.")
    max = models.FloatField(null=True, blank=True, help_text="Higher readings are set aside.")
    worse = models.CharField(max_length=4, blank=True, choices=[(c, c) for c in CHOICES["worse"]])
    period = models.CharField(
        max_length=12, blank=True, help_text="Only of context: the time that a value describes."
    )
    aliases = models.JSONField(default=list, blank=True, help_text="Spellings merged into it.")

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["cohort", "name"], name="one_variable_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def info(self) -> VariableInfo:
        values = {field.name: getattr(self, field.name) for field in fields(VariableInfo)}
        return replace(VariableInfo(**values), type=Type(self.type))

    @property
    def range_in_words(self) -> str:
        ends = zip(("from", "up to"), self.info.plausible, strict=True)
        return " ".join(f"{word} {with_unit(end, '')}" for word, end in ends if isfinite(end))

    def clean(self) -> None:
        if not all(end is None or isfinite(end) for end in (self.min, self.max)):
            raise ValidationError("The minimum and the maximum must be numbers.")
        low, high = self.info.plausible
        if low > high:
            raise ValidationError("The minimum is above the maximum.")
        try:
            self.cohort.lock()
            variables_changing.send(Variable, cohort=self.cohort, changed=[self.info])
        except Refusal as refusal:
            raise ValidationError(str(refusal)) from None

    def apply_range(self, to: "Variable | None" = None) -> None:
        """Set aside the readings outside the plausible range, and take back those inside it."""
        inside = models.Q(number__range=self.info.plausible)
        wrong = inside & models.Q(set_aside=True) | ~inside & models.Q(set_aside=False)
        (to or self).readings.exclude(number=None).filter(wrong).update(set_aside=~inside)


class Patient(InCohort):
    cohort = models.ForeignKey(Cohort, models.CASCADE, related_name="patients")
    code = models.CharField(max_length=LONGEST_NAME, help_text="The clinic's id, as imported.")
    source = models.ForeignKey(Import, models.RESTRICT, related_name="+")

    class Meta:
        ordering = ["code"]
        constraints = [models.UniqueConstraint(fields=["cohort", "code"], name="one_patient_code")]

    def __str__(self) -> str:
        return self.code

    def get_absolute_url(self) -> str:
        return reverse("patient", args=[self.pk])


class Details(models.Model):
    """What one import said about a patient. The latest value of each field holds."""

    patient = models.ForeignKey(Patient, models.CASCADE, related_name="details")
    source = models.ForeignKey(Import, models.CASCADE, related_name="+")
    followup_end = models.DateTimeField(null=True)
    attributes = models.JSONField(help_text="Values by variable id.")

    class Meta:
        verbose_name_plural = "details"

    def __str__(self) -> str:
        return f"Details {self.pk}"


class Dated(models.Model):
    time = models.DateTimeField()
    timed = models.BooleanField(help_text="False when only the date is known.")
    step = models.IntegerField(help_text="By the cohort's clock.")

    class Meta:
        abstract = True


class ShownReadings(models.Manager["Reading"]):
    def get_queryset(self) -> models.QuerySet["Reading"]:
        return super().get_queryset().exclude(source__in=HiddenImport.objects.values("source"))


class Reading(Dated):
    """A patient's readings of one time are a diary entry.

    A join such as `Count("readings")` passes by the manager, and so sees those of hidden imports.
    """

    # PostgreSQL checks each key row by row, which is most of an import's time. This one can do
    # without, as only an import's own writer adds to it.
    source = models.ForeignKey(
        Import, models.CASCADE, related_name="+", db_index=False, db_constraint=False
    )
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="readings", db_index=False)
    variable = models.ForeignKey(Variable, models.RESTRICT, related_name="readings", db_index=False)
    number = models.FloatField(null=True)
    text = models.TextField(null=True)  # noqa: DJ001 (exactly one of number and text is set)
    repeat = models.PositiveIntegerField(help_text="Its number among identical lines of its file.")
    set_aside = models.BooleanField(help_text="Outside the plausible range.")

    objects = ShownReadings()

    class Meta:
        indexes = [
            models.Index(fields=["patient", "step", "set_aside", "source"], name="reading_by_row"),
            models.Index(fields=["source", "patient"], name="reading_by_source"),
            models.Index(fields=["variable", "source"], name="reading_by_variable"),
            models.Index(
                fields=["variable", "source", "set_aside"],
                condition=models.Q(set_aside=True),
                name="reading_set_aside",
            ),
        ]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(number=None, text__isnull=False)
                | models.Q(text=None, number__isnull=False),
                name="number_or_text",
            )
        ]

    def __str__(self) -> str:
        return f"Reading {self.pk}"


class Event(Dated):
    """A later record of the same patient, time and type replaces this one, to add its end."""

    source = models.ForeignKey(Import, models.CASCADE, related_name="+")
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="events")
    type = models.CharField(max_length=LONGEST_NAME)
    end = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Event {self.pk}"


class ContextValue(models.Model):
    """A number for all of a cohort's patients. A later one of the same time replaces it."""

    source = models.ForeignKey(Import, models.CASCADE, related_name="context_values")
    variable = models.ForeignKey(Variable, models.RESTRICT, related_name="context_values")
    time = models.DateTimeField(help_text="A date is the last one that the value describes.")
    timed = models.BooleanField(help_text="False when only the date is known.")
    number = models.FloatField()

    def __str__(self) -> str:
        return f"Context value {self.pk}"
