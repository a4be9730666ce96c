import re

from django import template

register = template.Library()


@register.filter
def without_flags(message: str) -> str:
    """A problem names the command's option in brackets. A page has a field for it instead."""
    return re.sub(r" \(--[a-z][^()]*\)", "", message)
