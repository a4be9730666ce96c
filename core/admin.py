"""The console for users, tokens, jobs and the audit trail, within the admin's cohorts."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin as DjangoUserAdmin
from django.contrib.auth.models import Group
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest

from core.jobs import cancel_job
from core.models import AuditRecord, Job, Token, User, audit

admin.site.site_header = admin.site.site_title = "Early warning console"
admin.site.index_title = "Users, cohorts and records"
admin.site.unregister(Group)
COHORT_FILTER = ("cohort", admin.RelatedOnlyFieldListFilter)


class Console(admin.ModelAdmin):  # type: ignore[type-arg]
    """Writes to the audit trail. Adding and deleting are off until a subclass allows them."""

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return self.model.objects.visible_to(request.user)  # type: ignore[no-any-return]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def cohort_id_of(self, obj: Model) -> int | None:
        return getattr(obj, "cohort_id", None)

    def log_addition(self, request: Any, obj: Model, message: Any) -> Any:
        audit(request.user, "added", obj, self.cohort_id_of(obj))
        return super().log_addition(request, obj, message)

    def log_change(self, request: Any, obj: Model, message: Any) -> Any:
        audit(request.user, "changed", obj, self.cohort_id_of(obj), changes=message)
        return super().log_change(request, obj, message)


class ReadOnly(Console):
    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def managed_by(manager: Any) -> QuerySet[User]:
    """Users with no cohort beyond the manager's: resetting another's password would open theirs."""
    memberships = User.cohorts.through.objects.exclude(cohort__members=manager)
    return User.objects.exclude(pk__in=memberships.values("user"))


@admin.register(User)
class UserAdmin(Console, DjangoUserAdmin):  # type: ignore[type-arg]
    list_display = ["username", "role", "member_of", "is_active", "last_login"]
    list_filter = ["role", "is_active"]
    search_fields = ["username", "email"]
    filter_horizontal = []
    fieldsets = [(None, {"fields": ["username", "password", "email", "role", "is_active"]})]
    add_fieldsets = [
        (None, {"fields": ["username", "role", "usable_password", "password1", "password2"]})
    ]
    actions = ["issue_token"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return managed_by(request.user).prefetch_related("cohorts")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def member_of(self, user: User) -> str:
        return ", ".join(map(str, user.cohorts.all()))

    @admin.action(description="Issue an API token")
    def issue_token(self, request: Any, users: QuerySet[User]) -> None:
        for user in users:
            messages.success(request, f"Token for {user}, shown only now: {Token.issue(user)}")
            audit(request.user, "issued a token to", user, None)


@admin.register(Token)
class TokenAdmin(ReadOnly):
    list_display = ["__str__", "created_at"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        return Token.objects.filter(user__in=managed_by(request.user)).select_related("user")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def log_deletions(self, request: Any, queryset: Any) -> Any:
        for token in queryset:
            audit(request.user, "revoked a token of", token.user, None)
        return super().log_deletions(request, queryset)


@admin.register(Job)
class JobAdmin(ReadOnly):
    list_display = ["__str__", "cohort", "status", "message", "author", "at"]
    list_filter = ["status", COHORT_FILTER]
    list_select_related = ["cohort", "by"]
    exclude = ["arguments", "result"]  # They can be about a patient.
    actions = ["cancel"]

    @admin.action(description="Cancel the selected jobs")
    def cancel(self, request: Any, jobs: QuerySet[Job]) -> None:
        for job in jobs.filter(status__in=Job.OPEN):
            cancel_job(by=request.user, job=job)


@admin.register(AuditRecord)
class AuditAdmin(ReadOnly):
    list_display = ["at", "author", "action", "target", "details", "cohort"]
    list_filter = ["action", COHORT_FILTER]
    list_select_related = ["cohort", "by"]
    search_fields = ["by__username", "target"]

    def get_queryset(self, request: Any) -> QuerySet[AuditRecord]:
        return AuditRecord.objects.filter(Q(cohort=None) | Q(cohort__in=request.user.cohorts.all()))
