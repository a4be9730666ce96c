import argparse
from typing import Any

from core.commands import Command as BaseCommand
from core.formats import moment
from core.models import Token
from core.rights import OPERATOR, Role
from patients.members import cohort_named, enrol_user
from patients.models import Cohort


class Command(BaseCommand):
    help = "Make a user, or give an existing one a role, more cohorts or an API token."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", required=True, choices=Role.values)
        parser.add_argument("--cohort", action="append", default=[], help="can be repeated")
        parser.add_argument("--token", action="store_true", help="print an API token, last")
        parser.add_argument(
            "--token-days",
            type=int,
            metavar="N",
            help=f"default: {Token.DEVICE_DAYS} for a device, otherwise {Token.PERSONAL_DAYS}",
        )

    def handle(
        self,
        *args: Any,
        name: str,
        role: str,
        cohort: list[str],
        token: bool,
        token_days: int | None,
        **options: Any,
    ) -> None:
        cohorts = [cohort_named(each) for each in cohort]
        access = enrol_user(
            by=OPERATOR,
            name=name,
            role=role,
            cohorts=cohorts,
            token=token or token_days is not None,
            token_days=token_days,
        )
        # The role holds in the user's earlier cohorts too.
        theirs = ", ".join(map(str, Cohort.objects.filter(members__username=name)))
        nowhere = "no cohort yet. Repeat this with --cohort NAME"
        self.stdout.write(f"{name} has the role {role} in {theirs or nowhere}.")
        if access.password:
            self.stdout.write(f"Password: {access.password}")
        if access.token:
            expires_at = Token.objects.get(digest=Token.digest_of(access.token)).expires_at
            self.stdout.write(f"API token, valid until {moment(expires_at, 'UTC')}:")
            self.stdout.write(access.token)
