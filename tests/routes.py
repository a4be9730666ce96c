"""Who may reach what. test_access.py fails until a new route or method is listed here.

A line is the methods, the address, who reaches it, and what to send. A name in braces is a
record of tests/world.py: such a line holds for members of that record's cohort, and is closed
to everyone else. What is sent must be good enough to get as far as the check of the right.
"""

from dataclasses import dataclass

from django.core.files.uploadedfile import SimpleUploadedFile

NOBODY = frozenset()
ADMIN, NURSE, REVIEWER = {"admin"}, {"nurse"}, {"reviewer"}
IMPORTERS = {"scientist", "admin"}
STUDENTS = {"reviewer", "scientist", "admin"}
READERS = {"reviewer", "scientist", "nurse", "admin"}
CARERS = {"reviewer", "nurse"}
POSTERS = {"nurse", "device"}
SIGNED_IN = READERS | {"device"}
PUBLIC = SIGNED_IN | {"signed out"}
# The world's upload is the scientist's, and its token the nurse's.
UPLOADER, TOKEN_HOLDER = {"scientist"}, NURSE

RULE = "if pain >= 50 then call"
RULES = {"rules": RULE}
WHY = {"reason": "For a test."}
STEP = {"key": 1, "version": 1}
VERDICT = {**STEP, "choice": "keep"}
FILES = {"files": [b"patient,time,variable,value\nP01,2024-05-01,pain,5\n"]}
ENTRY = {"patient": "P31", "time": "{now}", "variable": "pain", "value": 70}
VISIT = {"type": "unplanned visit", "time": "{now}"}
BUNDLE = {"resourceType": "Bundle", "type": "collection", "entry": []}


def console(model, record, *, add=NOBODY, change=NOBODY):
    return [
        ("GET POST", f"/admin/{model}/", ADMIN),
        ("GET POST", f"/admin/{model}/add/", add),
        ("GET", f"/admin/{model}/{record}/", ADMIN),
        ("GET", f"/admin/{model}/{record}/history/", ADMIN),
        ("GET", f"/admin/{model}/{record}/change/", ADMIN),
        ("POST", f"/admin/{model}/{record}/change/", change),
        ("GET POST", f"/admin/{model}/{record}/delete/", NOBODY, {"post": "yes"}),
    ]


