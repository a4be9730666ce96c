from django.urls import path

from evaluation import views
from evaluation.assessment import pages as assessment

urlpatterns = [
    path("cohorts/<cohort:name>/studies/new/", views.new_study, name="new-study"),
    path("studies/<int:pk>/refresh/", views.refresh, name="refresh-study"),
    path("studies/<int:pk>/export/", views.export, name="export-study"),
    path("studies/<int:pk>/assessment/", assessment.assessment, name="assessment"),
    path("jobs/<int:pk>/assessment/", assessment.result, name="assessment-result"),
]
