"""What the standard scores would catch in a study, and the way to a draft of one."""

from collections.abc import Mapping
from typing import cast

from django.http import HttpResponse
from django.shortcuts import redirect

from core.forms import SignedInRequest, showing_refusal
from evaluation.views import study_for
from patients.clock import Duration
from patients.features import Kind
from patients.scores import NEWS2, SYMPTOMS
from rules.pages.parts import part_fields, sent_choices
from rules.pages.presenters import study_page
from rules.standard_drafts import create_standard, offers
from rules.standards import usual_limit
from rules.workbench import Workbench


def standards(request: SignedInRequest, pk: int) -> HttpResponse:
    study, data = study_for(request, pk), cast(Mapping[str, str], request.POST)
    bench, chosen, typed = Workbench(study), sent_choices(data), data.get("limit", "").strip()
    found = []
    with showing_refusal(request):
        limit = Duration.parse(typed) if typed else None
        found = offers(study, chosen, limit)
        if name := data.get("name"):
            return redirect(
                create_standard(by=request.user, study=study, name=name, chosen=chosen, limit=limit)
            )
    usable = [(each.label, each.figures) for each in found if each.figures and not each.looks_ahead]
    context = {
        "offers": found,
        "best": min(usable, key=lambda pair: pair[1].cost, default=None),
        "vital_signs": part_fields(bench, NEWS2, chosen),
        "symptoms": part_fields(bench, SYMPTOMS, chosen),
        "limit": typed,
        "usual": [usual_limit(kind, bench.table.clock) for kind in (Kind.NEWS2, Kind.COPD_ALL)],
    }
    return study_page(request, "standards", bench, **context)
