"""Who the patients are: what the clinic knows of them, and the traits that it cannot see."""

import numpy as np
import pandas as pd

from .vocabulary import REGIMENS

FIRST_START = np.datetime64("2024-01-01")
RECRUITING_DAYS = 550  # The longest observation then ends within 2025.
COMORBIDITIES = {
    "hypertension": 0.22,
    "type 2 diabetes": 0.08,
    "hypothyroidism": 0.08,
    "osteoporosis": 0.06,
    "asthma": 0.05,
    "depression": 0.05,
}


def draw_people(count: int, rng: np.random.Generator) -> pd.DataFrame:
    # Quotas rather than draws, so that a small cohort keeps the mix of tumours.
    quotas = REGIMENS["patients"].cumsum() / REGIMENS["patients"].sum()
    regimen = rng.permutation(np.searchsorted(quotas, (np.arange(count) + 0.5) / count))
    people = REGIMENS.iloc[regimen].reset_index(drop=True).assign(regimen=regimen)
    tumour = people["tumour"]

    female = rng.random(count) < tumour.map({"breast": 0.99, "prostate": 0}).fillna(0.45)
    mean_age = tumour.map({"breast": 56.5, "prostate": 71}).fillna(65)
    age = rng.normal(mean_age, np.where(tumour == "breast", 11, 7)).clip(24, 88).round()
    observed_days = (71 + rng.gamma(1.6, 22, count)).clip(max=170).astype(int)
    drops_out = rng.random(count) < 0.15
    return people.assign(
        patient=[f"P{number:03}" for number in range(1, count + 1)],
        age=age,
        sex=np.where(female, "f", "m"),
        diagnosis=_diagnoses(people, rng),
        start=FIRST_START + rng.integers(RECRUITING_DAYS, size=count),
        observed_days=observed_days,
        diary_ends=observed_days * np.where(drops_out, rng.uniform(0.1, 0.8, count), 1),
        adherence=rng.beta(6, 1.1, count),
        frailty=rng.lognormal(0, 0.4, count) * (0.5 + people["toxicity"]) * age / 58,
        toxicity=people["toxicity"] * rng.lognormal(0, 0.3, count),
        # A stoic rates the same state lower than an anxious patient does.
        sensitivity=rng.lognormal(0, 0.3, count),
        thoroughness=rng.lognormal(-0.04, 0.45, count),
        slider_step=rng.choice([1, 5, 10], count, p=[0.6, 0.2, 0.2]),
        usual_wellbeing=35 + 65 * rng.beta(5, 2.2, count),
        usual_weight=rng.lognormal(np.log(np.where(female, 67, 81)), 0.15),
    )


def _diagnoses(people: pd.DataFrame, rng: np.random.Generator) -> pd.Series:
    text = people["diagnoses"].map(lambda options: options[rng.integers(len(options))])
    early_breast = (people["tumour"] == "breast") & ~text.str.contains("stage IV")
    remarks = {
        "clipmarker in place": 0.25 * early_breast,
        "nicotine abuse": np.where(people["tumour"] == "lung", 0.7, 0.08),
        **COMORBIDITIES,
    }
    for remark, share in remarks.items():
        text = text.mask(rng.random(len(text)) < share, text + f"; {remark}")
    return text
