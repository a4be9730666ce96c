from typing import Any

from core.commands import Command as BaseCommand
from core.errors import Refusal
from core.free_pages import compact


class Command(BaseCommand):
    help = "Rewrite the database's files without deleted rows. Live entries wait meanwhile."

    def handle(self, *args: Any, **options: Any) -> None:
        if not compact():
            raise Refusal("The database was too busy to empty its log. Try again.")
        self.stdout.write("The database is compacted.")
