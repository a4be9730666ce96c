"""The sections of a cohort, and which of them a page belongs to."""

import re
from dataclasses import dataclass

from django import template
from django.urls import reverse

from core.rights import Right
from patients.models import Cohort

register = template.Library()


@dataclass(frozen=True)
class Section:
    label: str
    page: str
    right: Right
    routes: str  # A pattern for the routes of its pages.


SECTIONS = (
    Section("Overview", "cohort", Right.READ_PATIENTS, ":name>/$"),
    Section("Patients", "patients", Right.READ_PATIENTS, "patients/|erased/"),
    Section("Variables", "variables", Right.READ_PATIENTS, "variables/|quality/"),
    Section(
        "Studies and rules",
        "studies",
        Right.STUDY,
        "studies/|comparisons/|explanations/|^(rule-sets|jobs)/(?!.*(performance|questions))",
    ),
    Section("Released", "releases", Right.READ_PATIENTS, "releases/|alert-settings/|performance/"),
    Section("Questions", "questions", Right.STUDY, "question"),
    Section("Import", "import", Right.IMPORT, "import|uploads/"),
)


@register.simple_tag(takes_context=True)
def sections(context: template.RequestContext, cohort: Cohort) -> list[tuple[str, str, bool]]:
    """The label and address of each that the user may open, and whether this page is in it."""
    match, may = context.request.resolver_match, context["user"].may
    route = match.route if match else ""
    return [
        (each.label, reverse(each.page, args=[cohort.name]), bool(re.search(each.routes, route)))
        for each in SECTIONS
        if may[each.right.name]
    ]
