"""What the calls give."""

from typing import Any

from rest_framework import serializers

from core.api.schema import describing
from evaluation.figures import Figures
from rules.held_out import Rival, looks_at_cohort
from rules.insight.explanation import Explanation
from rules.insight.mentions import Mentions
from rules.language.structure import Level
from rules.models import RuleSet, Status
from rules.signoff import transitions_of
from rules.workbench import Workbench

Answer = serializers.Serializer[Any]


class Authored(Answer):
    by = serializers.CharField(source="author")
    at = serializers.DateTimeField()


class Entry(Answer):
    key = serializers.IntegerField(help_text="The rule's number in its set.")
    text = serializers.CharField()
    status = serializers.ChoiceField(Status.choices)


class Change(Answer):
    key = serializers.IntegerField()
    old = Entry(allow_null=True)
    new = Entry(allow_null=True)


class Save(Authored):
    number = serializers.IntegerField()
    summary = serializers.CharField()
    reason = serializers.CharField()
    rules = Entry(many=True)


class Moved(Authored):
    version = serializers.IntegerField(source="version.number")
    state = serializers.CharField()
    reason = serializers.CharField()


class Opinion(Authored):
    text = serializers.CharField(help_text="The rule as it was judged.")
    choice = serializers.CharField()
    comment = serializers.CharField()
    settles = serializers.BooleanField()


class Opinions(Answer):
    key = serializers.IntegerField(source="entry.key")
    verdicts = Opinion(many=True)
    hidden = serializers.IntegerField(help_text="Verdicts that you see after giving your own.")
    disagree = serializers.BooleanField()


class Checked(describing(Figures)):  # type: ignore[misc]
    """Figures on held-out patients, and how they compare."""

    rivals = describing(Rival)(many=True)
    enough_events = serializers.BooleanField()
    has_baseline = serializers.BooleanField()
    seen_patients = serializers.IntegerField(help_text="Used by a study with no held-out share.")
    conclusion = serializers.CharField()
    looks = serializers.IntegerField(
        help_text="At this cohort's held-out patients, this one included."
    )


class Looked(Authored):
    version = serializers.IntegerField(source="version.number")
    result = serializers.DictField()


class Explained(describing(Explanation)):  # type: ignore[misc]
    key = serializers.IntegerField()
    text = serializers.CharField()
    sentence = serializers.CharField()
    mentions = describing(Mentions)(many=True)


class ExplainedSet(Answer):
    figures = describing(Figures)()
    workload = serializers.DictField(
        child=serializers.IntegerField(), help_text=f"Alerts by level: {', '.join(Level)}."
    )
    rules = Explained(many=True)


class Listed(serializers.ModelSerializer[RuleSet]):
    cohort = serializers.CharField(source="cohort.name")
    by = serializers.CharField(source="author")

    class Meta:
        model = RuleSet
        ref_name = "RuleSetSummary"
        fields = ["id", "name", "cohort", "study", "parent", "origin", "state", "by", "at"]


class Whole(Listed):
    version = serializers.IntegerField()
    rules = Entry(many=True)
    development = describing(Figures)()
    transitions = Moved(many=True)
    looks = serializers.IntegerField(help_text="At this cohort's held-out patients.")

    class Meta(Listed.Meta):
        ref_name = "RuleSet"
        fields = [
            *Listed.Meta.fields,
            "provenance",
            "version",
            "rules",
            "development",
            "transitions",
            "looks",
        ]


def whole(rule_set: RuleSet) -> dict[str, Any]:
    latest = rule_set.latest()
    return {
        **Listed(rule_set).data,
        "provenance": rule_set.provenance,
        "version": latest.number,
        "rules": latest.rules,
        "development": Workbench(rule_set.study).figures(latest.active).as_dict(),
        "transitions": Moved(transitions_of(rule_set), many=True).data,
        "looks": looks_at_cohort(rule_set),
    }
