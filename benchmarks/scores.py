"""Times the standard scores and context: python -m benchmarks.scores FOLDER [--step 1h]"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from patients.clock import Duration
from patients.data import VariableInfo
from patients.features import Feature, Kind, feature_values
from patients.files.folder import read_folder
from patients.table import Table
from rules.standards import standard_scores


def timed(what: str, work: Callable[[], object]) -> None:
    start = time.process_time()
    work()
    print(f"{what}: {1000 * (time.process_time() - start):.0f} ms of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--step", default="1d")
    options = parser.parse_args()
    data = read_folder(options.folder, options.step)
    days = pd.date_range(end=data.readings["time"].max().normalize(), periods=3650)
    context = pd.DataFrame({"time": days, "timed": False, "variable": "day", "number": days.day})
    variables = {**data.variables, "day": VariableInfo("day", period="1d")}
    table = Table(replace(data, variables=variables, context=context))
    print(f"{len(table):,} rows")
    timed("Proposing and computing all standard scores", lambda: standard_scores(table))
    timed("Joining ten years of daily context", lambda: table.values("day"))
    earlier = Feature("day", Kind.AGO, Duration.parse("7d"))
    timed("A history feature of it", lambda: feature_values(table, earlier))


if __name__ == "__main__":
    main()
