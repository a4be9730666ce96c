from django.urls import path

from alerts.pages import alert, cohorts, questions, records, worklist
from alerts.privacy import pages as privacy

urlpatterns = [
    path("", worklist.home, name="home"),
    path("alerts/", worklist.worklist, name="worklist"),
    path("alerts/pulse/", worklist.pulse, name="pulse"),
    path("alerts/<int:pk>/", alert.alert, name="alert"),
    path("patients/<int:pk>/enter/", records.enter, name="enter"),
    path("patients/<int:pk>/export/", privacy.export, name="export-patient"),
    path("patients/<int:pk>/erase/", privacy.erase, name="erase-patient"),
    path("patients/<int:pk>/trail/", privacy.trail, name="patient-trail"),
    path("cohorts/<cohort:name>/erased/", privacy.erased, name="erased"),
    path("cohorts/<cohort:name>/not-reporting/", cohorts.not_reporting, name="not-reporting"),
    path("cohorts/<cohort:name>/releases/", cohorts.releases, name="releases"),
    path("cohorts/<cohort:name>/alert-settings/", cohorts.alert_settings, name="alert-settings"),
    path("cohorts/<cohort:name>/export-alerts/", cohorts.export, name="export-alerts"),
    path("cohorts/<cohort:name>/questions/", questions.overview, name="questions"),
    path("questionnaires/<int:pk>/", questions.questionnaire, name="questionnaire"),
    path("jobs/<int:pk>/questions/", questions.job, name="questions-job"),
    path("rule-sets/<int:pk>/performance/", cohorts.performance, name="performance"),
    path("targets/<int:pk>/", cohorts.target, name="target"),
]
