"""Accounts, the audit trail and jobs. Each names its cohort, and knows no more about it."""

import hashlib
import secrets
from datetime import timedelta
from typing import Any, ClassVar, Self, TypeVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import models
from django.utils import timezone
from django.utils.crypto import get_random_string, salted_hmac

from core.errors import Refusal
from core.rights import OPERATOR, RIGHTS, Actor, Right, Role, require

M = TypeVar("M", bound="InCohort")
# No look-alikes such as l and 1.
PASSWORD_SIGNS = "abcdefghjkmnpqrstuvwxyz23456789"


def validate(instance: models.Model) -> None:
    """Django's validation of a model, as a refusal."""
    try:
        instance.full_clean()
    except ValidationError as error:
        raise Refusal(
            " ".join(
                message if field == NON_FIELD_ERRORS else f"{field}: {message}"
                for field, messages in error.message_dict.items()
                for message in messages
            )
        ) from None


class InCohortQuerySet(models.QuerySet[M]):
    def visible_to(self, user: Any) -> Self:
        """What lies in the user's cohorts. Refuses a role that may not read such things at all."""
        require(user, self.model.right_to_read)
        return self if user is OPERATOR else self.filter(**{self.model.path_to_members: user})


class InCohort(models.Model):
    """Something that only members of its cohort may see."""

    path_to_members: ClassVar[str] = "cohort__members"
    right_to_read: ClassVar[Right] = Right.READ_PATIENTS

    objects = InCohortQuerySet.as_manager()

    class Meta:
        abstract = True


class User(AbstractBaseUser):
    username = models.CharField(
        max_length=150, unique=True, validators=[UnicodeUsernameValidator()]
    )
    email = models.EmailField(blank=True)
    role = models.CharField(max_length=20, choices=Role)
    is_active = models.BooleanField("active", default=True)
    two_factor_since = models.DateTimeField(null=True, blank=True, editable=False)

    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()
    USERNAME_FIELD = "username"

    class Meta:
        ordering = ["username"]
        constraints = [
            models.CheckConstraint(condition=models.Q(role__in=Role.values), name="known_role")
        ]

    @property
    def may(self) -> dict[str, bool]:
        """For templates: `user.may.IMPORT`."""
        return {right.name: right in RIGHTS[self.role] for right in Right}

    @property
    def is_staff(self) -> bool:
        return self.is_active and Right.MANAGE in RIGHTS[self.role]

    def has_perm(self, *args: Any) -> bool:
        return self.is_staff

    has_module_perms = has_perm

    def invent_password(self) -> str:
        self.set_password(password := get_random_string(16, PASSWORD_SIGNS))
        return password

    def get_session_auth_hash(self) -> str:
        """Sessions end with a change of the password, and also of the second factor."""
        factors = f"{self.password} {self.two_factor_since}"
        return salted_hmac("session", factors, algorithm="sha256").hexdigest()


class Token(models.Model):
    """An API token. Only its hash is kept."""

    DEVICE_DAYS, PERSONAL_DAYS = 365, 90

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField("last used", null=True, help_text="To within ten minutes.")

    class Meta:
        ordering = ["expires_at", "pk"]
        verbose_name = "API token"

    def __str__(self) -> str:
        return f"Token {self.pk} of {self.user}"

    @property
    def has_expired(self) -> bool:
        return self.expires_at <= timezone.now()

    @classmethod
    def issue(cls, user: User, days: int | None = None) -> str:
        secret = f"ews_{secrets.token_hex(24)}"
        days = days or (cls.DEVICE_DAYS if user.role == Role.DEVICE else cls.PERSONAL_DAYS)
        expires_at = timezone.now() + timedelta(days=days)
        cls.objects.create(user=user, digest=cls.digest_of(secret), expires_at=expires_at)
        return secret

    @staticmethod
    def digest_of(secret: str) -> str:
        return hashlib.sha256(secret.encode()).hexdigest()


class Authored(models.Model):
    """Who made it, and when. No user means the command line."""

    by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True

    @property
    def author(self) -> str:
        return self.by.username if self.by else "the command line"


class AuditRecord(Authored):
    """It names things by id and holds no health data, so erasing a patient leaves it whole."""

    cohort = models.ForeignKey("patients.Cohort", models.PROTECT, null=True, related_name="+")
    action = models.CharField(max_length=100)
    target = models.CharField(max_length=100)
    details = models.JSONField(default=dict)

    class Meta:
        ordering = ["-pk"]
        indexes = [
            models.Index(fields=["target", "at"], name="audit_by_target"),
            models.Index(fields=["action", "cohort"], name="audit_by_action"),
        ]

    def __str__(self) -> str:
        return f"{self.author} {self.action} {self.target}"


def name_in_trail(target: models.Model) -> str:
    return f"{target._meta.verbose_name} {target.pk}"


def audit(
    by: Actor, action: str, target: models.Model, cohort_id: int | None, **details: Any
) -> None:
    AuditRecord.objects.create(
        by=by, cohort_id=cohort_id, action=action, target=name_in_trail(target), details=details
    )


class Job(InCohort, Authored):
    """The truth about background work. A Celery message only says that it is time to look here."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    OPEN = (Status.QUEUED, Status.RUNNING)
    right_to_read = Right.STUDY

    # Empty while files are read for a cohort that does not exist yet.
    cohort = models.ForeignKey("patients.Cohort", models.PROTECT, null=True, related_name="+")
    task = models.CharField(max_length=100)
    arguments = models.JSONField()
    status = models.CharField(max_length=20, choices=Status, default=Status.QUEUED, db_index=True)
    progress = models.FloatField(default=0, help_text="From 0 to 1.")
    message = models.TextField(blank=True, help_text="What is happening, or why the job failed.")
    result = models.JSONField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    alive_at = models.DateTimeField(default=timezone.now, help_text="The last sign of life.")

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Job {self.pk}"

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN
