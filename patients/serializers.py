from typing import Any

from rest_framework import serializers
from rest_framework_dataclasses.serializers import DataclassSerializer

from core.api.schema import describing
from patients.clock import STEPS
from patients.files.numbers import MARKS
from patients.files.problems import Problem
from patients.files.times import ORDERS
from patients.models import Cohort, Import, Patient, Variable
from patients.storing import Counts


class CohortSerializer(serializers.ModelSerializer[Cohort]):
    class Meta:
        model = Cohort
        fields = ["name", "step", "time_zone", "simulated"]


class VariableSerializer(serializers.ModelSerializer[Variable]):
    class Meta:
        model = Variable
        fields = [
            "id",
            "name",
            "type",
            "is_attribute",
            "label",
            "group",
            "unit",
            "min",
            "max",
            "worse",
        ]


class PatientSerializer(serializers.ModelSerializer[Patient]):
    cohort = serializers.CharField(source="cohort.name")
    patient = serializers.CharField(source="code", help_text="The clinic's id, as imported.")

    class Meta:
        model = Patient
        fields = ["id", "cohort", "patient"]


class DatedSerializer(serializers.Serializer[Any]):
    patient = serializers.CharField()
    time = serializers.DateTimeField()
    timed = serializers.BooleanField(help_text="False when only the date is known.")


class EventSerializer(DatedSerializer):
    type = serializers.CharField()
    end = serializers.DateTimeField(allow_null=True)


class ReadingSerializer(DatedSerializer):
    variable = serializers.CharField()
    value = serializers.JSONField()
    set_aside = serializers.BooleanField(help_text="Outside the plausible range, and never used.")


class TimelineSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    cohort = serializers.CharField()
    patient = serializers.CharField()
    followup_end = serializers.DateTimeField(allow_null=True)
    attributes = serializers.DictField()
    readings = ReadingSerializer(many=True)
    events = EventSerializer(many=True)


class ImportSerializer(serializers.ModelSerializer[Import]):
    by = serializers.CharField(source="author")

    class Meta:
        model = Import
        fields = ["id", "files", "counts", "by", "at"]


class UploadSerializer(serializers.Serializer[Any]):
    files = serializers.ListField(child=serializers.FileField(allow_empty_file=True))
    step = serializers.ChoiceField(STEPS, required=False, help_text="Of a new cohort.")
    time_zone = serializers.CharField(required=False, help_text="Of a new cohort.")
    simulated = serializers.BooleanField(default=False)
    date_order = serializers.ChoiceField(ORDERS, required=False)
    decimal = serializers.ChoiceField(list(MARKS), required=False)
    dry_run = serializers.BooleanField(default=False)


class OutcomeSerializer(DataclassSerializer[Counts]):
    cohort = serializers.CharField()
    dry_run = serializers.BooleanField()
    empty_values = serializers.IntegerField()
    warnings = describing(Problem)(many=True)

    class Meta:
        dataclass = Counts
        ref_name = "ImportOutcome"