# fmt: off
TABLE = [
    ("GET POST", "/sign-in/", PUBLIC),
    ("GET POST", "/session/", PUBLIC),
    ("POST", "/sign-out/", SIGNED_IN),
    ("GET", "/account/", SIGNED_IN),
    ("GET POST", "/account/password/", SIGNED_IN),
    ("GET POST", "/account/two-factor/", SIGNED_IN),
    ("GET POST", "/account/two-factor/off/", SIGNED_IN),
    ("POST", "/tokens/{token}/revoke/", TOKEN_HOLDER),

    ("GET", "/", READERS),
    ("GET POST", "/import/", IMPORTERS),
    ("GET", "/cohorts/{cohort}/", READERS),
    ("GET", "/cohorts/{cohort}/patients/", READERS),
    ("GET", "/cohorts/{cohort}/variables/", READERS),
    ("GET", "/cohorts/{cohort}/quality/", READERS),
    ("GET POST", "/cohorts/{cohort}/import/", IMPORTERS, FILES),
    ("POST", "/cohorts/{cohort}/imports/{import}/undo/", IMPORTERS),
    ("POST", "/cohorts/{cohort}/mappings/{mapping}/forget/", IMPORTERS),
    ("POST", "/cohorts/{cohort}/export/", IMPORTERS),
    ("GET POST", "/uploads/{upload}/", UPLOADER, {"discard": ""}),
    ("GET POST", "/variables/{variable}/", IMPORTERS),
    ("POST", "/variables/{variable}/merge/", IMPORTERS, {"into": "{twin}"}),
    ("GET", "/patients/{patient}/", READERS),
    ("POST", "/patients/{patient}/export/", IMPORTERS),
    ("GET POST", "/patients/{patient}/erase/", ADMIN, {"confirm": "P30"}),
    ("GET", "/patients/{patient}/trail/", ADMIN),
    ("GET", "/cohorts/{cohort}/erased/", ADMIN),

    ("GET", "/cohorts/{cohort}/studies/", STUDENTS),
    ("GET POST", "/cohorts/{cohort}/studies/new/", STUDENTS),
    ("GET", "/studies/{study}/", STUDENTS),
    ("POST", "/studies/{study}/refresh/", STUDENTS),
    ("POST", "/studies/{study}/export/", IMPORTERS, {"format": "csv"}),
    ("GET POST", "/studies/{study}/assessment/", STUDENTS),
    ("GET POST", "/studies/{study}/learn/", STUDENTS),
    ("POST", "/studies/{study}/learn/default/", STUDENTS),
    ("POST", "/studies/{study}/trade-off/", STUDENTS),
    ("GET POST", "/studies/{study}/baseline/", STUDENTS),
    ("GET POST", "/studies/{study}/standards/", STUDENTS),
    ("GET POST", "/studies/{study}/compare/", STUDENTS),
    ("GET POST", "/studies/{study}/write/", STUDENTS, RULES),
    ("GET POST", "/jobs/{job}/", STUDENTS),
    ("GET POST", "/jobs/{search}/assessment/", STUDENTS),
    ("GET POST", "/jobs/{fitting}/questions/", STUDENTS),
    ("GET POST", "/comparisons/{comparison}/", STUDENTS),
    ("POST", "/comparisons/{comparison}/explain/", STUDENTS, {"patient": "{code}"}),
    ("GET POST", "/explanations/{explanation}/", STUDENTS),

    ("GET", "/rule-sets/{draft}/", STUDENTS),
    ("POST", "/rule-sets/{draft}/decide/", STUDENTS, {**STEP, "do": "removed"}),
    ("POST", "/rule-sets/{draft}/edit/", STUDENTS, {**STEP, "do": "open"}),
    ("POST", "/rule-sets/{draft}/suggest/", STUDENTS, {**STEP, "do": "suggest"}),
    ("GET POST", "/rule-sets/{draft}/learn/", STUDENTS),
    ("POST", "/rule-sets/{draft}/find-rule/", STUDENTS),
    ("GET", "/rule-sets/{draft}/cases/", STUDENTS),
    ("GET", "/rule-sets/{draft}/patient/?patient={code}", STUDENTS),
    ("GET", "/rule-sets/{draft}/verdicts/", STUDENTS),
    ("POST", "/rule-sets/{draft}/verdicts/", REVIEWER, VERDICT),
    ("GET", "/rule-sets/{draft}/sign-off/", STUDENTS),
    ("POST", "/rule-sets/{submitted}/sign-off/", REVIEWER, {"to": "approved", "version": 1}),
    ("POST", "/rule-sets/{draft}/check/", STUDENTS, {"version": 1}),
    ("POST", "/rule-sets/{draft}/copy/", STUDENTS),
    ("GET POST", "/rule-sets/{draft}/history/", STUDENTS, {"version": 1, "number": 1}),
    ("GET", "/rule-sets/{draft}/report/", STUDENTS),
    ("GET", "/rule-sets/{draft}/rules.txt", STUDENTS),
    ("GET", "/rule-sets/{draft}/rules.json", STUDENTS),
    ("GET POST", "/rule-sets/{live}/performance/", STUDENTS),

    ("GET", "/alerts/", READERS),
    ("GET", "/alerts/?show=silent", STUDENTS),
    ("GET", "/alerts/pulse/", READERS),
    ("GET", "/alerts/{alert}/", READERS),
    ("POST", "/alerts/{alert}/", CARERS, {"step": "claim"}),
    ("GET POST", "/patients/{patient}/enter/", NURSE),
    ("GET", "/cohorts/{cohort}/not-reporting/", READERS),
    ("GET", "/cohorts/{cohort}/releases/", READERS),
    ("POST", "/cohorts/{cohort}/releases/", REVIEWER, {"to": "{retired}", **WHY}),
    ("GET POST", "/cohorts/{cohort}/alert-settings/", ADMIN),
    ("POST", "/cohorts/{cohort}/export-alerts/", IMPORTERS),
    ("GET POST", "/cohorts/{cohort}/questions/", STUDENTS),
    ("GET POST", "/questionnaires/{questionnaire}/", STUDENTS),
    ("POST", "/targets/{target}/", ADMIN, {"remove": ""}),

    ("GET", "/admin/", ADMIN),
    ("GET", "/admin/core/", ADMIN),
    ("GET", "/admin/jsi18n/", ADMIN),
    ("POST", "/admin/logout/", ADMIN),
    ("GET POST", "/admin/password_change/", SIGNED_IN),
    ("GET", "/admin/password_change/done/", ADMIN),
    ("GET POST", "/admin/login/", NOBODY),
    ("GET", "/admin/r/{cohort_type}/{cohort_id}/", NOBODY),
    ("GET", "/admin/autocomplete/?app_label=patients&model_name=cohort&field_name=members", ADMIN),
    ("GET", "/admin/nothing/here/", NOBODY),
    ("GET POST", "/admin/core/user/{user}/password/", ADMIN),
    *console("core/user", "{user}", add=ADMIN, change=ADMIN),
    *console("core/token", "{token}", add=ADMIN),
    *console("core/job", "{job}"),
    *console("core/auditrecord", "{record}"),
    *console("patients/cohort", "{cohort_id}", add=ADMIN, change=ADMIN),
    *console("patients/variable", "{variable}", change=ADMIN),

    ("GET", "/api/v1/docs/", SIGNED_IN),
    ("GET", "/api/v1/schema/", SIGNED_IN),
    ("GET POST", "/api/nothing/here/", NOBODY),
    ("GET", "/api/v1/tokens/", SIGNED_IN),
    ("DELETE", "/api/v1/tokens/{token}/", TOKEN_HOLDER),

    ("GET", "/api/v1/cohorts/", READERS),
    ("POST", "/api/v1/cohorts/", IMPORTERS, {"name": "new"}),
    ("GET", "/api/v1/cohorts/{cohort}/", READERS),
    ("GET", "/api/v1/cohorts/{cohort}/summary/", READERS),
    ("GET", "/api/v1/cohorts/{cohort}/quality/", READERS),
    ("GET", "/api/v1/cohorts/{cohort}/variables/", READERS),
    ("GET", "/api/v1/cohorts/{cohort}/events/", READERS),
    ("GET", "/api/v1/cohorts/{cohort}/export/", IMPORTERS),
    ("GET", "/api/v1/cohorts/{cohort}/imports/", READERS),
    ("POST", "/api/v1/cohorts/{cohort}/imports/", IMPORTERS, FILES),
    ("POST", "/api/v1/cohorts/{cohort}/imports/{import}/undo/", IMPORTERS),
    ("GET", "/api/v1/cohorts/{cohort}/mappings/", IMPORTERS),
    ("DELETE", "/api/v1/cohorts/{cohort}/mappings/{mapping}/", IMPORTERS),
    ("GET", "/api/v1/uploads/", IMPORTERS),
    ("POST", "/api/v1/uploads/", IMPORTERS, {"cohort": "{cohort}", **FILES}),
    ("GET PATCH DELETE", "/api/v1/uploads/{upload}/", UPLOADER),
    ("POST", "/api/v1/uploads/{upload}/confirm/", UPLOADER),
    ("GET", "/api/v1/variables/{variable}/", READERS),
    ("PATCH", "/api/v1/variables/{variable}/", IMPORTERS, {"label": "Ache"}),
    ("POST", "/api/v1/variables/{variable}/merge/", IMPORTERS, {"into": "{twin}"}),
    ("GET", "/api/v1/patients/", READERS),
    ("GET", "/api/v1/patients/{patient}/", READERS),
    ("GET", "/api/v1/patients/{patient}/export/", IMPORTERS),
    ("GET POST", "/api/v1/patients/{patient}/erasure/", ADMIN, {"confirm": "P30"}),
    ("GET", "/api/v1/patients/{patient}/trail/", ADMIN),
    ("GET", "/api/v1/cohorts/{cohort}/erasures/", ADMIN),

    ("GET", "/api/v1/studies/", STUDENTS),
    ("POST", "/api/v1/studies/", STUDENTS, {"cohort": "{cohort}"}),
    ("GET", "/api/v1/studies/{study}/", STUDENTS),
    ("POST", "/api/v1/studies/{study}/export/", IMPORTERS, {"format": "csv"}),
    ("POST", "/api/v1/studies/{study}/refresh/", STUDENTS),
    ("GET POST", "/api/v1/studies/{study}/baseline/", STUDENTS),
    ("POST", "/api/v1/studies/{study}/score/", STUDENTS, RULES),
    ("POST", "/api/v1/studies/{study}/cases/", STUDENTS, RULES),
    ("POST", "/api/v1/studies/{study}/explain/", STUDENTS, RULES),
    ("POST", "/api/v1/studies/{study}/effect/", STUDENTS, {**RULES, "before": ""}),
    ("POST", "/api/v1/studies/{study}/firings/", STUDENTS, {**RULES, "patient": "{code}"}),
    ("POST", "/api/v1/studies/{study}/suggestions/", STUDENTS, {"rule": RULE}),
    ("POST", "/api/v1/studies/{study}/thresholds/", STUDENTS, {"rule": RULE, "path": [0]}),
    ("POST", "/api/v1/studies/{study}/learn/", STUDENTS),
    ("POST", "/api/v1/studies/{study}/trade-off/", STUDENTS),
    ("GET POST", "/api/v1/studies/{study}/rule-sets/", STUDENTS, RULES),
    ("POST", "/api/v1/studies/{study}/score-standards/", STUDENTS),
    ("POST", "/api/v1/studies/{study}/standards/", STUDENTS, {"name": "mews"}),
    ("GET POST", "/api/v1/studies/{study}/comparisons/", STUDENTS),
    ("GET POST", "/api/v1/studies/{study}/assessments/", STUDENTS),
    ("GET", "/api/v1/studies/{study}/groups/", STUDENTS),
    ("GET", "/api/v1/comparisons/{comparison}/", STUDENTS),
    ("POST", "/api/v1/comparisons/{comparison}/explain/", STUDENTS, {"patient": "{code}"}),
    ("GET", "/api/v1/jobs/", STUDENTS),
    ("GET", "/api/v1/jobs/{job}/", STUDENTS),
    ("POST", "/api/v1/jobs/{job}/cancel/", STUDENTS),

    ("GET", "/api/v1/rule-sets/", STUDENTS),
    ("GET", "/api/v1/rule-sets/{draft}/", STUDENTS),
    ("GET", "/api/v1/rule-sets/{draft}/text/", STUDENTS),
    ("GET", "/api/v1/rule-sets/{draft}/json/", STUDENTS),
    ("GET", "/api/v1/rule-sets/{draft}/looks/", STUDENTS),
    ("GET", "/api/v1/rule-sets/{draft}/report/", STUDENTS),
    ("GET", "/api/v1/rule-sets/{draft}/versions/", STUDENTS),
    ("GET", "/api/v1/rule-sets/{draft}/differences/?old=1&new=1", STUDENTS),
    ("POST", "/api/v1/rule-sets/{draft}/rules/", STUDENTS, {"rule": RULE}),
    ("PATCH", "/api/v1/rule-sets/{draft}/rules/1/", STUDENTS, {"version": 1, "rule": RULE}),
    ("POST", "/api/v1/rule-sets/{draft}/restore/", STUDENTS, {"version": 1, "number": 1}),
    ("POST", "/api/v1/rule-sets/{draft}/copy/", STUDENTS),
    ("POST", "/api/v1/rule-sets/{draft}/learn/", STUDENTS),
    ("POST", "/api/v1/rule-sets/{draft}/find-rule/", STUDENTS),
    ("POST", "/api/v1/rule-sets/{draft}/check/", STUDENTS),
    ("GET", "/api/v1/rule-sets/{draft}/verdicts/", STUDENTS),
    ("POST", "/api/v1/rule-sets/{draft}/verdicts/", REVIEWER, VERDICT),
    ("POST", "/api/v1/rule-sets/{draft}/submit/", REVIEWER, WHY),
    ("POST", "/api/v1/rule-sets/{submitted}/approve/", REVIEWER, WHY),
    ("POST", "/api/v1/rule-sets/{submitted}/send-back/", REVIEWER, WHY),
    ("POST", "/api/v1/rule-sets/{approved}/release/", REVIEWER, {"mode": "silent", **WHY}),
    ("POST", "/api/v1/rule-sets/{live}/retire/", REVIEWER, WHY),
    ("GET", "/api/v1/rule-sets/{live}/performance/", STUDENTS),
    ("POST", "/api/v1/rule-sets/{live}/study-again/", STUDENTS),

    ("POST", "/api/v1/cohorts/{cohort}/entries/", POSTERS, [ENTRY]),
    ("POST", "/api/v1/cohorts/{cohort}/bundles/", POSTERS, BUNDLE),
    ("GET", "/api/v1/cohorts/{cohort}/next-questions/?patient=P30", SIGNED_IN),
    ("GET", "/api/v1/cohorts/{cohort}/export-alerts/", IMPORTERS),
    ("GET", "/api/v1/cohorts/{cohort}/nameless-lines/", READERS),
    ("GET", "/api/v1/cohorts/{cohort}/not-reporting/", READERS),
    ("GET", "/api/v1/cohorts/{cohort}/unlisted-patients/", READERS),
    ("GET", "/api/v1/cohorts/{cohort}/releases/", READERS),
    ("POST", "/api/v1/cohorts/{cohort}/roll-back/", REVIEWER, WHY),
    ("GET", "/api/v1/cohorts/{cohort}/alert-settings/", READERS),
    ("PATCH", "/api/v1/cohorts/{cohort}/alert-settings/", ADMIN),
    ("POST", "/api/v1/cohorts/{cohort}/targets/", ADMIN, {"address": "https://new.invalid/"}),
    ("GET", "/api/v1/targets/", ADMIN),
    ("DELETE", "/api/v1/targets/{target}/", ADMIN),
    ("GET", "/api/v1/targets/{target}/notifications/", ADMIN),
    ("POST", "/api/v1/targets/{target}/trial/", ADMIN),
    ("GET", "/api/v1/patients/{patient}/readings/", READERS),
    ("GET", "/api/v1/patients/{patient}/corrections/", READERS),
    ("POST", "/api/v1/patients/{patient}/readings/{reading}/correct/", NURSE, {"value": 37, **WHY}),
    ("POST", "/api/v1/patients/{patient}/readings/{reading}/withdraw/", NURSE, WHY),
    ("POST", "/api/v1/patients/{patient}/events/", NURSE, VISIT),
    ("GET", "/api/v1/alerts/", READERS),
    ("GET", "/api/v1/alerts/?mode=silent", STUDENTS),
    ("GET", "/api/v1/alerts/health/", READERS),
    ("GET", "/api/v1/alerts/{alert}/", READERS),
    ("POST", "/api/v1/alerts/{alert}/claim/", CARERS),
    ("POST", "/api/v1/alerts/{alert}/hand-back/", CARERS),
    ("POST", "/api/v1/alerts/{alert}/note/", CARERS, {"note": "Called."}),
    ("POST", "/api/v1/alerts/{alert}/snooze/", CARERS, {"duration": "1h"}),
    ("POST", "/api/v1/alerts/{alert}/close/", CARERS, {"outcome": "advice"}),
    ("POST", "/api/v1/cohorts/{cohort}/questionnaires/", STUDENTS),
    ("GET", "/api/v1/questionnaires/", STUDENTS),
    ("GET", "/api/v1/questionnaires/{questionnaire}/", STUDENTS),
    ("POST", "/api/v1/questionnaires/{questionnaire}/use/", STUDENTS),
    ("POST", "/api/v1/questionnaires/{questionnaire}/stop/", STUDENTS),
]
# fmt: on


@dataclass(frozen=True)
class Call:
    method: str
    url: str
    who: set
    body: object
    names_a_record: bool

    @property
    def path(self):
        return self.url.partition("?")[0]

    def send(self, client):
        if self.method == "GET":
            return client.get(self.url)
        if "files" in self.body:
            files = {"files": SimpleUploadedFile("diary.csv", *self.body["files"])}
            return client.post(self.url, self.body | files)
        form = {"content_type": "application/json"} if self.url.startswith("/api/") else {}
        return getattr(client, self.method.lower())(self.url, self.body, **form)


def calls(ids):
    def filled(value):
        if isinstance(value, dict):
            return {name: filled(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(filled, value))
        return value.format_map(ids) if isinstance(value, str) else value

    return [
        Call(
            method,
            filled(url),
            who,
            filled(body[0] if body else {}),
            filled([url, *body]) != [url, *body],
        )
        for methods, url, who, *body in TABLE
        for method in methods.split()
    ]
