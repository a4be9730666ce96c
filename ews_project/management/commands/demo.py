import tempfile
from pathlib import Path

from core.errors import Refusal
from core.models import User
from core.rights import OPERATOR, Role
from evaluation.assessment.choices import Choices
from evaluation.assessment.jobs import search_now
from ews_project.demo_ward import bring_alerts, release_rules
from ews_project.management.commands.serve import Command as Serve
from patients.files.folder import files_at
from patients.importing import import_files
from patients.members import enrol_user
from patients.models import Cohort
from patients.simulator import write_folder
from rules.baseline import create_baseline
from rules.models import RuleSet, State
from rules.tasks import learn_now

COHORT = "demo"
# Nobody approves their own rules, so there are two reviewers.
USERS = {f"demo-{role}": role for role in Role} | {"demo-approver": Role.REVIEWER}


class Command(Serve):
    help = "Load a simulated cohort, learn and release rules, and serve it with sign-ins."

    def prepare(self) -> None:
        cohort = Cohort.objects.filter(name=COHORT).first() or self.load_cohort()
        if not cohort.simulated:
            raise Refusal("A cohort called demo holds real data here. Use another EWS_DATA_DIR.")
        sign_ins = ["\nSign-ins for the simulated cohort, new at each start:"]
        for name, role in USERS.items():
            access = enrol_user(
                by=OPERATOR,
                name=name,
                role=role,
                cohorts=[cohort],
                token=role in (Role.SCIENTIST, Role.DEVICE),
                renew=True,
            )
            secrets = {"password": access.password, "API token": access.token}
            shown = "  ".join(f"{kind} {secret}" for kind, secret in secrets.items() if secret)
            sign_ins.append(f"  {name:<15} {shown}")
        users = User.objects.in_bulk(USERS, field_name="username")
        release_rules(cohort, author=users["demo-reviewer"], approver=users["demo-approver"])
        if not cohort.rule_sets.filter(origin=RuleSet.Origin.LEARNED, state=State.DRAFT).exists():
            self.stdout.write("Learning rules…")
            study = cohort.studies.latest("pk")
            create_baseline(by=OPERATOR, study=study)
            search_now(by=OPERATOR, study=study, choices=Choices())
            learn_now(by=OPERATOR, study=study)
        bring_alerts(cohort, device=users["demo-device"])
        self.stdout.write("\n".join([*sign_ins, "\n"]))

    def load_cohort(self) -> Cohort:
        self.stdout.write("Simulating 214 patients…")
        with tempfile.TemporaryDirectory() as folder:
            write_folder(Path(folder))
            import_files(by=OPERATOR, name=COHORT, files=files_at([Path(folder)]), simulated=True)
        return Cohort.objects.get(name=COHORT)
