from typing import Any

from django import forms
from django.contrib.auth import authenticate
from django.contrib.auth.forms import AuthenticationForm, SetPasswordForm
from django.http import HttpRequest

from core.models import User


def _code(label: str, help_text: str, *, required: bool = True) -> forms.CharField:
    widget = forms.TextInput({"autocomplete": "one-time-code", "autocapitalize": "none"})
    return forms.CharField(
        label=label, help_text=help_text, required=required, max_length=40, widget=widget
    )


class SignInForm(AuthenticationForm):
    code = _code(
        "Code", "Only with two-factor sign-in: from your app, or a recovery code.", required=False
    )

    def clean(self) -> dict[str, Any]:
        if not self.errors:
            self.user_cache = authenticate(self.request, **self.cleaned_data)
            if not self.user_cache:
                raise forms.ValidationError(
                    "The username, password or code is wrong. Capitals matter, and a code works "
                    "only once."
                )
        return self.cleaned_data


class ProofForm(forms.Form):
    """Whoever finds a screen unattended must not be able to take the account over."""

    password = forms.CharField(
        label="Current password",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )
    code = _code("Current code", "From the app that you have used so far, or a recovery code.")
    field_order = ["password", "code"]

    def __init__(self, user: User, request: HttpRequest, **bound: Any) -> None:
        forms.Form.__init__(self, **bound)
        self.user, self.request = user, request
        if not user.two_factor_since:
            del self.fields["code"]

    def clean(self) -> dict[str, Any] | None:
        super().clean()
        proof = {name: self.cleaned_data.get(name, "") for name in ("password", "code")}
        if not self.errors and not authenticate(self.request, username=self.user.username, **proof):
            what = "password or code" if "code" in self.fields else "password"
            raise forms.ValidationError(f"The current {what} is wrong.")
        return self.cleaned_data


class PasswordForm(ProofForm, SetPasswordForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **bound: Any) -> None:
        super().__init__(*args, **bound)
        self.fields["new_password1"].help_text = "At least 8 characters, and not a common one."
        self.fields["new_password2"].help_text = ""


class NewAppForm(ProofForm):
    new_code = _code("Code that the app shows for this QR code", "Six digits.")
