from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.core.files.uploadedfile import UploadedFile

from patients.files.folder import File
from patients.files.packing import LARGEST_FILE


def uploaded(files: list[UploadedFile]) -> list[File]:
    return [(file.name or "", file.read(LARGEST_FILE + 1)) for file in files]


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[File]:
        clean_one = super().clean
        return uploaded([clean_one(file) for file in data or [None]])


class ImportForm(forms.Form):
    files: Any = FilesField(
        allow_empty_file=True,
        help_text="Choose patients.csv, diary.csv and events.csv together, and variables.csv if "
        "you have it. They may be gzipped.",
    )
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
    dry_run = forms.BooleanField(label="Only check the files, and store nothing", required=False)


class NewCohortForm(ImportForm):
    name = forms.CharField(label="Name of the cohort", max_length=80)
    step = forms.ChoiceField(
        help_text="Rules look at one step of a patient's diary at a time.",
        choices=[("1d", "A day"), ("7d", "A week"), ("1h", "An hour"), ("30min", "Half an hour")],
    )
    time_zone = forms.ChoiceField(
        initial="UTC",
        help_text="Where the patients' days begin and end.",
        choices=lambda: [(zone, zone) for zone in sorted(available_timezones())],
    )
    simulated = forms.BooleanField(label="The data is simulated", required=False)

    field_order = ["name", "files", "step", "time_zone", "date_order", "decimal", "simulated"]
