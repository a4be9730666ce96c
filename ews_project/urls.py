from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView, TemplateView
from drf_spectacular.views import SpectacularAPIView
from rest_framework.routers import SimpleRouter

from alerts.api.alerts import Alerts
from alerts.api.cohorts import LiveCohorts, ReleasedRuleSets, Targets
from alerts.api.questions import CohortQuestions, Questionnaires
from alerts.api.records import PatientRecords
from alerts.privacy.api import CohortPrivacy, PatientPrivacy
from core.accounts.pages import no_such_page
from core.api.account import Tokens
from core.api.errors import no_such_call
from core.api.jobs import Jobs
from evaluation.api import Studies
from evaluation.assessment.api import StudyAssessments
from patients.api import Cohorts, Patients
from patients.import_api import Uploads, Variables
from rules.api.comparisons import Comparisons, StudyComparisons
from rules.api.rule_sets import RuleSets
from rules.api.studies import StudyRules

api = SimpleRouter()
api.register("cohorts", Cohorts, "api-cohort")
api.register("patients", Patients, "api-patient")
api.register("uploads", Uploads, "api-upload")
api.register("variables", Variables, "api-variable")
api.register("studies", Studies, "api-study")
api.register("studies", StudyRules, "api-study-rules")
api.register("studies", StudyComparisons, "api-study-comparisons")
api.register("comparisons", Comparisons, "api-comparison")
api.register("studies", StudyAssessments, "api-study-assessments")
api.register("rule-sets", RuleSets, "api-rule-set")
api.register("jobs", Jobs, "api-job")
api.register("cohorts", LiveCohorts, "api-live-cohort")
api.register("patients", PatientRecords, "api-patient-records")
api.register("rule-sets", ReleasedRuleSets, "api-released")
api.register("alerts", Alerts, "api-alert")
api.register("cohorts", CohortQuestions, "api-questions")
api.register("questionnaires", Questionnaires, "api-questionnaire")
api.register("patients", PatientPrivacy, "api-patient-privacy")
api.register("cohorts", CohortPrivacy, "api-cohort-privacy")
api.register("targets", Targets, "api-target")
api.register("tokens", Tokens, "api-token")

handler500 = "core.serving.server_error"
urlpatterns = [
    path("", include("patients.urls")),
    path("", include("evaluation.urls")),
    path("", include("rules.urls")),
    path("", include("alerts.urls")),
    path("", include("core.urls")),
    # The console's own would ask for no code, and tell the address of any cohort's records.
    re_path("^admin/(?:login|r)/", no_such_page),
    path("admin/password_change/", RedirectView.as_view(pattern_name="password")),
    path("admin/", admin.site.urls),
    path("api/v1/", include(api.urls)),
    path("api/v1/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/v1/docs/", TemplateView.as_view(template_name="core/api.html"), name="api-docs"),
    re_path("^api/", no_such_call),
]
