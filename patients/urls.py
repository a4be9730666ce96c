from django.urls import path, register_converter
from django.urls.converters import StringConverter

from patients import views
from patients.models import NAME_PATTERN


class CohortName(StringConverter):
    regex = NAME_PATTERN


register_converter(CohortName, "cohort")

urlpatterns = [
    path("import/", views.upload, name="new-cohort"),
    path("cohorts/<cohort:name>/", views.cohort, name="cohort"),
    path("cohorts/<cohort:name>/import/", views.upload, name="import"),
    path("cohorts/<cohort:name>/patients/", views.patients, name="patients"),
    path("patients/<int:pk>/", views.patient, name="patient"),
]
