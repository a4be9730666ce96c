from importlib import import_module

from django.apps import AppConfig


class ProjectConfig(AppConfig):
    name = "ews_project"

    def ready(self) -> None:
        import_module("ews_project.celery")
