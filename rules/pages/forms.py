from typing import Any

from django import forms

from core.errors import Refusal
from patients.data import VariableInfo, format_number
from rules.baseline import FINDINGS, Mapped, proposed_mapping, suits
from rules.language.documents import text_in
from rules.learning.run import DEFAULT_LEARNER, LEARNERS
from rules.tasks import Steering
from rules.workbench import Workbench


def _by_title(variables: list[VariableInfo]) -> list[tuple[str, str]]:
    return sorted(((info.name, info.title) for info in variables), key=lambda pair: pair[1].lower())


class LearnForm(forms.Form):
    learner = forms.ChoiceField(
        choices=[(name, f"{info.label}. {info.description}") for name, info in LEARNERS.items()],
        initial=DEFAULT_LEARNER,
        widget=forms.RadioSelect,
    )
    miss_cost = forms.FloatField(
        label="Cost of a miss while learning",
        required=False,
        help_text="Higher finds more sensitive rules. Figures keep the study's cost.",
    )
    budget = forms.FloatField(
        label="At most so many alerts per 100 diary days",
        required=False,
        help_text="Empty for no limit.",
    )
    banned_variables = forms.MultipleChoiceField(
        label="Variables that no new rule may use",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    banned_words = forms.CharField(label="Words that no new rule may use", required=False)

    def __init__(self, bench: Workbench, earlier: dict[str, Any], **bound: Any) -> None:
        initial = earlier | {"banned_words": " ".join(earlier.get("banned_words", []))}
        initial["miss_cost"] = earlier.get("miss_cost") or format_number(bench.study.miss_cost)
        super().__init__(initial=initial, **bound)
        self.fields["banned_variables"].choices = _by_title([*bench.speaker.variables.values()])  # type: ignore[attr-defined]

    def steering(self) -> Steering:
        return Steering(
            **self.cleaned_data | {"banned_words": self.cleaned_data["banned_words"].split()}
        )


class BaselineForm(forms.Form):
    def __init__(self, bench: Workbench, **bound: Any) -> None:
        super().__init__(**bound)
        for name, mapped in proposed_mapping(bench.opened).items():
            suitable = [info for info in bench.speaker.variables.values() if suits(name, info)]
            choices = [("", "Not recorded"), *_by_title(suitable)]
            self.fields[name] = forms.ChoiceField(
                label=FINDINGS[name].label, choices=choices, initial=mapped.variable, required=False
            )
            usual = mapped.threshold
            self.fields[f"{name}_threshold"] = forms.CharField(
                label=f"{FINDINGS[name].label}: threshold",
                help_text=FINDINGS[name].help,
                initial=format_number(usual) if isinstance(usual, float) else usual,
                required=False,
                widget=forms.TextInput({"placeholder": "usual", "class": "short"}),
            )

    def pairs(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        return [(self[name], self[f"{name}_threshold"]) for name in FINDINGS]

    def mapping(self) -> dict[str, Mapped]:
        given = self.cleaned_data
        return {name: Mapped(given[name], given[f"{name}_threshold"]) for name in FINDINGS}


class WriteForm(forms.Form):
    name = forms.CharField(max_length=120, required=False)
    file = forms.FileField(
        label="A rules file", required=False, help_text="Text or JSON, such as another site's."
    )
    rules = forms.CharField(
        label="Or rules as text",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 6, "class": "code"}),
        help_text="One a line, such as: if temperature >= 38 then call. "
        "Leave both empty to start in the editor.",
    )

    def text(self) -> str:
        file, typed = self.cleaned_data["file"], self.cleaned_data["rules"]
        if file and typed.strip():
            raise Refusal("Give a file or text, not both.")
        return text_in(file, file.name) if file else str(typed)
