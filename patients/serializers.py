from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework_dataclasses.serializers import DataclassSerializer

from core.api.schema import describing
from core.models import Job
from patients.clock import STEPS
from patients.files.numbers import MARKS
from patients.files.options import NO_MAPPING, Role
from patients.files.problems import Problem
from patients.files.times import ORDERS
from patients.models import Cohort, Import, Patient, SavedMapping, Upload, Variable
from patients.preview import Preview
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
            "period",
            "label",
            "group",
            "unit",
            "min",
            "max",
            "worse",
            "aliases",
        ]
        read_only_fields = ["name", "type", "is_attribute", "aliases"]


class MergeSerializer(serializers.Serializer[Any]):
    into = serializers.IntegerField(help_text="The id of the variable that stays.")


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
        fields = ["id", "files", "counts", "by", "at", "undone_at"]


class MappingSerializer(serializers.ModelSerializer[SavedMapping]):
    class Meta:
        model = SavedMapping
        fields = ["id", "name", "options"]


@extend_schema_field({"type": "object"})
class Choices(serializers.JSONField):
    """An object whose values `inner` checks. In a multipart body it is JSON text."""

    def __init__(self, inner: serializers.Field[Any, Any, Any, Any], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.shape = serializers.DictField(child=inner)

    def to_internal_value(self, data: Any) -> Any:
        return self.shape.run_validation(super().to_internal_value(data))


class OptionsSerializer(serializers.Serializer[Any]):
    date_order = serializers.ChoiceField(ORDERS, required=False, allow_null=True)
    decimal = serializers.ChoiceField(list(MARKS), required=False, allow_null=True)
    time_unit = serializers.CharField(
        required=False, allow_null=True, help_text="What a time of 1 is, such as 1d."
    )
    day_zero = serializers.CharField(
        required=False, allow_null=True, help_text="The date of study day 0."
    )
    outcome_values = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="These mean an event."
    )
    encounters = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="FHIR classes or priorities of unplanned visits.",
    )
    columns = Choices(
        serializers.CharField(), required=False, help_text=f"By heading, one of {', '.join(Role)}."
    )
    tables = Choices(
        serializers.DictField(child=serializers.CharField()),
        required=False,
        help_text="The same, by file.",
    )
    types = Choices(
        serializers.CharField(),
        required=False,
        help_text="By new variable: number, category or text.",
    )
    same_as = Choices(
        serializers.CharField(),
        required=False,
        help_text="By spelling in the files, the variable that it means.",
    )
    mapping = serializers.CharField(
        required=False,
        allow_null=True,
        help_text=f"A saved one, or {NO_MAPPING}. By default the newest that fits.",
    )


class FilesSerializer(OptionsSerializer):
    files = serializers.ListField(child=serializers.FileField(allow_empty_file=True))
    step = serializers.ChoiceField(STEPS, required=False, help_text="Of a new cohort.")
    time_zone = serializers.CharField(required=False, help_text="Of a new cohort.")
    simulated = serializers.BooleanField(default=False)


class ConfirmationSerializer(serializers.Serializer[Any]):
    leave_out = serializers.BooleanField(default=False, help_text="Import all but the faults.")
    save_mapping = serializers.CharField(
        required=False,
        allow_null=True,
        max_length=80,
        help_text="Keep the choices under this name.",
    )


class UploadSerializer(FilesSerializer, ConfirmationSerializer):
    dry_run = serializers.BooleanField(default=False)


class NewUploadSerializer(FilesSerializer):
    cohort = serializers.CharField(max_length=80)


class OutcomeSerializer(DataclassSerializer[Counts]):
    cohort = serializers.CharField()
    dry_run = serializers.BooleanField()
    import_id = serializers.IntegerField(allow_null=True, help_text="Null if nothing was stored.")
    empty_values = serializers.IntegerField()
    left_out = serializers.IntegerField()
    found = serializers.DictField(
        child=serializers.IntegerField(), help_text="Lines by file, and FHIR resources by type."
    )
    skipped = serializers.DictField(child=serializers.IntegerField())
    mapping = serializers.CharField(allow_null=True)
    sentences = serializers.ListField(child=serializers.CharField())
    warnings = describing(Problem)(many=True)

    class Meta:
        dataclass = Counts
        ref_name = "ImportOutcome"


class UploadJobSerializer(serializers.ModelSerializer[Job]):
    class Meta:
        model = Job
        fields = ["status", "progress", "message"]


class WaitingUploadSerializer(serializers.ModelSerializer[Upload]):
    cohort = serializers.CharField(source="name")
    job = UploadJobSerializer(allow_null=True)
    options = OptionsSerializer()
    preview = describing(Preview)(allow_null=True)
    outcome = OutcomeSerializer(allow_null=True)

    class Meta:
        model = Upload
        fields = ["id", "cohort", "at", "job", "options", "preview", "refusal", "outcome"]
