import uuid

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse

from core.errors import Refusal
from core.models import Authored, InCohort
from core.rights import Right
from evaluation.selection import describe_filter
from patients.models import Cohort, Patient

LEAST_MISS_COST, MOST_MISS_COST = 0.01, 10_000


def check_miss_cost(cost: float) -> float:
    if not LEAST_MISS_COST <= cost <= MOST_MISS_COST:
        raise Refusal(f"The cost of a miss must be from {LEAST_MISS_COST} to {MOST_MISS_COST:,}.")
    return cost


class Study(InCohort, Authored):
    """A question put to a copy of a cohort's data, frozen `at` its making."""

    right_to_read = Right.STUDY

    cohort = models.ForeignKey(Cohort, models.PROTECT, related_name="studies")
    name = models.CharField(max_length=120, blank=True)
    where = models.JSONField(
        default=dict,
        blank=True,
        help_text='Which patients, such as {"tumour": ["breast"], "age": {"min": 60}}.',
    )
    event_types = models.JSONField(default=list, blank=True, help_text="Empty means all.")
    horizon = models.CharField(
        max_length=20,
        blank=True,
        help_text="How far ahead an alert counts, such as 3d or 12h. By default 3d, or one step.",
    )
    min_notice = models.CharField(
        "minimum notice",
        max_length=20,
        default="0d",
        help_text="Entries closer to the event than this are left out.",
    )
    miss_cost = models.FloatField(
        "cost of a miss",
        default=10,
        validators=[MinValueValidator(LEAST_MISS_COST), MaxValueValidator(MOST_MISS_COST)],
        help_text="How many false alarms are as bad as one missed warning.",
    )
    holdout = models.FloatField(
        "held-out share",
        default=0.15,
        validators=[MinValueValidator(0), MaxValueValidator(0.9)],
        help_text="Patients kept unseen for a final check. One who has a side already keeps it.",
    )
    seed = models.PositiveIntegerField(default=0, validators=[MaxValueValidator(2**31 - 1)])
    # Whoever rewrites the frozen copy changes this, so that every process drops its cached one.
    edition = models.UUIDField(default=uuid.uuid4, editable=False)
    erased_patients = models.PositiveIntegerField(
        default=0,
        editable=False,
        help_text="Erased since it was frozen, which changed its figures.",
    )
    erased_at = models.DateTimeField(null=True, editable=False, help_text="Of the last of them.")

    class Meta:
        ordering = ["-pk"]
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.name or f"Study {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("study", args=[self.pk])

    @property
    def population(self) -> str:
        return describe_filter(self.where)


class FrozenCopy(models.Model):
    """Parquet in the database, so that one backup holds it and erasure can reach it."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True, related_name="copy")
    variables = models.JSONField()
    held_out = models.JSONField(help_text="The clinic's ids.")
    patients = models.BinaryField()
    readings = models.BinaryField()
    events = models.BinaryField()
    context = models.BinaryField()

    def __str__(self) -> str:
        return f"Data of study {self.pk}"


class Side(models.Model):
    """A patient's side in every study of the cohort."""

    # Undoing an import keeps such a patient, so that importing them again does not redraw it.
    outlives_data = True

    patient = models.OneToOneField(Patient, models.CASCADE, primary_key=True, related_name="side")
    held_out = models.BooleanField(null=True, help_text="Empty until a study draws it.")
    seen = models.BooleanField(
        default=False, help_text="Used by a study that held nobody out, or exported."
    )

    class Meta:
        verbose_name_plural = "side in studies"

    def __str__(self) -> str:
        return f"Side of patient {self.pk}"
