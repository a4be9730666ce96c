"""A rule set as a file to download."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from rules.models import RuleSet


def rules_file(rule_set: RuleSet, *, as_json: bool) -> HttpResponse:
    document = rule_set.latest().document()
    name = content_disposition_header(True, f"rules-{rule_set.pk}.{'json' if as_json else 'txt'}")
    return HttpResponse(
        document.as_json() if as_json else document.as_text(),
        content_type="application/json" if as_json else "text/plain; charset=utf-8",
        headers={"Content-Disposition": name},
    )
