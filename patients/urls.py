from django.urls import path, register_converter
from django.urls.converters import StringConverter

from patients import import_pages, variable_pages, views
from patients.models import NAME_PATTERN


class CohortName(StringConverter):
    regex = NAME_PATTERN


register_converter(CohortName, "cohort")

urlpatterns = [
    path("import/", import_pages.choose_files, name="new-cohort"),
    path("cohorts/<cohort:name>/", views.cohort, name="cohort"),
    path("cohorts/<cohort:name>/import/", import_pages.choose_files, name="import"),
    path("cohorts/<cohort:name>/imports/<int:pk>/undo/", import_pages.undo, name="undo-import"),
    path("cohorts/<cohort:name>/mappings/<int:pk>/forget/", import_pages.forget, name="forget"),
    path("cohorts/<cohort:name>/export/", import_pages.export, name="export-cohort"),
    path("uploads/<int:pk>/", import_pages.upload, name="upload"),
    path("cohorts/<cohort:name>/variables/", variable_pages.variables, name="variables"),
    path("cohorts/<cohort:name>/quality/", variable_pages.quality, name="quality"),
    path("variables/<int:pk>/", variable_pages.variable, name="variable"),
    path("variables/<int:pk>/merge/", variable_pages.merge, name="merge-variable"),
    path("cohorts/<cohort:name>/patients/", views.patients, name="patients"),
    path("patients/<int:pk>/", views.patient, name="patient"),
]
