"""A small simulated cohort with lung disease, with all parts of the scores and some PRO-CTCAE."""

import numpy as np
import pandas as pd

from patients.scores import MAJOR, PARTS, SYMPTOMS

FIRST_DAY, PATIENTS, DAYS = "2024-01-01", 40, 90
FLARES_PER_PATIENT, DAYS_TO_PEAK, ADMITTED_FROM = 1.5, 5, 0.75
# The unit, the usual level, its spread among patients and among days, and a full flare's effect.
VITAL_SIGNS = {
    "respiration": ("/min", 16, 1.5, 1.5, 9),
    "spo2": ("%", 96.5, 1, 1, -5),
    "systolic": ("mmHg", 132, 10, 8, -12),
    "pulse": ("/min", 78, 7, 5, 28),
    "temperature": ("°C", 36.7, 0.2, 0.2, 1.4),
}
# By PRO-CTCAE item number: our own name for the symptom, and what is asked about it.
ITEMS = {
    1: ("Dry mouth", "severity"),
    8: ("Poor appetite", "severity interference"),
    9: ("Nausea", "frequency severity"),
    15: ("Constipation", "severity"),
    23: ("Palpitations", "frequency severity"),
    40: ("Dizziness", "severity interference"),
    48: ("Pain", "frequency severity interference"),
    52: ("Poor sleep", "severity interference"),
    53: ("Fatigue", "severity interference"),
    54: ("Anxiety", "frequency severity interference"),
}
WORST_GRADE = 4


def simulate_lungs(seed: int = 0) -> dict[str, pd.DataFrame]:
    """The folder format's tables. Flares build up over days, and the worst end in an admission."""
    rng, shape = np.random.default_rng(seed), (PATIENTS, DAYS)
    codes = np.array([f"L{number + 1:02}" for number in range(PATIENTS)])
    dates = pd.date_range(FIRST_DAY, periods=DAYS).strftime("%Y-%m-%d").to_numpy()
    peaks = (rng.random(shape) < FLARES_PER_PATIENT / DAYS) * rng.uniform(0.3, 1.2, shape)
    apart = np.abs(np.subtract.outer(np.arange(DAYS), np.arange(DAYS)))
    flare = (peaks @ (1 - apart / DAYS_TO_PEAK).clip(min=0)).clip(max=1.3)
    admitted = np.nonzero(peaks + rng.normal(0, 0.25, shape) * (peaks > 0) > ADMITTED_FROM)

    def personal(sd: float) -> np.ndarray:
        return rng.normal(0, sd, (PATIENTS, 1))

    values: dict[str, np.ndarray] = {}
    variables: list[dict[str, object]] = []
    for name, (unit, usual, among_patients, among_days, effect) in VITAL_SIGNS.items():
        level = usual + personal(among_patients) + effect * (1 + personal(0.4)) * flare
        reading = rng.normal(level, among_days).round(1 if name == "temperature" else 0)
        values[name] = reading.clip(max=100 if name == "spo2" else None)
        variables.append({"variable": name, "label": PARTS[name], "group": "vital", "unit": unit})
    for name in (name for name in SYMPTOMS if name != "fever"):
        chance = 0.06 + personal(0.04) + (0.7 if name in MAJOR else 0.45) * flare
        values[name] = rng.random(shape) < chance
        variables.append(
            {"variable": name, "group": "symptom", "min": 0, "max": 1, "worse": "high"}
        )
    values["supplemental_oxygen"] = np.broadcast_to(rng.random((PATIENTS, 1)) < 0.1, shape)
    values["avpu"] = np.where(rng.random(shape) < 0.1 * (flare > 1), "voice", "alert")
    variables += [
        {"variable": "supplemental_oxygen", "min": 0, "max": 1},
        {"variable": "avpu", "label": "Consciousness"},
    ]

    written = np.nonzero(rng.random(shape) < 0.85)
    diary = pd.DataFrame({name: value[written] for name, value in values.items()})
    diary = diary.astype(dict.fromkeys(diary.select_dtypes(bool), int))
    diary = diary.assign(patient=codes[written[0]], time=dates[written[1]])
    for item, (symptom, attributes) in ITEMS.items():
        level, asked = personal(1.3) - 0.7 + flare, np.ones(len(diary), bool)
        for letter, attribute in zip("ABC", attributes.split(), strict=False):
            name, label = f"PROCTCAE_{item}{letter}_SCL", f"{symptom}: {attribute}"
            grade = rng.normal(level, 0.6).round().clip(0, WORST_GRADE)[written]
            diary[name] = pd.Series(grade, dtype="Int64").where(asked)
            asked &= grade > 0  # After a "never", the instrument skips the rest.
            scale = {"min": 0, "max": WORST_GRADE, "worse": "high"}
            variables.append({"variable": name, "label": label, "group": "PRO-CTCAE", **scale})
    return {
        "patients": pd.DataFrame({"patient": codes, "followup_end": dates[-1]}),
        "diary": diary.melt(["patient", "time"]).dropna(),
        "events": pd.DataFrame(
            {"patient": codes[admitted[0]], "time": dates[admitted[1]], "type": "admission"}
        ),
        "variables": pd.DataFrame(variables),
    }
