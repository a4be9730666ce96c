from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django import forms

from alerts.models import LONGEST_NOTE, NURSE_OUTCOMES, Policy, Target
from alerts.questions import NextQuestion
from patients.data import Type, VariableInfo
from patients.files.variables import LONGEST_NAME
from patients.questionnaires.catalogue import has_scale

FURTHER_READINGS = 3


def time_field(label: str, **options: Any) -> forms.CharField:
    widget = forms.TextInput({"type": "datetime-local", "step": "any"})
    return forms.CharField(label=label, widget=widget, max_length=40, **options)


def note_field(label: str, **options: Any) -> forms.CharField:
    widget = forms.Textarea({"rows": 2})
    return forms.CharField(label=label, widget=widget, max_length=LONGEST_NOTE, **options)


def type_field(label: str, types: list[str], none: str, **options: Any) -> forms.Field:
    """Free text only until the cohort has its first event."""
    if not types:
        return forms.CharField(label=label, max_length=LONGEST_NAME, **options)
    choices = [("", none), *((name, name.capitalize()) for name in types)]
    return forms.ChoiceField(label=label, choices=choices, **options)


class ClaimForm(forms.Form):
    take_over = forms.BooleanField(required=False)


class SnoozeForm(forms.Form):
    duration = forms.CharField(max_length=20)
    revision = forms.IntegerField()


class NoteForm(forms.Form):
    note = note_field("Note", required=False)


class CloseForm(forms.Form):
    outcome = forms.ChoiceField(choices=NURSE_OUTCOMES, widget=forms.RadioSelect)
    event_type = forms.CharField()
    event_time = time_field("Time of the visit", required=False, help_text="Empty means now.")
    drop_test = forms.BooleanField(label="The test is no longer needed", required=False)
    note = note_field("Note", required=False)
    revision = forms.IntegerField()

    def __init__(self, types: list[str], **options: Any) -> None:
        super().__init__(**options)
        self.fields["event_type"] = type_field(
            "Record the visit as",
            types,
            "Do not record it",
            required=False,
            help_text="Recorded visits show what the rules catch and miss.",
        )


class EntryForm(forms.Form):
    """The patient's next questions, the `wanted` variables, and a few lines for any other."""

    time = time_field("Taken at", help_text="Left as it is, it means the moment you save.")
    opened = forms.DateTimeField(widget=forms.HiddenInput, required=False)

    def __init__(
        self,
        variables: Mapping[str, VariableInfo],
        questions: list[NextQuestion],
        wanted: set[str],
        **options: Any,
    ) -> None:
        super().__init__(**options)
        diary = sorted((v for v in variables.values() if v.is_in_diary), key=lambda v: v.title)
        self.questions = questions
        self.asked = {part.variable: part for question in questions for part in question.parts}
        self.keys = {info.name: f"value-{info.id}" for info in diary}
        # The questions may have changed since the form was opened, and what was typed must count.
        self.named = {
            key: info
            for info in diary
            if self.data.get(key := self.keys[info.name]) or info.name in (*wanted, *self.asked)
        }
        for key, info in self.named.items():
            part = self.asked.get(info.name)
            self.fields[key] = forms.CharField(
                label=_label(replace(info, min=part.min, max=part.max) if part else info),
                required=False,
                widget=forms.TextInput(
                    {"inputmode": "decimal"} if info.type is Type.NUMBER else {}
                ),
            )
        for question in questions:
            self.fields[self.keys[question.parts[0].variable]].help_text = question.why
        choices = [("", "Something else…"), *((info.name, _label(info)) for info in diary)]
        for n in range(1, FURTHER_READINGS + 1):
            self.fields[f"variable-{n}"] = forms.ChoiceField(
                choices=choices,
                required=False,
                widget=forms.Select({"aria-label": f"Further variable {n}"}),
            )
            self.fields[f"further-{n}"] = forms.CharField(
                required=False, widget=forms.TextInput({"aria-label": f"Further value {n}"})
            )

    def by_area(self) -> list[tuple[str, list[forms.BoundField]]]:
        areas: dict[str, list[forms.BoundField]] = defaultdict(list)
        for question in self.questions:
            areas[question.area] += [self[self.keys[part.variable]] for part in question.parts]
        return list(areas.items())

    def unasked(self) -> list[forms.BoundField]:
        return [self[key] for key, info in self.named.items() if info.name not in self.asked]

    def further(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        numbers = range(1, FURTHER_READINGS + 1)
        return [(self[f"variable-{n}"], self[f"further-{n}"]) for n in numbers]

    def values(self) -> list[tuple[str, str]]:
        typed = self.cleaned_data
        pairs = [
            *((info.name, typed.get(key, "")) for key, info in self.named.items()),
            *((typed.get(a.name, ""), typed.get(b.name, "")) for a, b in self.further()),
        ]
        return [(name, value) for name, value in pairs if value]

    def clean(self) -> None:
        if not (values := self.values()):
            raise forms.ValidationError("Type at least one value.")
        if unnamed := [value for name, value in values if not name]:
            raise forms.ValidationError(f"Choose what “{unnamed[0]}” is. Nothing is saved yet.")


class CorrectionForm(forms.Form):
    reading = forms.IntegerField()
    value = forms.CharField(required=False)
    reason = note_field("Reason", required=False)


class EventForm(forms.Form):
    type = forms.CharField()
    time = time_field("Began at")
    end = time_field("Ended at", required=False, help_text="For a stay. It can be added later.")

    def __init__(self, types: list[str], **options: Any) -> None:
        super().__init__(prefix="event", **options)
        self.fields["type"] = type_field("Kind of event", types, "Choose…")


class RollBackForm(forms.Form):
    to = forms.IntegerField()
    reason = note_field("Reason", required=False)


class PolicyForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Policy
        fields = ["quiet_time", "late_limit", "silence_limit"]


class TargetForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Target
        fields = ["address", "least", "only_overdue"]


def _label(info: VariableInfo) -> str:
    unit = f"{info.min:g} to {info.max:g}" if has_scale(info) else info.unit
    return f"{info.title} ({unit})" if unit else info.title
