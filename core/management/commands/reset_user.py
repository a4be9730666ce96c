import argparse
from typing import Any

from django.db import transaction

from core.accounts.throttling import unlock
from core.accounts.two_factor import turn_off
from core.commands import Command as BaseCommand
from core.errors import Refusal, nearest
from core.models import User, audit
from core.rights import OPERATOR


class Command(BaseCommand):
    help = "Unlock a user, and if asked replace their password or remove their second factor."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--password", action="store_true", help="print a new one")
        parser.add_argument("--two-factor", action="store_true", help="remove the second factor")

    @transaction.atomic
    def handle(
        self, *args: Any, name: str, password: bool, two_factor: bool, **options: Any
    ) -> None:
        if not (user := User.objects.filter(username=name).first()):
            hint = nearest(name, User.objects.values_list("username", flat=True))
            raise Refusal(f"There is no user “{name}”.{hint}")
        unlock(by=OPERATOR, user=user)
        self.stdout.write(f"{name} is unlocked.")
        if two_factor:
            turn_off(by=OPERATOR, user=user)
            self.stdout.write("Their second factor is removed.")
        if password:
            secret = user.invent_password()
            user.save()
            audit(OPERATOR, "changed the password of", user, None)
            self.stdout.write(f"Password: {secret}")
