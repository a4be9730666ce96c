"""The validation report, and the rules file that it offers."""

import numpy as np
from django.http import HttpResponse
from django.shortcuts import render

from core.forms import SignedInRequest
from patients.summary import describe_patients
from rules.exporting import rules_file
from rules.pages.history import shown_saves
from rules.pages.presenters import Review, rule_set_for, study_facts
from rules.pages.signoff import look_context
from rules.report import report_on
from rules.signoff import transitions_of
from rules.verdicts import opinions_seen_by

MARGINS = (5, 10, 15, 20)


def report(request: SignedInRequest, pk: int) -> HttpResponse:
    review = Review(rule_set_for(request, pk))
    rule_set, table = review.rule_set, review.bench.table
    margin = next((each for each in MARGINS if str(each) == request.GET.get("margin")), 10)
    content = report_on(rule_set, review.bench, margin / 100)
    context = review.context(
        report=content,
        results=[each for each in (content.held_out, content.development) if each],
        columns=[
            (name, figures)
            for name, figures in [
                ("Development", content.development.figures),
                ("Cross-validated", content.cross_validated),
                ("Held-out", content.held_out and content.held_out.figures),
            ]
            if figures
        ],
        **study_facts(review.bench),
        period=[
            review.bench.words.when(start)
            for start in table.clock.starts_of(np.sort(table.step)[[0, -1]] if len(table) else [])
        ],
        demographics=describe_patients(table.patients, review.bench.speaker.variables),
        saves=shown_saves(list(rule_set.versions.select_related("by")), review)[::-1],
        sheets=[each for each in opinions_seen_by(request.user, rule_set) if each.verdicts],
        transitions=transitions_of(rule_set).reverse(),
        margins=MARGINS,
        margin=margin,
        **look_context(review),
    )
    return render(request, "rules/report.html", context)


def download(request: SignedInRequest, pk: int, ending: str) -> HttpResponse:
    return rules_file(rule_set_for(request, pk), as_json=ending == "json")
