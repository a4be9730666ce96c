"""Simulated weather and influenza rates. They are drawn apart, so they affect no patient."""

import numpy as np
import pandas as pd

YEAR, COLDEST_DAY = 365.25, 20
SUNDAY = 6


def simulate_context(first: str, last: str, seed: int = 0) -> dict[str, pd.DataFrame]:
    """The folder format's `context` for these dates, and the `variables` that describe it."""
    rng, days = np.random.default_rng([seed, 1]), pd.date_range(first, last)
    winter = np.cos(2 * np.pi * (days.day_of_year.to_numpy() - COLDEST_DAY) / YEAR)
    spells = pd.Series(rng.normal(0, 7, len(days))).ewm(alpha=0.3).mean().to_numpy()
    influenza = rng.poisson(8 * np.exp(3 * winter.clip(min=0) ** 2))
    context = {
        "known_on": days.strftime("%Y-%m-%d"),
        "outdoor_temperature": (10 - 9 * winter + spells).round(1),
        "influenza_rate": pd.Series(influenza, dtype="Int64").where(days.day_of_week == SUNDAY),
    }
    variables = {
        "variable": ["outdoor_temperature", "influenza_rate"],
        "label": ["Outdoor temperature", "Influenza rate"],
        "unit": ["°C", "per 100,000"],
        "worse": ["both", "high"],
    }
    return {"context": pd.DataFrame(context), "variables": pd.DataFrame(variables)}
