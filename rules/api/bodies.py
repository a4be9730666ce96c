"""What the calls take."""

from typing import Any

from rest_framework import serializers

from evaluation.models import LEAST_MISS_COST, MOST_MISS_COST
from patients.scores import PARTS
from rules.learning.run import DEFAULT_LEARNER, LEARNERS
from rules.models import RELEASED, Status, Verdict
from rules.standards import DEFINITIONS
from rules.verdicts import LONGEST_COMMENT

Body = serializers.Serializer[Any]


def _rules(**options: Any) -> serializers.CharField:
    options.setdefault("help_text", "Rules as text, one a line, or an exported JSON file.")
    return serializers.CharField(allow_blank=True, trim_whitespace=False, **options)


def _miss_cost(help_text: str) -> serializers.FloatField:
    return serializers.FloatField(
        required=False, min_value=LEAST_MISS_COST, max_value=MOST_MISS_COST, help_text=help_text
    )


def _reason() -> serializers.CharField:
    return serializers.CharField(default="", allow_blank=True, max_length=LONGEST_COMMENT)


def _version(**options: Any) -> serializers.IntegerField:
    help_text = "The version that you saw. If the rules have changed since, the answer is 409."
    return serializers.IntegerField(min_value=1, help_text=help_text, **options)


class Rules(Body):
    rules = _rules()


class Score(Rules):
    miss_cost = _miss_cost("By default the study's.")


class Write(Rules):
    name = serializers.CharField(required=False, max_length=120)


class Edit(Rules):
    before = _rules()


class ForPatient(Rules):
    patient = serializers.CharField(help_text="The clinic's id of a development patient.")


class OneRule(Body):
    rule = serializers.CharField(help_text="One rule as text.")


class AddRule(OneRule):
    reason = _reason()


class Sweep(OneRule):
    path = serializers.ListField(
        child=serializers.IntegerField(min_value=0),
        min_length=1,
        help_text="The clause's position from 0, then its position in each group on the way.",
    )


class Suggest(OneRule):
    others = _rules(default="", help_text="The set's other rules.")


class Learn(Body):
    learner = serializers.ChoiceField(list(LEARNERS), default=DEFAULT_LEARNER)
    miss_cost = _miss_cost("For learning alone. By default the study's.")
    budget = serializers.FloatField(required=False, help_text="The most alerts per 100 diary days.")
    banned_variables = serializers.ListField(child=serializers.CharField(), required=False)
    banned_words = serializers.ListField(child=serializers.CharField(), required=False)


class Finding(Body):
    variable = serializers.CharField(allow_blank=True, help_text="Empty if it is not recorded.")
    threshold = serializers.JSONField(
        required=False, allow_null=True, help_text="A number, or for nicotine a word."
    )


class Baseline(Body):
    mapping = serializers.DictField(
        child=Finding(), default=dict, help_text="Overrides the proposed mapping."
    )


class PartChoice(Body):
    variable = serializers.CharField(allow_blank=True, help_text="Empty if it is not recorded.")
    when = serializers.CharField(
        required=False, help_text="When a number is abnormal, such as >= 38. Not for vital signs."
    )


class Parts(Body):
    parts = serializers.DictField(
        child=PartChoice(),
        default=dict,
        help_text=f"Overrides the proposal for: {', '.join(PARTS)}.",
    )
    limit = serializers.CharField(
        required=False, help_text="How long a reading is carried forward."
    )


class Standard(Parts):
    name = serializers.CharField(help_text=f"One of {', '.join(DEFINITIONS)}.")


class ChangeRule(Body):
    version = _version()
    rule = serializers.CharField(required=False, help_text="The rule's new text.")
    status = serializers.ChoiceField(Status.choices, required=False)
    reason = _reason()


class Restore(Body):
    version = _version()
    number = serializers.IntegerField(help_text="The version to go back to.")


class Copy(Body):
    study = serializers.IntegerField(required=False, help_text="By default the same study.")


class Seen(Body):
    version = _version(required=False)


class Move(Seen):
    reason = _reason()


class Release(Move):
    mode = serializers.ChoiceField([state.value for state in RELEASED])


class GiveVerdict(Body):
    version = _version()
    key = serializers.IntegerField()
    choice = serializers.ChoiceField(Verdict.Choice.choices)
    comment = _reason()
    settles = serializers.BooleanField(default=False, help_text="Ends a disagreement.")


class Pair(Body):
    old = serializers.IntegerField()
    new = serializers.IntegerField()


class Margin(Body):
    margin = serializers.FloatField(default=0.1, min_value=0.01, max_value=0.5)
