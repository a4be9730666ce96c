import argparse
from pathlib import Path
from typing import Any

from core.commands import Command as BaseCommand
from core.errors import Refusal
from core.rights import OPERATOR
from evaluation.frozen import open_study
from evaluation.management.questions import add_question, add_study, study_from
from evaluation.wording import summary
from rules.insight.scoring import figures_of
from rules.learning.run import DEFAULT_LEARNER, LEARNERS
from rules.tasks import Steering, learn_now


class Command(BaseCommand):
    help = "Make a study of a cohort, and learn a rule set for it."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_question(parser)
        add_study(parser)
        add = parser.add_argument
        add("--learner", choices=LEARNERS, default=DEFAULT_LEARNER, help="default: %(default)s")
        add("--learning-cost", type=float, help="the miss cost to learn with, if it differs")
        add("--budget", type=float, help="the most alerts per 100 diary days")
        add("--ban", action="append", default=[], metavar="VARIABLE", help="can be repeated")
        add("--ban-word", action="append", default=[], metavar="WORD", help="can be repeated")
        add("--out", type=Path, metavar="RULES", help="write the rules to this file")

    def handle(self, *args: Any, out: Path | None, **options: Any) -> None:
        if out and not out.parent.is_dir():
            raise Refusal(f"There is no folder {out.parent}.")
        steering = Steering(
            *(options[n] for n in ("learner", "learning_cost", "budget", "ban", "ban_word"))
        )
        study = study_from(options, lambda new: steering.problem(new, []))
        rule_set = learn_now(by=OPERATOR, study=study, steering=steering)

        opened, version = open_study(study), rule_set.latest()
        document, estimate = version.document(), rule_set.cross_validated
        if out:
            out.write_text(
                document.as_json() if out.suffix == ".json" else document.as_text(), "utf-8"
            )
        development = figures_of(opened.development, version.active, intervals=True)
        result = {
            "study": study.pk,
            "rule_set": rule_set.pk,
            "rules": list(document.lines.values()),
            "fit_seconds": rule_set.provenance["fit_seconds"],
            "development": development.as_dict(),
            "cross_validated": estimate and estimate.as_dict(),
            "simulated": study.cohort.simulated,
        }
        parts = [
            f"Rule set {rule_set.pk} of study {study.pk}, on {study.cohort}:",
            "\n".join(document.lines.values()) or "No rule was worth its false alarms.",
            summary(estimate, opened.words)
            if estimate
            else "Too few patients have events to cross-validate.",
            summary(development, opened.words),
        ]
        self.answer(options["json"], result, "\n\n".join(parts))
