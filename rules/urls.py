from django.urls import include, path

from rules.pages import cases, comparison, history, report, review, signoff, standards, studies

study = [
    path("", studies.study, name="study"),
    path("learn/", studies.learn, name="learn"),
    path("learn/default/", studies.learn_by_default, name="learn-by-default"),
    path("trade-off/", studies.trade_off, name="trade-off"),
    path("baseline/", studies.baseline, name="baseline"),
    path("standards/", standards.standards, name="standards"),
    path("compare/", comparison.compare, name="compare"),
    path("write/", studies.write, name="write"),
]
rule_set = [
    path("", review.review, name="review"),
    path("decide/", review.decide, name="decide"),
    path("edit/", review.edit, name="edit"),
    path("suggest/", review.suggest, name="suggest"),
    path("learn/", studies.learn_again, name="learn-again"),
    path("find-rule/", studies.find_rule, name="find-rule"),
    path("cases/", cases.cases, name="cases"),
    path("patient/", cases.patient, name="firings"),
    path("verdicts/", signoff.verdicts, name="verdicts"),
    path("sign-off/", signoff.sign_off, name="sign-off"),
    path("check/", signoff.check, name="check"),
    path("copy/", signoff.copy, name="copy"),
    path("history/", history.history, name="history"),
    path("report/", report.report, name="report"),
    path("rules.txt", report.download, {"ending": "txt"}, name="rules-text"),
    path("rules.json", report.download, {"ending": "json"}, name="rules-json"),
]
urlpatterns = [
    path("cohorts/<cohort:name>/studies/", studies.studies, name="studies"),
    path("studies/<int:pk>/", include(study)),
    path("rule-sets/<int:pk>/", include(rule_set)),
    path("comparisons/<int:pk>/", comparison.comparison, name="comparison"),
    path("comparisons/<int:pk>/explain/", comparison.explain, name="explain-risk"),
    path("explanations/<int:pk>/", comparison.explanation, name="explanation"),
    path("jobs/<int:pk>/", studies.job, name="job"),
]
