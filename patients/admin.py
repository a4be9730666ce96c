from typing import Any

from django.contrib import admin
from django.forms import CheckboxSelectMultiple
from django.http import HttpRequest

from core.accounts.managing import unknown_to
from core.admin import COHORT_FILTER, Console
from core.models import User
from patients.models import Cohort, Variable


@admin.register(Cohort)
class CohortAdmin(Console):
    heading = "Choose a cohort to change its members"
    list_display = ["name", "step", "time_zone", "simulated"]
    fields = ["name", "step", "time_zone", "simulated", "members"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def get_readonly_fields(self, request: HttpRequest, obj: Cohort | None = None) -> list[str]:
        """Scripts rest on the name, and stored readings on the clock."""
        return ["name", "step", "time_zone"] if obj and obj.imports.exists() else []

    def formfield_for_manytomany(self, db_field: Any, request: Any, **options: Any) -> Any:
        """Taking in another admin's user would end that admin's say over the account."""
        known = User.objects.exclude(pk__in=unknown_to(request.user))
        options |= {"queryset": known.order_by("username"), "widget": CheckboxSelectMultiple}
        return super().formfield_for_manytomany(db_field, request, **options)

    def cohort_id_of(self, obj: Any) -> int | None:
        return int(obj.pk)

    def save_related(self, request: Any, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if not change:
            form.instance.members.add(request.user)


@admin.register(Variable)
class VariableAdmin(Console):
    heading = "Variables"
    list_display = ["name", "label", "cohort", "type", "group", "unit", "min", "max", "worse"]
    list_filter = [COHORT_FILTER, "type", "group"]
    list_select_related = ["cohort"]
    search_fields = ["name", "label"]
    readonly_fields = ["cohort", "name", "type", "is_attribute"]
    fields = [*readonly_fields, "label", "group", "unit", "min", "max", "worse"]

    def save_model(self, request: HttpRequest, obj: Variable, form: Any, change: bool) -> None:
        obj.save()
        obj.apply_range()
