"""Setting up a cohort's questions, and seeing how a set-up would have done."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from alerts.pages.replays import Shown
from alerts.questionnaires import use_questionnaire
from alerts.questions import needs_of_rules, read_next_questions, required_among
from alerts.tasks import fit_questions, start_fitting
from core.forms import SignedInRequest, posted, showing_refusal
from core.models import Job
from core.rights import Right, require
from evaluation.views import unfinished
from patients.data import VariableInfo
from patients.loading import load_variables
from patients.models import Questionnaire
from patients.questionnaires.catalogue import questions_of
from patients.questionnaires.set_up import LIMITS, SetUp, attributes_in, counters_in, groups_in
from patients.views import cohort_for, vocabulary_of

SET_UPS_PER_PAGE = 10


def _number(name: str, label: str, kind: Any = forms.IntegerField, **options: Any) -> Any:
    low, high = LIMITS[name]
    widget = forms.NumberInput({"class": "short"})
    return kind(label=label, min_value=low, max_value=high, widget=widget, **options)


def _ticks(label: str, help_text: str) -> forms.MultipleChoiceField:
    widget = forms.CheckboxSelectMultiple
    return forms.MultipleChoiceField(
        label=label, help_text=help_text, widget=widget, required=False
    )


class SetUpForm(forms.Form):
    attributes = _ticks("Patients are similar by", "With none, all patients are one cluster.")
    clusters = _number("clusters", "Clusters", required=False, help_text="Empty: by the elbow.")
    groups = _ticks("Choose questions from", "With none, from every symptom scale.")
    length = _number("length", "Questions")
    half_life_days = _number("half_life_days", "Days until an answer counts half", forms.FloatField)
    early_days = _number("early_days", "Days of diary that are early")
    cycle_variable = forms.TypedChoiceField(
        label="Variable that counts cycles", required=False, empty_value=None
    )
    early_cycles = _number("early_cycles", "Cycles that are early")
    early_weight = _number("early_weight", "Weight of importance, early", forms.FloatField)
    later_weight = _number("later_weight", "Weight of importance, later", forms.FloatField)

    def __init__(self, variables: Mapping[str, VariableInfo], **options: Any) -> None:
        super().__init__(**options)
        fields: dict[str, Any] = self.fields
        fields["attributes"].choices = [(n, variables[n].title) for n in attributes_in(variables)]
        fields["groups"].choices = [(g, g) for g in groups_in(questions_of(variables))]
        counters = [(name, variables[name].title) for name in counters_in(variables)]
        fields["cycle_variable"].choices = [("", "None: go by days"), *counters]


def overview(request: SignedInRequest, name: str) -> HttpResponse:
    require(request.user, Right.STUDY)
    cohort = cohort_for(request, name)
    variables, stored = load_variables(cohort), cohort.questionnaires.select_related("by")
    in_use = stored.filter(in_use=True).first()
    set_up = SetUp(**in_use.set_up) if in_use else SetUp()
    form = SetUpForm(variables, initial=asdict(set_up), **posted(request))
    if form.is_valid():
        with showing_refusal(request):
            job = start_fitting(by=request.user, cohort=cohort, set_up=SetUp(**form.cleaned_data))
            return redirect("questions-job", job.pk)
    questions = questions_of(variables)
    required = required_among(questions, needs_of_rules(cohort, variables))
    free = [question for question in set_up.scored(questions) if question.key not in required]
    code = request.GET.get("patient", "").replace("\0", "").strip()
    page = Paginator(stored, SET_UPS_PER_PAGE).get_page(request.GET.get("page"))
    jobs = Job.objects.filter(cohort=cohort, task=fit_questions.name, status__in=Job.OPEN)
    context = {
        "cohort": cohort,
        "form": form,
        "in_use": in_use and Shown(in_use, variables),
        "required": [question for question in questions if question.key in required],
        "places": min(max(set_up.length - len(required), 0), len(free)),
        "has_scales": any(question.is_scale for question in questions),
        "page": page,
        "set_ups": [Shown(each, variables) for each in page],
        "jobs": jobs,
        "asked": code and read_next_questions(by=request.user, cohort=cohort, code=code),
        "is_known": code and cohort.patients.filter(code=code).exists(),
    }
    return render(request, "alerts/questions.html", context)


def job(request: SignedInRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job.objects.visible_to(request.user), pk=pk, task=fit_questions.name)
    assert job.cohort
    back = reverse("questions", args=[job.cohort.name])
    return unfinished(
        request, job, None, "Fitting the questions", origin="set-ups", origin_url=back
    ) or redirect("questionnaire", job.result["questionnaire"])


def questionnaire(request: SignedInRequest, pk: int) -> HttpResponse:
    stored = get_object_or_404(Questionnaire.objects.visible_to(request.user), pk=pk)
    if request.method == "POST":
        use_questionnaire(by=request.user, questionnaire=stored, in_use="use" in request.POST)
        messages.info(request, f"{stored} is {'now' if stored.in_use else 'no longer'} in use.")
        return redirect(stored)
    cohort = stored.cohort
    shown = Shown(stored, load_variables(cohort))
    context = {"cohort": cohort, "words": vocabulary_of(cohort), "shown": shown}
    return render(request, "alerts/questionnaire.html", context)
