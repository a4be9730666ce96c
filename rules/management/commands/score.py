import argparse
from pathlib import Path
from typing import Any

from django.db import transaction

from core.commands import Command as BaseCommand
from core.errors import Refusal
from core.models import audit
from core.rights import OPERATOR
from core.spreadsheets import write_csv
from evaluation.actions import default_horizon, known_event_types
from evaluation.figures import Scorer
from evaluation.labels import label
from evaluation.models import check_miss_cost
from evaluation.selection import choose_patients, parse_filter
from evaluation.wording import summary
from patients.clock import Duration
from patients.files.sheets import decode
from patients.loading import load_cohort
from patients.members import cohort_named
from patients.table import Table
from patients.vocabulary import Vocabulary
from rules.evaluator import any_fires
from rules.language.checks import idle_clauses
from rules.language.documents import LARGEST_DOCUMENT, Document
from rules.language.printer import clause_text
from rules.management.questions import add_question


class Command(BaseCommand):
    help = "Apply a rules file to all of a cohort, such as another site's."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_question(parser)
        parser.add_argument("rules", type=Path, help="a file of rules, as text or JSON")
        parser.add_argument("--alerts", type=Path, metavar="CSV", help="write each row that fires")

    def handle(self, *args: Any, rules: Path, alerts: Path | None, **options: Any) -> None:
        cohort, miss_cost = cohort_named(options["cohort"]), check_miss_cost(options["miss_cost"])
        with rules.open("rb") as file:
            document = Document.read(decode(file.read(4 * LARGEST_DOCUMENT + 4), rules.name))
        with transaction.atomic():
            cohort.lock()
            data = load_cohort(cohort)
            audit(OPERATOR, "scored rules on all patients of", cohort, cohort.pk)
        try:
            event_types = known_event_types(options["event_types"] or document.event_types, data)
        except Refusal as refusal:
            raise Refusal(f"{refusal} Choose the events with --event-type.") from None
        table = Table(choose_patients(data, parse_filter(options["where"])), event_types)
        horizon = Duration.parse(options["horizon"] or default_horizon(cohort.clock))
        labels = label(table, horizon, Duration.parse(options["min_notice"]))

        checked = document.rules_for(table, strict=False)
        warnings = [
            f"Line {line}: {clause_text(clause)} holds nowhere in this cohort."
            for line, rule in zip(document.lines, checked, strict=True)
            for clause in idle_clauses(rule, table)
        ]
        for warning in warnings:
            self.stderr.write(warning)
        fired = any_fires(checked, table)
        if alerts:
            times = (start.isoformat() for start in table.clock.starts_of(table.step[fired]))
            with alerts.open("w", encoding="utf-8", newline="") as file:
                write_csv(
                    file,
                    ["patient", "time"],
                    zip(table.patients.index[table.patient[fired]], times, strict=True),
                )
        figures = Scorer(table, labels, miss_cost).figures(fired, intervals=True)
        words = Vocabulary(table.clock, event_types or list(data.events["type"].unique()))
        result = figures.as_dict() | {"warnings": warnings, "simulated": cohort.simulated}
        self.answer(options["json"], result, f"{cohort}\n{summary(figures, words)}")
