from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.core.files.uploadedfile import UploadedFile

from patients.files.options import Options
from patients.files.packing import LARGEST_FILE, File
from patients.models import Upload, Variable

LISTS = ("outcome_values", "encounters")
TYPE_LABELS = {"number": "Number", "category": "Category", "text": "Free text"}


def uploaded(files: list[UploadedFile]) -> list[File]:
    return [(file.name or "", file.read(LARGEST_FILE + 1)) for file in files]


@cache
def _time_zones() -> list[str]:
    """Listing them opens some hundred files."""
    return sorted(available_timezones())


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[File]:
        clean_one = super().clean
        return uploaded([clean_one(file) for file in data or [None]])


class ImportForm(forms.Form):
    files: Any = FilesField(
        allow_empty_file=True, help_text="Choose all the files that belong together."
    )


class NewCohortForm(ImportForm):
    name = forms.CharField(label="Name of the cohort", max_length=80)
    step = forms.ChoiceField(
        required=False,
        help_text="Rules look at one step of a patient's diary at a time.",
        choices=[
            ("", "A day, or as an exported cohort had it"),
            ("7d", "A week"),
            ("1h", "An hour"),
            ("30min", "Half an hour"),
        ],
    )
    time_zone = forms.ChoiceField(
        required=False,
        help_text="Where the patients' days begin and end.",
        choices=lambda: [
            ("", "UTC, or as an exported cohort had it"),
            *((zone, zone) for zone in _time_zones()),
        ],
    )
    simulated = forms.BooleanField(label="The data is simulated", required=False)

    field_order = ["name", "files"]


class ChoicesForm(forms.Form):
    """How to read an upload. Roles and types come as `role-TABLE-COLUMN` and `type-VARIABLE`."""

    date_order = forms.ChoiceField(
        required=False,
        choices=[
            ("", "As the files show; ask if unclear"),
            ("dmy", "Day, month, year"),
            ("mdy", "Month, day, year"),
            ("ymd", "Year, month, day"),
        ],
    )
    decimal = forms.ChoiceField(
        label="Decimal mark",
        required=False,
        choices=[
            ("", "As the files show; ask if unclear"),
            ("point", "Point: 38.5"),
            ("comma", "Comma: 38,5"),
        ],
    )
    time_unit = forms.CharField(
        required=False, help_text="Where times are counted: 1d for days, 1h, or 21d for cycles."
    )
    day_zero = forms.CharField(required=False, help_text="The date of study day 0, as 2024-03-01.")
    outcome_values = forms.CharField(
        required=False, help_text="Those that mean an event, such as 2. Separate them with commas."
    )
    encounters = forms.CharField(
        label="Unplanned encounters",
        required=False,
        help_text="FHIR classes or priorities, such as EMER, IMP. By default EMER and urgent ones.",
    )
    leave_out = forms.BooleanField(required=False)
    save_mapping = forms.CharField(
        label="Keep these choices for the next such files, under the name",
        required=False,
        max_length=80,
    )

    # The job whose preview the page showed, in case another tab has moved on.
    shown = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, upload: Upload, **arguments: Any) -> None:
        self.upload, self.preview = upload, upload.preview or {}
        tables = self.preview.get("tables", [])
        initial = upload.options | {name: ", ".join(upload.options[name]) for name in LISTS}
        initial["save_mapping"] = self.preview.get("mapping") or (
            tables[0]["file"][:80] if tables else "FHIR"
        )
        super().__init__(initial=initial | {"shown": upload.job_id}, **arguments)

    def options(self) -> Options:
        old, fields = self.upload.options, self.cleaned_data
        tables = {file: dict(roles) for file, roles in old["tables"].items()}
        types, same_as = dict(old["types"]), dict(old["same_as"])
        for at, table in enumerate(self.preview.get("tables", [])):
            for place, column in enumerate(table["columns"]):
                if (role := self.data.get(f"role-{at}-{place}", column["role"])) != column["role"]:
                    tables.setdefault(table["file"], {})[column["name"]] = role
        for at, variable in enumerate(self.preview.get("new_variables", [])):
            kind = self.data.get(f"type-{at}", variable["type"])
            if kind == "same" and variable["looks_like"]:
                same_as[variable["name"]] = variable["looks_like"]
            elif kind != variable["type"]:
                types[variable["name"]] = kind
        chosen = {
            name: fields[name] or None
            for name in ("date_order", "decimal", "time_unit", "day_zero")
        }
        chosen |= {
            name: [each.strip() for each in fields[name].split(",") if each.strip()]
            for name in LISTS
        }
        return Options(**old | chosen | {"tables": tables, "types": types, "same_as": same_as})


class VariableForm(forms.Form):
    label: Any = forms.CharField(required=False, help_text="What pages and rules call it.")
    group = forms.CharField(required=False, help_text="Such as symptom, vital or drug.")
    unit = forms.CharField(
        required=False,
        help_text="What the stored values are in. They are not converted. A known unit, such as "
        "°C, brings a plausible range.",
    )
    min = forms.FloatField(label="Lowest plausible value", required=False)
    max = forms.FloatField(
        label="Highest plausible value",
        required=False,
        help_text="Readings outside the range are kept, but set aside and never used.",
    )
    worse = forms.ChoiceField(
        label="Which way is worse",
        required=False,
        choices=[("", "Not known"), ("high", "Higher"), ("low", "Lower"), ("both", "Either way")],
    )


class MergeForm(forms.Form):
    def __init__(self, variable: Variable, **arguments: Any) -> None:
        super().__init__(**arguments)
        alike = variable.cohort.variables.filter(
            type=variable.type, is_attribute=variable.is_attribute, period=""
        )
        self.fields["into"] = forms.ModelChoiceField(
            alike.exclude(pk=variable.pk), label="It is another spelling of", empty_label="Choose…"
        )
