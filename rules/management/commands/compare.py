import argparse
from typing import Any

from core.commands import Command as BaseCommand
from core.formats import number, percent
from core.rights import OPERATOR
from evaluation.comparison.catalogue import MODELS
from evaluation.comparison.limits import refuse_if_unfit
from evaluation.frozen import open_study
from evaluation.management.questions import add_question, add_study, study_from
from evaluation.models import Study
from evaluation.wording import spread
from rules.comparing.options import Options
from rules.comparing.tasks import compare_now


class Command(BaseCommand):
    help = "Make a study of a cohort, and set learned rules beside models and standard scores."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_question(parser)
        add_study(parser)
        add = parser.add_argument
        several: dict[str, Any] = {"action": "append", "default": []}
        add("--model", choices=MODELS, help="can be repeated; default: all", **several)
        add("--repeats", type=int, default=1, help="with other folds each time; default: 1")
        add("--several-outcomes", action="store_true", help="for the neural network")
        add("--grid", action="store_true", help="also try other horizons and event types")
        add("--grid-horizon", metavar="HORIZON", help="can be repeated", **several)
        add("--grid-events", nargs="+", metavar="TYPE", help="can be repeated", **several)

    def handle(self, *args: Any, **given: Any) -> None:
        names = ("model", "repeats", "several_outcomes", "grid", "grid_horizon", "grid_events")
        options = Options(*(given[name] for name in names))

        def check(study: Study) -> None:
            options.settled(study)
            refuse_if_unfit(open_study(study).development)

        study = study_from(given, check)
        result = compare_now(by=OPERATOR, study=study, options=options)
        result |= {"study": study.pk, "simulated": study.cohort.simulated}
        parts = [
            f"Comparison {result['comparison']} of study {study.pk}, on {study.cohort}, "
            "cross-validated by patient:",
            f"{result['headline']}\n{result['finding']}",
            _table(result),
        ]
        if variables := result["variables"]:
            shares = (f"{each['label']} {percent(each['share'])}" for each in variables[:6])
            parts.append(f"What matters to it: {', '.join(shares)}.")
        parts += [
            "\n".join(
                f"AUPRC gained with {each['group']}: {number(each['auprc_gain'], 3)} "
                f"({spread(each['auprc_gain_interval'], 3) or 'not used'})"
                for each in result["groups"]
            ),
            *(
                f"{cell['horizon']} before {' or '.join(cell['event_types'])}:\n"
                f"{cell['refusal'] or _table(cell)}"
                for cell in result["grid"]
            ),
        ]
        self.answer(given["json"], result, "\n\n".join(filter(None, parts)))


def _table(result: dict[str, Any]) -> str:
    lines = [f"{'':<12}{'AUROC':<21}{'AUPRC':<21}FPR at 80%  Caught  Alerts per 100"]
    for each in result["models"]:
        areas = "".join(
            f"{each[name]:.3f} {spread(each[f'{name}_interval'], 3):<15}"
            for name in ("auroc", "auprc")
        )
        remark = "Upper bound: it reads tomorrow. " * (each["family"] == "upper_bound")
        lines.append(
            f"{each['name']:<12}{areas}{percent(each['fpr_at_80']):>10}"
            f"{number(each['events_caught']):>8}{number(each['alerts_per_100_days']):>16}"
            f"  {remark}{each['note']}".rstrip()
        )
    return "\n".join([*lines, f"{'chance':<12}{0.5:<21.3f}{result['positive_share']:.3f}"])
