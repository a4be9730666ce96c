"""What do we lose by using rules?"""

from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from core.forms import SignedInRequest, posted, showing_refusal
from core.models import Job
from core.trail import audit_list
from evaluation.comparison.catalogue import MODELS
from evaluation.comparison.questions import usual_horizons
from evaluation.views import study_for, unfinished
from rules.comparing import tasks
from rules.comparing.options import MOST_REPEATS, Options
from rules.comparing.wording import sources_of
from rules.held_out import FEWEST_EVENTS
from rules.language.structure import leaves
from rules.models import RuleSet, State
from rules.pages.comparison_charts import calibration_plot, curve_plots
from rules.pages.presenters import study_page
from rules.workbench import Workbench

EARLIER_SHOWN = 20
# Of all that the variables do to the risk.
STRONG_SHARE = 0.05


class CompareForm(forms.Form):
    rule_set = forms.TypedChoiceField(
        label="Which rules",
        coerce=int,
        empty_value=None,
        required=False,
        help_text="A rule set has been fitted to the development patients, so it is compared on "
        "the held-out ones. That counts as a look at them.",
    )
    models = forms.MultipleChoiceField(
        choices=[(name, model.label) for name, model in MODELS.items()],
        initial=list(MODELS),
        widget=forms.CheckboxSelectMultiple,
    )
    several_outcomes = forms.BooleanField(
        label="Train the network on shorter horizons and each event type too", required=False
    )
    repeats = forms.IntegerField(
        initial=1, min_value=1, max_value=MOST_REPEATS, help_text="With other folds each time."
    )
    grid = forms.BooleanField(label="Also try other horizons and event types", required=False)
    horizons = forms.CharField(label="Horizons to try", required=False)

    def __init__(self, bench: Workbench, **bound: Any) -> None:
        super().__init__(**bound)
        sets = [(each.pk, str(each)) for each in bench.study.rule_sets.all()]
        self.fields["rule_set"].choices = [("", "Learned anew in each fold"), *sets]  # type: ignore[attr-defined]
        usual = usual_horizons(bench.table.clock, bench.opened.horizon)
        self.fields["horizons"].help_text = f"By default {', '.join(map(str, usual))}."

    def options(self) -> Options:
        given = {name: value for name, value in self.cleaned_data.items() if name != "rule_set"}
        return Options(**given | {"horizons": given["horizons"].replace(",", " ").split()})


def compare(request: SignedInRequest, pk: int) -> HttpResponse:
    bench = Workbench(study_for(request, pk))
    form = CompareForm(bench, **posted(request))
    if form.is_valid():
        with showing_refusal(request):
            options, rule_set = form.options(), form.cleaned_data["rule_set"]
            job = tasks.start_comparison(
                by=request.user, study=bench.study, options=options, rule_set=rule_set
            )
            return redirect("comparison", job.pk)
    earlier = tasks.comparisons(request.user).filter(arguments__study=pk).select_related("by")
    return study_page(
        request, "comparison/start", bench, form=form, earlier=earlier[:EARLIER_SHOWN]
    )


def comparison(request: SignedInRequest, pk: int) -> HttpResponse:
    job: Job = get_object_or_404(tasks.comparisons(request.user), pk=pk)
    study = study_for(request, job.arguments["study"])
    if page := unfinished(request, job, study, "Comparing"):
        return page
    assert job.result
    bench, result, options = Workbench(study), job.result, job.arguments["options"]
    audit_list(request.user, "the cases", study)
    with_events = bench.table.patients.index[bench.scorer.labels.event_patient[bench.scorer.events]]
    return study_page(
        request,
        "comparison/result",
        bench,
        job=job,
        result=result,
        too_few=result["events"] < FEWEST_EVENTS,
        plots=[*curve_plots(result["models"]), calibration_plot(result["models"])],
        columns=max((cell["models"] for cell in result["grid"]), key=len, default=[]),
        best=MODELS[result["best"]].label,
        first=MODELS[options["models"][0]].label,
        models={name: MODELS[name].label for name in options["models"]},
        patients=with_events.unique()[:500],
        **_leads(bench, result["variables"]),
    )


@require_POST
def explain(request: SignedInRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(tasks.comparisons(request.user), pk=pk)
    patient, model = (request.POST.get(name, "").strip() for name in ("patient", "model"))
    with showing_refusal(request):
        job = tasks.start_explaining(
            by=request.user, comparison=found, patient=patient, model=model
        )
        return redirect("explanation", job.pk)
    return redirect("comparison", pk)


def explanation(request: SignedInRequest, pk: int) -> HttpResponse:
    job: Job = get_object_or_404(tasks.explanations(request.user), pk=pk)
    study = study_for(request, job.arguments["study"])
    if page := unfinished(request, job, study, "Explaining"):
        return page
    assert job.result
    bench = Workbench(study)
    bench.look_at(by=request.user, patient=job.result["patient"])
    highest = max(job.result["rows"], key=lambda row: row["risk"])
    model = MODELS[job.result["model"]].label
    return study_page(request, "comparison/patient", bench, job=job, highest=highest, model=model)


def _leads(bench: Workbench, variables: list[dict[str, Any]]) -> dict[str, Any]:
    """Each variable, whether the study's latest draft uses it, and a link that tries it there."""
    drafts = bench.study.rule_sets.filter(state=State.DRAFT)
    draft = drafts.exclude(origin=RuleSet.Origin.BASELINE).first()
    rules = draft.latest().active if draft else []
    used = {name for rule in rules for leaf in leaves(rule.clauses) for name in sources_of(leaf)}

    def link(each: dict[str, Any]) -> str:
        if each["source"] in used or each["share"] < STRONG_SHARE or not each["rule"]:
            return ""
        if draft:
            return f"{draft.get_absolute_url()}?{urlencode({'add': each['rule']})}#editor"
        return f"{reverse('write', args=[bench.study.pk])}?{urlencode({'rules': each['rule']})}"

    return {"draft": draft, "leads": [(v, v["source"] in used, link(v)) for v in variables]}
