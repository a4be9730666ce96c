"""The options with which a command says what is to be foreseen."""

import argparse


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
    add("--json", action="store_true")
