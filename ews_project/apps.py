import os
from importlib import import_module
from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.core import checks


class ProjectConfig(AppConfig):
    name = "ews_project"

    def ready(self) -> None:
        import_module("ews_project.celery")


@checks.register(checks.Tags.security, deploy=True)
def check_shared_key(**given: Any) -> list[checks.Warning]:
    if not settings.REDIS_URL or os.environ.get("EWS_SECRET_KEY"):
        return []
    risk = "Servers with data folders of their own would sign each other's users out."
    return [checks.Warning(risk, hint="Give them all the same EWS_SECRET_KEY.", id="ews.W001")]
