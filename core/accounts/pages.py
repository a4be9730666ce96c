"""Signing in, and a user's own password, second factor and tokens."""

from base64 import b32encode
from typing import Any

import segno
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST
from django_otp.plugins.otp_totp.models import TOTPDevice, default_key

from core.accounts import idling, throttling, two_factor
from core.accounts.forms import NewAppForm, PasswordForm, ProofForm, SignInForm
from core.accounts.tokens import revoke_token
from core.errors import Refusal
from core.forms import SignedInRequest, posted, showing_refusal
from core.models import audit

NEW_KEY = "new_two_factor_key"


class SignIn(LoginView):
    template_name = "core/sign_in.html"
    form_class = SignInForm

    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        throttling.remember_browser(self.request, response, form.get_user())
        return response


def locked_out(request: HttpRequest, response: Any, credentials: Any) -> HttpResponse:
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    page = render(request, "core/locked_out.html", {"minutes": seconds // 60}, status=429)
    page["Retry-After"] = seconds
    return page


@login_not_required
def session(request: HttpRequest) -> JsonResponse:
    """Tells an open page whose session this is now, and for how long."""
    return JsonResponse({"user": request.user.pk, "seconds": idling.seconds_left(request)})


def no_such_page(request: SignedInRequest) -> HttpResponse:
    raise Http404


def account(request: SignedInRequest) -> HttpResponse:
    context = {
        "tokens": request.user.tokens.all(),
        "codes_left": two_factor.recovery_codes_left(request.user),
        "is_required": settings.REQUIRE_TWO_FACTOR,
        "idle_minutes": settings.IDLE_SECONDS / 60,
    }
    return render(request, "core/account.html", context)


@sensitive_post_parameters()
def password(request: SignedInRequest) -> HttpResponse:
    form = PasswordForm(request.user, request, **posted(request))
    if form.is_valid():
        with transaction.atomic():
            form.save()
            audit(request.user, "changed the password of", request.user, None)
        return _changed(request, "Your password is changed.")
    return render(request, "core/proof.html", {"form": form, "task": "Change your password"})


@sensitive_post_parameters()
def set_up_two_factor(request: SignedInRequest) -> HttpResponse:
    user, key = request.user, request.session.setdefault(NEW_KEY, default_key())
    form = NewAppForm(user, request, **posted(request))
    if form.is_valid():
        with showing_refusal(request):
            codes = two_factor.turn_on(by=user, key=key, code=form.cleaned_data["new_code"])
            del request.session[NEW_KEY]
            update_session_auth_hash(request, user)
            return render(request, "core/recovery_codes.html", {"codes": codes})
    app = TOTPDevice(user=user, key=key)
    context = {
        "form": form,
        "picture": segno.make(app.config_url).svg_data_uri(scale=4, light="#fff"),
        "key": b32encode(app.bin_key).decode(),
        "is_required": settings.REQUIRE_TWO_FACTOR,
    }
    return render(request, "core/two_factor.html", context)


@sensitive_post_parameters()
def end_two_factor(request: SignedInRequest) -> HttpResponse:
    if settings.REQUIRE_TWO_FACTOR:
        raise Refusal("This site requires two-factor sign-in.")
    form = ProofForm(request.user, request, **posted(request))
    if form.is_valid():
        two_factor.turn_off(by=request.user, user=request.user)
        return _changed(request, "Two-factor sign-in is off.")
    return render(request, "core/proof.html", {"form": form, "task": "Turn two-factor sign-in off"})


@require_POST
def revoke(request: SignedInRequest, pk: int) -> HttpResponse:
    revoke_token(by=request.user, token=get_object_or_404(request.user.tokens.all(), pk=pk))
    messages.info(request, f"Token {pk} is revoked.")
    return redirect("account")


def _changed(request: SignedInRequest, message: str) -> HttpResponse:
    update_session_auth_hash(request, request.user)
    messages.info(request, f"{message} You are signed out everywhere else.")
    return redirect("account")
