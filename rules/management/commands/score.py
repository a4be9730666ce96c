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
from evaluation.management.questions import add_question
from evaluation.models import check_miss_cost
from evaluation.selection import choose_patients, parse_filter
from evaluation.wording import summary
from patients.clock import Duration
from patients.data import name_key
from patients.members import cohort_named
from patients.snapshots import snapshots
from patients.table import Table
from patients.vocabulary import Vocabulary
from rules.evaluator import any_fires
from rules.held_out import SCORED_ALL, has_held_out
from rules.insight.scoring import fresh_figures
from rules.language.checks import idle_clauses
from rules.language.documents import Document, text_in
from rules.language.printer import clause_text


class Command(BaseCommand):
    help = "Apply a rules file to all of a cohort, such as another site's."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_question(parser)
        parser.add_argument("rules", type=Path, help="a file of rules, as text or JSON")
        parser.add_argument("--alerts", type=Path, metavar="CSV", help="write each row that fires")

    def handle(self, *args: Any, rules: Path, alerts: Path | None, **options: Any) -> None:
        cohort, miss_cost = cohort_named(options["cohort"]), check_miss_cost(options["miss_cost"])
        with rules.open("rb") as file:
            document = Document.read(text_in(file, rules.name))
        for snapshot in snapshots(cohort):
            with transaction.atomic():
                if snapshot.lock():
                    audit(OPERATOR, SCORED_ALL, cohort, cohort.pk, held_out=has_held_out(cohort))
                    break
        data = snapshot.data
        present = sorted(data.events["type"].unique())
        event_types = known_event_types(options["event_types"], data) or _made_for(
            document, present
        )
        table = Table(choose_patients(data, parse_filter(options["where"])), event_types)
        horizon = Duration.parse(options["horizon"] or default_horizon(cohort.clock))
        labels = label(table, horizon, Duration.parse(options["min_notice"]))

        checked = document.rules_for(table, strict=False)
        warnings = [
            f"Line {line}: {clause_text(clause)} holds nowhere in this cohort."
            for line, rule in zip(document.lines, checked, strict=True)
            for clause in idle_clauses(rule, table)
        ]
        if document.horizon not in (None, str(horizon)):
            warnings.append(
                f"The rules were made for --horizon {document.horizon}, "
                f"and are scored at {horizon}."
            )
        if not options["event_types"] and (others := sorted({*present} - {*event_types})):
            warnings.append(
                f"The rules were not made for {', '.join(others)}. Add them with --event-type."
            )
        for warning in warnings:
            self.stderr.write(warning)
        fired = any_fires(checked, table)
        if alerts:
            audit(OPERATOR, "exported the rows that fire in", cohort, cohort.pk)
            times = (start.isoformat() for start in table.clock.starts_of(table.step[fired]))
            with alerts.open("w", encoding="utf-8", newline="") as file:
                write_csv(
                    file,
                    ["patient", "time"],
                    zip(table.patients.index[table.patient[fired]], times, strict=True),
                )
        figures = fresh_figures(Scorer(table, labels, miss_cost), checked)
        words = Vocabulary(table.clock, event_types)
        result = figures.as_dict() | {"warnings": warnings, "simulated": cohort.simulated}
        question = f"{cohort}: {', '.join(event_types) or 'no events'} within {horizon}"
        self.answer(options["json"], result, f"{question}\n{summary(figures, words)}")


def _made_for(document: Document, present: list[str]) -> list[str]:
    wanted = set(map(name_key, document.event_types))
    found = [name for name in present if not wanted or name_key(name) in wanted]
    if present and not found:
        raise Refusal(
            f"The rules were made for {', '.join(document.event_types)}, and this cohort has "
            f"{', '.join(present)}. Choose the events with --event-type."
        )
    return found
