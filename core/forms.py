from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.forms import Form
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest

from core.errors import Refusal
from core.models import User


class Renderer(TemplatesSetting):
    form_template_name = "components/form.html"
    field_template_name = "components/field.html"


class SignedInRequest(HttpRequest):
    """What a page's view gets, once the middleware has let it through."""

    user: User


def posted(request: HttpRequest) -> dict[str, Any]:
    """The arguments that bind a form to a POST, and leave it unbound otherwise."""
    return {"data": request.POST, "files": request.FILES} if request.method == "POST" else {}


def cleaned(form: Form) -> dict[str, Any]:
    """For fields that a page fills in, which no user can get wrong."""
    if not form.is_valid():
        raise BadRequest(form.errors.as_text())
    return form.cleaned_data


@contextmanager
def showing_refusal(request: HttpRequest) -> Iterator[None]:
    """Leaves the block on a refusal, and puts its reason at the top of the next page."""
    try:
        yield
    except Refusal as refusal:
        messages.error(request, str(refusal))
