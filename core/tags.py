"""Small pieces of HTML that many pages share."""

from collections.abc import Mapping

from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from core.accounts import idling

register = template.Library()


@register.simple_tag(takes_context=True)
def link(context: template.RequestContext, name: str, argument: object, label: str) -> str:
    """A navigation link that says when it is the current page."""
    url = reverse(name, args=[argument])
    is_current = context.request.get_full_path().partition("?")[0] == url
    html = '<a href="{}" aria-current="page">{}</a>' if is_current else '<a href="{}">{}</a>'
    return format_html(html, url, label)


@register.simple_tag(takes_context=True)
def console_link(context: template.RequestContext, model: str, label: str) -> str:
    """A link to one of the console's lists, which is current on its records' pages too."""
    url = reverse(f"admin:{model}_changelist")
    is_current = context.request.path.startswith(url)
    html = '<a href="{}" aria-current="true">{}</a>' if is_current else '<a href="{}">{}</a>'
    return format_html(html, url, label)


@register.simple_tag
def options(labels: Mapping[str, str], chosen: str) -> str:
    cells = ((value, " selected" * (value == chosen), label) for value, label in labels.items())
    return format_html_join("", '<option value="{}"{}>{}</option>', cells)


@register.simple_tag(takes_context=True)
def seconds_left(context: template.RequestContext) -> int:
    return int(idling.seconds_left(context.request))
