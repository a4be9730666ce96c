from importlib import import_module

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class CoreConfig(AppConfig):
    name = "core"

    def ready(self) -> None:
        from core.trail import guard_trail

        import_module("core.accounts.signing_in")
        post_migrate.connect(guard_trail, sender=self)
