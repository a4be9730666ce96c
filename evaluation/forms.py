from typing import Any

from django import forms

from evaluation.actions import default_horizon
from evaluation.models import Study
from evaluation.selection import Filter
from patients.data import Type, distinct_categories
from patients.loading import event_types, load_patients, load_variables
from patients.models import Cohort

MOST_CHOICES = 30


class StudyForm(forms.ModelForm):  # type: ignore[type-arg]
    event_types = forms.MultipleChoiceField(
        label="Events to foresee",
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text="Tick none for all of them.",
    )

    class Meta:
        model = Study
        fields = ["name", "event_types", "horizon", "miss_cost", "min_notice", "holdout", "seed"]

    def __init__(self, cohort: Cohort, **bound: Any) -> None:
        super().__init__(**bound, initial={"horizon": default_horizon(cohort.clock)})
        self.fields["event_types"].choices = [(name, name) for name in event_types(cohort)]  # type: ignore[attr-defined]


class FilterForm(forms.Form):
    """Tick boxes for each category attribute, and a range for each number."""

    def __init__(self, cohort: Cohort, **bound: Any) -> None:
        super().__init__(**bound)
        variables = load_variables(cohort)
        patients = load_patients(cohort.patients.all(), variables)
        self.attributes = [info for info in variables.values() if info.is_attribute]
        for info in self.attributes:
            if info.type is Type.NUMBER:
                for end, word in (("min", "from"), ("max", "up to")):
                    label = f"{info.title} {word}"
                    self.fields[f"{end}-{info.id}"] = forms.FloatField(label=label, required=False)
            elif len(values := distinct_categories(patients[info.name])) <= MOST_CHOICES:
                self.fields[f"is-{info.id}"] = forms.MultipleChoiceField(
                    label=info.title,
                    choices=[(value, value) for value in values],
                    widget=forms.CheckboxSelectMultiple,
                    required=False,
                )

    def where(self) -> Filter:
        given, where = self.cleaned_data, {}
        for info in self.attributes:
            ends = {end: given.get(f"{end}-{info.id}") for end in ("min", "max")}
            ends = {end: value for end, value in ends.items() if value is not None}
            if wanted := given.get(f"is-{info.id}") or ends:
                where[info.name] = wanted
        return where
