from typing import Any

from alerts.loops import start_notifying
from core.commands import Command as BaseCommand
from ews_project.services import become_service, wait_until_stopped


class Command(BaseCommand):
    help = "Send notifications, straight from the database."

    def handle(self, *args: Any, **options: Any) -> None:
        become_service()
        start_notifying()
        wait_until_stopped()
