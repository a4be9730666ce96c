"""Pages on a cohort's variables and on the quality of its data."""

from django.contrib import messages
from django.db.models import Count, OuterRef, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from core.forms import SignedInRequest, cleaned, posted, showing_refusal
from core.rights import Right, require
from core.trail import audit_list
from patients.curating import DESCRIPTION, describe_variable, merge_variables
from patients.forms import MergeForm, VariableForm
from patients.models import Reading, Variable
from patients.quality import assess
from patients.views import cohort_for, vocabulary_of


def variables(request: SignedInRequest, name: str) -> HttpResponse:
    cohort = cohort_for(request, name)
    readings = Reading.objects.filter(variable=OuterRef("pk")).values("variable")
    found = cohort.variables.annotate(
        **{
            name: Coalesce(Subquery(some.annotate(count=Count("*")).values("count")), 0)
            for name, some in [("count", readings), ("set_aside", readings.filter(set_aside=True))]
        }
    )
    ordered = sorted(found, key=lambda each: (each.is_attribute, each.group, each.name.casefold()))
    context = {
        "cohort": cohort,
        "variables": ordered,
        "attributes": sum(v.is_attribute for v in ordered),
        "diary": sum(v.info.is_in_diary for v in ordered),
        "context": sum(v.info.is_context for v in ordered),
    }
    return render(request, "patients/variables.html", context)


def variable(request: SignedInRequest, pk: int) -> HttpResponse:
    variable = _variable_for(request, pk)
    form = VariableForm(
        initial={field: getattr(variable, field) for field in DESCRIPTION}, **posted(request)
    )
    if form.is_valid():
        with showing_refusal(request):
            return _saved(
                request, describe_variable(by=request.user, variable=variable, **form.cleaned_data)
            )
    context = {"cohort": variable.cohort, "variable": variable, "form": form}
    return render(request, "patients/variable.html", context | {"merge": MergeForm(variable)})


@require_POST
def merge(request: SignedInRequest, pk: int) -> HttpResponse:
    variable = _variable_for(request, pk)
    into = cleaned(MergeForm(variable, **posted(request)))["into"]
    with showing_refusal(request):
        return _saved(request, merge_variables(by=request.user, variable=variable, into=into))
    return redirect("variable", pk)


def quality(request: SignedInRequest, name: str) -> HttpResponse:
    cohort = cohort_for(request, name)
    audit_list(request.user, "the data quality", cohort)
    context = {"cohort": cohort, "words": vocabulary_of(cohort), "quality": assess(cohort)}
    return render(request, "patients/quality.html", context)


def _variable_for(request: SignedInRequest, pk: int) -> Variable:
    require(request.user, Right.IMPORT)
    return get_object_or_404(Variable.objects.visible_to(request.user), pk=pk)


def _saved(request: SignedInRequest, variable: Variable) -> HttpResponse:
    set_aside = variable.readings.filter(set_aside=True).count()
    outside = f" Readings outside its range, set aside: {set_aside:,}." if set_aside else ""
    messages.info(request, f"{variable.info.title} is saved.{outside}")
    return redirect("variables", variable.cohort.name)
