"""Studies with their rule sets, and the ways to a new one."""

from django.contrib import messages
from django.db.models import Case, Count, OuterRef, Subquery, When
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from core.forms import SignedInRequest, posted, showing_refusal
from core.models import Job
from core.rights import Right, require
from evaluation.models import Study
from evaluation.views import study_for, unfinished
from patients.models import Cohort
from patients.views import cohort_for
from rules import tasks
from rules.baseline import CONDITIONS, create_baseline, in_words
from rules.editing import write_rule_set
from rules.insight.scoring import figures_of
from rules.models import RuleSet, State, Version
from rules.pages.charts import TradeOffChart
from rules.pages.forms import BaselineForm, LearnForm, WriteForm
from rules.pages.presenters import rule_set_for, study_facts, study_page
from rules.safety_nets import rules_to_keep
from rules.workbench import Workbench

WAITING_SHOWN = 8


def home(request: SignedInRequest) -> HttpResponse:
    cohorts = Cohort.objects.visible_to(request.user).annotate(size=Count("patients"))
    context: dict[str, object] = {"cohorts": cohorts.order_by("name")}
    if request.user.may["STUDY"]:
        waiting = RuleSet.objects.visible_to(request.user).filter(
            state__in=(State.DRAFT, State.SUBMITTED, State.APPROVED)
        )
        waiting = waiting.exclude(origin=RuleSet.Origin.BASELINE, state=State.DRAFT)
        waiting = waiting.select_related("cohort", "study", "by")
        waiting = waiting.order_by(Case(When(state=State.DRAFT, then=1), default=0), "-pk")
        context |= {"waiting": waiting[:WAITING_SHOWN], "waiting_count": waiting.count()}
    return render(request, "rules/home.html", context)


def studies(request: SignedInRequest, name: str) -> HttpResponse:
    require(request.user, Right.STUDY)
    cohort = cohort_for(request, name)
    found = cohort.studies.select_related("by").prefetch_related("rule_sets")
    return render(request, "rules/studies.html", {"cohort": cohort, "studies": found})


def study(request: SignedInRequest, pk: int) -> HttpResponse:
    bench = Workbench(study_for(request, pk))
    jobs = Job.objects.filter(cohort=bench.study.cohort_id, arguments__study=pk)
    explored = jobs.filter(task=tasks.explore_trade_off.name, status=Job.Status.DONE).first()
    numbers = Version.objects.filter(rule_set=OuterRef("rule_set")).values("number")
    latest = Version.objects.filter(rule_set__study=pk, number=Subquery(numbers[:1]))
    context = {
        **study_facts(bench),
        "rule_sets": [
            (each.rule_set, figures_of(bench.scorer, each.active))
            for each in latest.select_related("rule_set__by").order_by("-rule_set_id")
        ],
        "jobs": jobs.filter(status__in=Job.OPEN, arguments__has_key="steering"),
        "trade_off": explored and explored.result and TradeOffChart(explored.result["points"]),
    }
    return study_page(request, "study", bench, **context)


def learn(request: SignedInRequest, pk: int) -> HttpResponse:
    return _learn(request, study_for(request, pk), None)


def learn_again(request: SignedInRequest, pk: int) -> HttpResponse:
    rule_set = rule_set_for(request, pk)
    return _learn(request, rule_set.study, rule_set)


@require_POST
def learn_by_default(request: SignedInRequest, pk: int) -> HttpResponse:
    started = tasks.start_learning(
        by=request.user, study=study_for(request, pk), steering=tasks.Steering()
    )
    return redirect("job", started.pk)


@require_POST
def trade_off(request: SignedInRequest, pk: int) -> HttpResponse:
    started = tasks.start_trade_off(
        by=request.user, study=study_for(request, pk), steering=tasks.Steering()
    )
    return redirect("job", started.pk)


@require_POST
def find_rule(request: SignedInRequest, pk: int) -> HttpResponse:
    return redirect(
        "job", tasks.start_finding_rule(by=request.user, rule_set=rule_set_for(request, pk)).pk
    )


def job(request: SignedInRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(
        Job.objects.visible_to(request.user), pk=pk, arguments__has_key="steering"
    )
    study = study_for(request, job.arguments["study"])
    if page := unfinished(request, job, study, "Learning rules"):
        return page
    target = f"{study.get_absolute_url()}#trade-off"
    if "rule_set" in job.result:
        target = RuleSet(pk=job.result["rule_set"]).get_absolute_url()
    if job.task == tasks.find_rule.name:
        found = (
            "The new rule is the last one below."
            if job.result["found"]
            else "No further rule is worth its false alarms."
        )
        messages.info(request, found)
    return redirect(target)


def baseline(request: SignedInRequest, pk: int) -> HttpResponse:
    bench = Workbench(study_for(request, pk))
    form = BaselineForm(bench, **posted(request))
    if form.is_valid():
        with showing_refusal(request):
            return redirect(
                create_baseline(by=request.user, study=bench.study, mapping=form.mapping())
            )
    return study_page(
        request,
        "baseline",
        bench,
        form=form,
        conditions=[in_words(parts) for _, parts in CONDITIONS],
    )


def write(request: SignedInRequest, pk: int) -> HttpResponse:
    bench, form = (
        Workbench(study_for(request, pk)),
        WriteForm(initial=request.GET.dict(), **posted(request)),
    )
    if form.is_valid():
        with showing_refusal(request):
            name = form.cleaned_data["name"]
            return redirect(
                write_rule_set(by=request.user, study=bench.study, rules=form.text(), name=name)
            )
    return study_page(request, "write", bench, form=form)


def _learn(request: SignedInRequest, study: Study, keep: RuleSet | None) -> HttpResponse:
    bench = Workbench(study)
    earlier = keep.provenance.get("steering", {}) if keep else {}
    form = LearnForm(bench, earlier | request.GET.dict(), **posted(request))
    if form.is_valid():
        with showing_refusal(request):
            started = tasks.start_learning(
                by=request.user, study=study, steering=form.steering(), keep=keep
            )
            return redirect("job", started.pk)
    kept = [bench.speaker.rule(rule) for rule, _ in rules_to_keep(study, keep)]
    return study_page(request, "learn", bench, form=form, keep=keep, kept=kept)
