"""The console for users, tokens, jobs and the audit trail, within the admin's cohorts."""

from copy import deepcopy
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin as DjangoUserAdmin
from django.contrib.auth.forms import AdminUserCreationForm
from django.contrib.auth.models import Group
from django.db.models import CharField, Model, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Cast, Concat
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_otp.plugins.otp_static.admin import StaticDevice
from django_otp.plugins.otp_totp.admin import TOTPDevice

from core.accounts import throttling, tokens, two_factor
from core.accounts.managing import managed_by, unknown_to
from core.forms import posted
from core.jobs import cancel_job
from core.models import AuditRecord, Job, Token, User, audit

admin.site.index_title = "Console"
admin.site.enable_nav_sidebar = False
# The last two would show an admin everyone's second factor.
admin.site.unregister([Group, StaticDevice, TOTPDevice])
COHORT_FILTER = ("cohort", admin.RelatedOnlyFieldListFilter)


class Console(admin.ModelAdmin):  # type: ignore[type-arg]
    """Writes to the audit trail. Adding and deleting are off until a subclass allows them."""

    view_on_site = False
    heading: str

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": self.heading})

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


class NewUserForm(AdminUserCreationForm):
    member_of: Any = forms.ModelMultipleChoiceField(
        None,
        label="Cohorts",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="A user sees only the patients of their cohorts.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["usable_password"].label = "Sign-in by password"
        self.fields["usable_password"].help_text = "Disable it for a device, which uses a token."


@admin.register(User)
class UserAdmin(Console, DjangoUserAdmin):  # type: ignore[type-arg]
    heading = "Users"
    list_display = ["username", "role", "member_of", "is_active", "two_factor", "last_login"]
    list_filter = ["role", "is_active"]
    search_fields = ["username", "email"]
    filter_horizontal = []
    fieldsets = [(None, {"fields": ["username", "password", "email", "role", "is_active"]})]
    add_form = NewUserForm
    add_fieldsets = [
        (
            None,
            {
                "fields": [
                    "username",
                    "role",
                    "member_of",
                    "usable_password",
                    "password1",
                    "password2",
                ]
            },
        )
    ]
    actions = ["unlock", "reset_two_factor"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return managed_by(request.user).prefetch_related("cohorts")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def get_form(self, request: Any, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, obj, change=change, **kwargs)
        if obj is None:
            # The declared field is shared between requests, so each admin gets a copy.
            field = form.base_fields["member_of"] = deepcopy(form.base_fields["member_of"])
            field.queryset = request.user.cohorts.order_by("name")
        return form

    def save_related(self, request: Any, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        for cohort in form.cleaned_data.get("member_of", ()):
            form.instance.cohorts.add(cohort)
            audit(request.user, "added the member", form.instance, cohort.pk)

    def member_of(self, user: User) -> str:
        return ", ".join(map(str, user.cohorts.all()))

    @admin.display(boolean=True, description="Two-factor", ordering="two_factor_since")
    def two_factor(self, user: User) -> bool:
        return bool(user.two_factor_since)

    @admin.action(description="Unlock after failed sign-ins")
    def unlock(self, request: Any, users: QuerySet[User]) -> None:
        for user in users:
            throttling.unlock(by=request.user, user=user)
            messages.success(request, f"{user} can sign in.")

    @admin.action(description="Remove the second factor, after a lost phone")
    def reset_two_factor(self, request: Any, users: QuerySet[User]) -> None:
        for user in users:
            if user == request.user:
                messages.error(request, "Change your own second factor on your account page.")
            else:
                two_factor.turn_off(by=request.user, user=user)
                messages.success(request, f"{user} has no second factor now.")


class TokenForm(forms.Form):
    user = forms.ModelChoiceField(User.objects.none())
    days = forms.IntegerField(
        label="Days until it expires",
        required=False,
        min_value=1,
        max_value=tokens.MOST_DAYS,
        help_text=f"Empty: {Token.DEVICE_DAYS} for a device, otherwise {Token.PERSONAL_DAYS}.",
    )


@admin.register(Token)
class TokenAdmin(ReadOnly):
    heading = "API tokens"
    list_display = ["__str__", "user__role", "created_at", "used_at", "expires_at", "is_valid"]
    search_fields = ["user__username"]
    actions = ["revoke"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        return Token.objects.filter(user__in=managed_by(request.user)).select_related("user")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def add_view(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        """Shows the secret in its answer: a message would put it in the database."""
        form: Any = TokenForm(**posted(request))
        form.fields["user"].queryset = managed_by(request.user).filter(is_active=True)
        secret = form.is_valid() and tokens.issue_token(by=request.user, **form.cleaned_data)
        return render(request, "core/new_token.html", {"form": form, "secret": secret})

    @admin.display(boolean=True, description="Valid")
    def is_valid(self, token: Token) -> bool:
        return token.user.is_active and not token.has_expired

    @admin.action(description="Revoke the selected tokens")
    def revoke(self, request: Any, chosen: QuerySet[Token]) -> None:
        for token in chosen:
            messages.success(request, f"{token} is revoked.")
            tokens.revoke_token(by=request.user, token=token)


@admin.register(Job)
class JobAdmin(ReadOnly):
    heading = "Jobs"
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
    heading = "Audit trail"
    list_display = ["at", "author", "action", "about", "in_words", "cohort"]
    list_filter = ["action", COHORT_FILTER]
    list_select_related = ["cohort", "by"]
    search_fields = ["by__username", "target", "account"]

    def get_queryset(self, request: Any) -> QuerySet[AuditRecord]:
        others = unknown_to(request.user)
        target = Concat(Value("user "), Cast("pk", CharField()))
        named = others.values(name=target)
        of_accounts = Q(cohort=None) & ~Q(by__in=others) & ~Q(target__in=named)
        known = User.objects.exclude(pk__in=others).alias(name=target)
        return AuditRecord.objects.filter(
            of_accounts | Q(cohort__in=request.user.cohorts.all())
        ).annotate(account=Subquery(known.filter(name=OuterRef("target")).values("username")))

    def about(self, record: Any) -> str:
        return str(record.account or record.target)

    @admin.display(description="Details")
    def in_words(self, record: AuditRecord) -> str:
        return "; ".join(f"{name}: {value}" for name, value in record.details.items())
