from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from alerts.lines import LONGEST_TEXT
from alerts.models import (
    LONGEST_NOTE,
    NURSE_OUTCOMES,
    Activity,
    Alert,
    AskedTest,
    Correction,
    Finding,
    Notification,
    Policy,
    Target,
    UnreadLine,
)
from alerts.records import value_of
from alerts.wording import task
from core.api.schema import describing
from patients.files.variables import LONGEST_NAME
from patients.models import Event, Reading
from patients.serializers import PatientSerializer, ReadingSerializer
from rules.insight.cases import ClauseValue
from rules.language.structure import Level
from rules.models import RELEASED

LEVELS = [(level.value, level.name) for level in Level]
ISO = "ISO 8601. With no offset, it is the cohort's local time."
VALUE = {"oneOf": [{"type": "number"}, {"type": "string"}, {"type": "boolean"}]}


@extend_schema_field(VALUE)
class Value(serializers.JSONField):
    pass


class EntryLine(serializers.Serializer[Any]):
    """For the schema only: lines are read one by one, so that a bad one stops no other."""

    patient = serializers.CharField(max_length=LONGEST_NAME)
    time = serializers.CharField(help_text=ISO)
    variable = serializers.CharField()
    value = Value(
        allow_null=True, help_text=f"In the variable's unit, or {LONGEST_TEXT:,} characters."
    )


class AlertFinding(serializers.ModelSerializer[Finding]):
    consequence = serializers.ChoiceField(LEVELS)
    rule_set = serializers.IntegerField(source="version.rule_set_id", allow_null=True)
    version = serializers.IntegerField(source="version.number", allow_null=True)
    test = serializers.ChoiceField(AskedTest.State.choices, source="test.state", allow_null=True)
    values = describing(ClauseValue)(many=True)

    class Meta:
        model = Finding
        exclude = ["alert", "source", "step"]


class AlertSerializer(serializers.ModelSerializer[Alert]):
    cohort = serializers.CharField(source="cohort.name")
    patient = serializers.CharField(source="patient.code", help_text="The clinic's id.")
    patient_id = serializers.IntegerField()
    consequence = serializers.ChoiceField(LEVELS, source="level.value")
    task = serializers.SerializerMethodField()
    overdue = serializers.BooleanField(source="is_overdue")
    claimed_by = serializers.CharField(source="claimed_by.username", allow_null=True)
    findings = AlertFinding(many=True, source="ranked")

    class Meta:
        model = Alert
        exclude = ["urgency", "escalate_at", "escalated_urgency"]

    def get_task(self, alert: Alert) -> str:
        return task(alert)


class ActivitySerializer(serializers.ModelSerializer[Activity]):
    by = serializers.CharField(source="by.username", allow_null=True)

    class Meta:
        model = Activity
        fields = ["at", "by", "what", "note"]


class WholeAlertSerializer(AlertSerializer):
    activities = ActivitySerializer(many=True)
    trend = ReadingSerializer(many=True)


class AlertMode(serializers.Serializer[Any]):
    mode = serializers.ChoiceField([state.value for state in RELEASED], required=False)


class Claim(serializers.Serializer[Any]):
    take_over = serializers.BooleanField(default=False, help_text="From whoever has claimed it.")


class AsSeen(serializers.Serializer[Any]):
    revision = serializers.IntegerField(
        required=False, help_text="The alert's, as you saw it. If it has grown, the answer is 409."
    )


class Snooze(AsSeen):
    duration = serializers.CharField(max_length=20, help_text="Such as 2h. 0min wakes it.")


class Note(serializers.Serializer[Any]):
    note = serializers.CharField(max_length=LONGEST_NOTE)


class Close(AsSeen):
    outcome = serializers.ChoiceField(NURSE_OUTCOMES)
    note = serializers.CharField(max_length=LONGEST_NOTE, required=False, allow_blank=True)
    event_type = serializers.CharField(
        max_length=LONGEST_NAME, required=False, help_text="Records the visit as this event."
    )
    event_time = serializers.CharField(required=False, help_text=f"{ISO} By default, now.")
    drop_test = serializers.BooleanField(default=False, help_text="Though a test still waits.")


class StoredReading(serializers.ModelSerializer[Reading]):
    variable = serializers.CharField(source="variable.name")
    value = serializers.SerializerMethodField("number_or_text")

    class Meta:
        model = Reading
        fields = ["id", "time", "timed", "variable", "value", "set_aside"]

    @extend_schema_field(VALUE)
    def number_or_text(self, reading: Reading) -> float | str:
        return value_of(reading)


class Withdrawal(serializers.Serializer[Any]):
    reason = serializers.CharField(max_length=LONGEST_NOTE)


class NewValue(Withdrawal):
    value = Value()


class CorrectionSerializer(serializers.ModelSerializer[Correction]):
    variable = serializers.CharField(source="variable.name")
    by = serializers.CharField(source="author")

    class Meta:
        model = Correction
        fields = ["id", "time", "variable", "old", "new", "reason", "by", "at"]


class NewEvent(serializers.Serializer[Any]):
    type = serializers.CharField(max_length=LONGEST_NAME)
    time = serializers.CharField(help_text=ISO)
    end = serializers.CharField(required=False, help_text=ISO)


class StoredEvent(serializers.ModelSerializer[Event]):
    class Meta:
        model = Event
        fields = ["id", "type", "time", "timed", "end"]


class NotReporting(PatientSerializer):
    last_entry = serializers.DateTimeField(allow_null=True)

    class Meta(PatientSerializer.Meta):
        fields = [*PatientSerializer.Meta.fields, "last_entry"]


class UnreadLineSerializer(serializers.ModelSerializer[UnreadLine]):
    by = serializers.CharField(source="source.author")
    at = serializers.DateTimeField(source="source.at")

    class Meta:
        model = UnreadLine
        fields = ["sent", "problem", "by", "at"]


class RollBack(serializers.Serializer[Any]):
    to = serializers.IntegerField(required=False, help_text="The rule set you expect. Else 409.")
    reason = serializers.CharField(max_length=LONGEST_NOTE, required=False, allow_blank=True)


class AlertSettings(serializers.ModelSerializer[Policy]):
    class Meta:
        model = Policy
        exclude = ["cohort"]


class TargetSerializer(serializers.ModelSerializer[Target]):
    cohort = serializers.CharField(source="cohort.name", read_only=True)

    class Meta:
        model = Target
        fields = ["id", "cohort", "channel", "address", "least", "only_overdue"]
        read_only_fields = ["channel"]
        validators: list[Any] = []


class NewTargetSerializer(TargetSerializer):
    class Meta(TargetSerializer.Meta):
        fields = [*TargetSerializer.Meta.fields, "secret"]


class NotificationSerializer(serializers.ModelSerializer[Notification]):
    class Meta:
        model = Notification
        fields = ["id", "alert", "occasion", "at", "attempts", "delivered_at", "error"]


class Health(serializers.Serializer[Any]):
    troubles = serializers.ListField(child=serializers.CharField())
