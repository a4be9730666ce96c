import tempfile
from pathlib import Path

from core.errors import Refusal
from core.models import User
from core.rights import OPERATOR, Role
from evaluation.actions import create_study
from evaluation.assessment.choices import Choices
from evaluation.assessment.jobs import search_now
from ews_project.demo_ward import bring_alerts, choose_questions, release_rules
from ews_project.management.commands.serve import Command as Serve
from patients.exporting import as_csv
from patients.files.folder import files_at
from patients.importing import import_files
from patients.members import enrol_user
from patients.models import Cohort
from patients.simulator import write_folder
from patients.simulator.lungs import simulate_lungs
from rules.baseline import create_baseline
from rules.models import RuleSet, State
from rules.tasks import learn_now

COHORT, LUNGS = "demo", "demo-lungs"
# Nobody approves their own rules, so there are two reviewers.
USERS = {f"demo-{role}": role for role in Role} | {"demo-approver": Role.REVIEWER}


class Command(Serve):
    help = "Load a simulated cohort, learn and release rules, and serve it with sign-ins."

    def prepare(self) -> None:
        if real := Cohort.objects.filter(name__in=(COHORT, LUNGS), simulated=False).first():
            raise Refusal(f"A cohort called {real} holds real data here. Use another EWS_DATA_DIR.")
        cohort = Cohort.objects.filter(name=COHORT).first() or self.load_cohort()
        lungs = Cohort.objects.filter(name=LUNGS).first() or self.load_lungs()
        sign_ins = ["\nSign-ins for the simulated cohort, new at each start:"]
        for name, role in USERS.items():
            access = enrol_user(
                by=OPERATOR,
                name=name,
                role=role,
                cohorts=[cohort, lungs],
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
        choose_questions(cohort, ["age", "sex", "therapy", "tumour"])
        choose_questions(lungs, [])
        if not lungs.studies.exists():
            create_study(by=OPERATOR, cohort=lungs)
        bring_alerts(cohort, device=users["demo-device"])
        self.stdout.write("\n".join([*sign_ins, "\n"]))

    def load_cohort(self) -> Cohort:
        self.stdout.write("Simulating 214 patients…")
        with tempfile.TemporaryDirectory() as folder:
            write_folder(Path(folder), with_context=True)
            import_files(by=OPERATOR, name=COHORT, files=files_at([Path(folder)]), simulated=True)
        return Cohort.objects.get(name=COHORT)

    def load_lungs(self) -> Cohort:
        """The cancer diaries have no PRO-CTCAE, and too little for the standard scores."""
        files = [(f"{name}.csv", as_csv(table)) for name, table in simulate_lungs().items()]
        import_files(by=OPERATOR, name=LUNGS, files=files, simulated=True)
        return Cohort.objects.get(name=LUNGS)
