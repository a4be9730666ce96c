"""A seeded, simulated cohort of cancer patients who keep a symptom diary at home."""

from pathlib import Path

import numpy as np
import pandas as pd

from .context import simulate_context
from .course import draw_course
from .diary import draw_diary
from .people import draw_people
from .vocabulary import describe_variables

__all__ = ["simulate", "write_folder"]


def simulate(patients: int = 214, seed: int = 0) -> dict[str, pd.DataFrame]:
    """Return the folder format's tables: `patients`, `diary`, `events` and `variables`.

    Dates are ISO text. The diary's `value` is text too, because it holds numbers and notes.
    """
    if patients < 1:
        raise ValueError(f"A cohort needs at least one patient, not {patients}.")
    if seed < 0:
        raise ValueError(f"The seed must be 0 or more, not {seed}.")
    rng = np.random.default_rng(seed)
    people = draw_people(patients, rng)
    days, visits = draw_course(people, rng)
    readings = draw_diary(people, days, rng)

    attributes = people[["patient", "age", "sex", "tumour", "therapy", "diagnosis"]]
    attributes = attributes.astype({"age": "Int64"})
    last_days = _stamps(people, people.index, people["observed_days"] - 1)
    attributes.insert(1, "followup_end", last_days["time"])
    attributes.loc[rng.integers(patients), ["age", "sex"]] = None

    diary = _stamps(people, days["person"], days["day"]).iloc[readings["row"]]
    diary = diary.reset_index(drop=True).join(readings[["variable", "value"]])

    admitted = visits["nights"] > 0
    discharges = _stamps(people, visits["person"], visits["day"] + visits["nights"])
    events = _stamps(people, visits["person"], visits["day"]).assign(
        type=np.where(admitted, "hospitalisation", "unplanned consultation"),
        end=discharges["time"].where(admitted),
    )
    return {
        "patients": attributes,
        "diary": diary,
        "events": events,
        "variables": describe_variables(),
    }


def write_folder(
    folder: Path, patients: int = 214, seed: int = 0, *, with_context: bool = False
) -> None:
    """Write the CSV files of a simulated cohort, replacing any of the same names."""
    tables = simulate(patients, seed)
    if with_context:
        dates = tables["diary"]["time"]
        more = simulate_context(dates.min(), dates.max(), seed)
        tables |= more | {"variables": pd.concat([tables["variables"], more["variables"]])}
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")


def _stamps(people: pd.DataFrame, person: pd.Series, day: pd.Series) -> pd.DataFrame:
    dates = people["start"].to_numpy("datetime64[D]")[person] + day.to_numpy()
    return pd.DataFrame({"patient": people["patient"].array[person], "time": dates.astype(str)})
