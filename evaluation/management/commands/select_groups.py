import argparse
from dataclasses import asdict
from typing import Any

from core.commands import Command as BaseCommand
from core.rights import OPERATOR
from evaluation.assessment.choices import DEFAULT_MARGIN, Choices
from evaluation.assessment.classifiers import Model
from evaluation.assessment.jobs import search_now
from evaluation.assessment.wording import summary
from evaluation.frozen import open_study
from evaluation.management.questions import add_question, add_study, study_from


class Command(BaseCommand):
    help = "Make a study of a cohort, and find the fewest groups of variables that predict as well."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_question(parser)
        add_study(parser)
        add, models = parser.add_argument, [model.value for model in Model]
        add("--model", choices=models, default=models[0], help="default: %(default)s")
        for option, meaning in (("--group", "to choose among"), ("--always", "to include always")):
            told = f"a group or ungrouped variable {meaning}; can be repeated"
            add(option, action="append", default=[], metavar="NAME", help=told)
        told = "the loss of AUC that matters; default: %(default)s"
        add("--margin", type=float, default=DEFAULT_MARGIN, help=told)
        add("--stepwise", action="store_true", help="add groups one by one, which is faster")

    def handle(self, *args: Any, **options: Any) -> None:
        choices = Choices(*(options[n] for n in ("model", "group", "always", "margin", "stepwise")))
        study = study_from(options, lambda new: choices.plan(open_study(new).development))
        opened = open_study(study)
        job, found = search_now(by=OPERATOR, study=study, choices=choices)
        self.answer(
            options["json"],
            {
                "study": study.pk,
                "job": job.pk,
                **asdict(found),
                "simulated": study.cohort.simulated,
            },
            f"Study {study.pk}, on {study.cohort}:\n\n{summary(found, opened.words)}",
        )
