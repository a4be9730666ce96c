"""The options with which a command says what is to be foreseen."""

import argparse
from collections.abc import Callable
from typing import Any

from core.rights import OPERATOR
from evaluation.actions import create_study
from evaluation.models import Study
from evaluation.selection import parse_filter
from patients.members import cohort_named


def add_question(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("cohort")
    add("--horizon", default="", help="how far ahead an alert counts; default: 3d")
    add("--min-notice", default="0d", help="leave out rows closer to an event; default: 0d")
    add("--miss-cost", type=float, default=10, help="in false alarms; default: 10")
    add(
        "--event-type",
        action="append",
        default=[],
        dest="event_types",
        metavar="TYPE",
        help="can be repeated; default: all",
    )
    add("--where", action="append", default=[], help="which patients: tumour=breast, age>=60")
    add("--json", action="store_true", help="print one JSON object, and nothing else")


def add_study(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--holdout", type=float, default=0.15, help="share of patients; default: 0.15")
    add("--seed", type=int, default=0, help="default: 0")


def study_from(options: dict[str, Any], check: Callable[[Study], object]) -> Study:
    """If `check` refuses, say for a slip in the options, no study is left behind."""
    names = ("horizon", "min_notice", "miss_cost", "event_types", "holdout", "seed")
    cohort, where = cohort_named(options["cohort"]), parse_filter(options["where"])
    return create_study(
        by=OPERATOR, cohort=cohort, where=where, then=check, **{n: options[n] for n in names}
    )
