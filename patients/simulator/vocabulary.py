"""The simulated clinic's regimens, symptoms, drugs and notes, and their `variables.csv`."""

import tomllib
from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).parent

ILLNESSES = {"infection": 0.4, "dehydration": 0.25, "pain_crisis": 0.2, "breathlessness": 0.15}
"""Each kind of deterioration, with its share of all episodes."""

REGIMENS = pd.DataFrame(tomllib.loads((FOLDER / "regimens.toml").read_text("utf-8"))["regimen"])
NOTES: dict[str, list[str]] = tomllib.loads((FOLDER / "notes.toml").read_text("utf-8"))
SYMPTOMS = pd.read_csv(FOLDER / "symptoms.csv", keep_default_na=False)

REMEDIES = {
    "pain": ["paracetamol", "ibuprofen", "metamizole", "oxycodone"],
    "headache": ["paracetamol", "ibuprofen"],
    "nausea": ["ondansetron", "metoclopramide", "domperidone"],
    "diarrhoea": ["loperamide"],
    "constipation": ["macrogol"],
    "heartburn": ["pantoprazole"],
    "insomnia": ["zolpidem", "lorazepam"],
    "cough": ["dextromethorphan"],
    "itching": ["cetirizine"],
}
ANTIBIOTICS = ["amoxicillin", "ciprofloxacin"]


def describe_variables() -> pd.DataFrame:
    drugs = sorted(set(ANTIBIOTICS).union(*REGIMENS["drugs"], *REMEDIES.values()))
    symptom = {"group": "symptom", "unit": "points", "max": 100, "worse": "high"}
    scales = pd.concat(
        [
            pd.DataFrame({"variable": SYMPTOMS["variable"], **symptom}),
            pd.DataFrame({"variable": drugs, "group": "drug", "max": 1}),
        ]
    )
    labels = scales["variable"].str.replace("_", " ").str.capitalize()
    scales = scales.assign(label=labels, type="number", min=0)
    variables = pd.concat([pd.read_csv(FOLDER / "variables.csv"), scales], ignore_index=True)
    return variables.astype({"min": "Int64", "max": "Int64"})
