from typing import Any

from django.conf import settings

from alerts.loops import start_escalating
from core.commands import Command as BaseCommand
from core.errors import Refusal
from ews_project.services import become_service, start_chores, wait_until_stopped


class Command(BaseCommand):
    help = "Escalate what is overdue, queue lost jobs again and delete what has expired."

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise Refusal("Set REDIS_URL to use beat. Without it, `ews serve` does this work.")
        become_service()
        start_escalating()
        start_chores()
        wait_until_stopped()
