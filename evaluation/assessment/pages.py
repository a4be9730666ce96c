from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from core.formats import counted
from core.forms import SignedInRequest, posted, showing_refusal
from evaluation.assessment import wording
from evaluation.assessment.choices import DEFAULT_MARGIN, LEAST_MARGIN, MOST_MARGIN, Choices
from evaluation.assessment.classifiers import Model
from evaluation.assessment.groups import Group
from evaluation.assessment.jobs import offered_groups, searches, start_search
from evaluation.assessment.results import Assessment
from evaluation.assessment.search import MOST_FOR_ALL_SUBSETS
from evaluation.frozen import labelled_variables, open_study
from evaluation.models import Study
from evaluation.views import study_for, unfinished

EARLIER_SHOWN = 20


class ChoicesForm(forms.Form):
    groups = forms.MultipleChoiceField(
        label="Choose among",
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Tick at least two groups."},
    )
    always = forms.MultipleChoiceField(
        label="Always include",
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text="What you would know anyway, such as age.",
    )
    model = forms.ChoiceField(
        choices=[(model.value, model.label) for model in Model],
        help_text="Naive Bayes takes seconds. The others can take minutes.",
    )
    margin = forms.FloatField(
        label="Loss of AUC that matters",
        initial=DEFAULT_MARGIN,
        min_value=LEAST_MARGIN,
        max_value=MOST_MARGIN,
        help_text="“As well” will mean that a loss this large is ruled out.",
    )
    stepwise = forms.BooleanField(
        label="Add groups step by step",
        required=False,
        help_text=f"Faster, and always done with more than {MOST_FOR_ALL_SUBSETS} groups.",
    )

    def __init__(self, study: Study, **bound: Any) -> None:
        offered, variables = offered_groups(study), labelled_variables(study)
        super().__init__(**bound, initial={"groups": [g.name for g in offered if g.by_default]})

        def label(group: Group) -> str:
            if group.declared:
                return f"{group.name} ({counted(len(group.variables), 'variable')})"
            return f"{variables[group.name].title} (in no group)"

        for name in ("groups", "always"):
            self.fields[name].choices = [(g.name, label(g)) for g in offered]  # type: ignore[attr-defined]


def assessment(request: SignedInRequest, pk: int) -> HttpResponse:
    study = study_for(request, pk)
    form = ChoicesForm(study, **posted(request))
    if form.is_valid():
        with showing_refusal(request):
            job = start_search(by=request.user, study=study, choices=Choices(**form.cleaned_data))
            return redirect("assessment-result", job.pk)
    earlier = []
    for job in searches(request.user).filter(arguments__study=pk)[:EARLIER_SHOWN]:
        found = job.result and Assessment.from_dict(job.result)
        earlier.append((job, found, found and wording.headline(found)))
    context = {"cohort": study.cohort, "study": study, "form": form, "earlier": earlier}
    return render(request, "evaluation/assessment.html", context)


def result(request: SignedInRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(searches(request.user), pk=pk)
    study = study_for(request, job.arguments["study"])
    if page := unfinished(request, job, study, "Choosing groups"):
        return page
    found, opened = Assessment.from_dict(job.result), open_study(study)
    variables = labelled_variables(study)
    context = {
        "cohort": study.cohort,
        "study": study,
        "opened": opened,
        "found": found,
        "headline": wording.headline(found),
        "reasons": wording.reasons(found),
        "agreement": wording.agreement(found),
        "basis": wording.basis(found, opened.words),
        "lines": wording.lines(found, opened.words),
        "members": [(g, [variables[name].title for name in g.variables]) for g in found.groups],
    }
    return render(request, "evaluation/assessment_result.html", context)
