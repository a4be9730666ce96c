"""Any bytes are read or refused, and nothing else. `test_fuzzing.py` tries a few hundred.

For a long search, install atheris: python -m tests.fuzzing rules|files FOLDER -max_total_time=60
"""

import json
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

BETWEEN_FILES = b"\n@@@@"
OBSERVATION = {
    "resourceType": "Observation",
    "status": "final",
    "subject": {"reference": "Patient/a"},
    "effectiveDateTime": "2024-03-01T08:00:00+01:00",
    "code": {"coding": [{"system": "http://loinc.org", "code": "8310-5"}], "text": "Temperature"},
    "valueQuantity": {"value": 38.5, "code": "Cel"},
}
RESOURCES = [
    {"resourceType": "Patient", "id": "a", "gender": "female", "birthDate": "1960-01-02"},
    OBSERVATION,
    {
        "resourceType": "Encounter",
        "status": "finished",
        "class": {"code": "EMER"},
        "subject": {"reference": "Patient/a"},
        "period": {"start": "2024-03-02", "end": "2024-03-04T10:00:00Z"},
    },
    {
        "resourceType": "QuestionnaireResponse",
        "status": "completed",
        "subject": {"reference": "Patient/a"},
        "authored": "2024-03-01",
        "item": [{"linkId": "pain", "answer": [{"valueInteger": 3}]}],
    },
]
BUNDLE = {"resourceType": "Bundle", "entry": [{"resource": each} for each in RESOURCES]}
RULES = [
    'if pain >= 38 and (note contains "no fever" or sex != "f") then call within 8h "Drink."',
    "safety_net if change(pain) <= -2e1 and max(`temperature`, 3d) ≥ 38 then emergency",
    "if at least 2 of (pain > 1, streak(pain >= 4) >= 2, events(30d) = 0) then self_care",
    "if count(symptom >= 4) > 1 and days_since_event < 9 then test pain >= 50 then visit",
    '# step: 1d\n# events: ["visit"]\nif slope(pain, 7d) > .5 and last(pain, 2d) < 3 then monitor',
    '{"step": "1d", "horizon": "3d", "rules": ["if total(symptom) > 1 then call"]}',
    "if mews(temperature: temperature, pulse: pain, 1d) >= 3 and note lacks “ok” then call",
]
# Each file's first line is its name.
FILES = [
    "diary.csv\npatient,time,variable,value,unit\na,2024-03-01T08:00+01:00,temperature,38.5,°C\n"
    'a,2024-03-02,note,"Tired, ""very""",\n@@@@events.csv\npatient,time,type,end\n'
    "a,2024-03-03,visit,2024-03-05\n@@@@patients.csv\npatient,followup_end,age\na,2024-04-01,61",
    "variables.csv\nvariable,type,unit,min,max,worse\npain,number,,0,100,high\n"
    "@@@@diary.csv\npatient,time,variable,value\na,2024-03-01,pain,101",
    "wide.csv\nID;Datum;Uhrzeit;Temp (°F);Pain\n1;13.03.2024;08:30;99,5;3\n1;14.03.2024;9:00;;ja",
    "days.tsv\npatient\tday\tweight\tadmitted\na\t0\t70 kg\t0\na\t3\t71 kg\t1",
    "context.csv\ndate,ozone\n2024-03-01,41\n2024-03-02,4e1",
    "a.arff\n@relation r\n@attribute patient string\n@attribute time date\n"
    "@attribute pain numeric\n@attribute class {no,yes}\n@data\n"
    "a,2024-03-01,3,no\nb,2024-03-02,?,yes",
    "data.csv\nrecord_id,redcap_repeat_instrument,redcap_repeat_instance,date,pain,site___1\n"
    "1,diary,1,2024-03-01,2,1\n@@@@dictionary.csv\nVariable / Field Name,Form Name,Field Type,"
    'Field Label,"Choices, Calculations, OR Slider Labels",'
    "Text Validation Type OR Show Slider Number\nrecord_id,diary,text,Id,,\n"
    'date,diary,text,Date,,date_ymd\npain,diary,radio,Pain,"1, Mild | 2, Bad",\n'
    'site,diary,checkbox,Site,"1, Arm",',
    f"bundle.json\n{json.dumps(BUNDLE)}",
    "a.ndjson\n" + "\n".join(map(json.dumps, RESOURCES)),
    'cohort.json\n{"step": "1d", "time_zone": "UTC", "simulated": false, "aliases": {"a": ["b"]}}'
    "\n@@@@diary.csv\npatient,time,a\na,2024-03-01,1",
]


@cache
def table():
    from patients.table import Table
    from tests.cohorts import make_data

    values = {"pain": 40, "temperature": 38, "note": "no fever today, thanks"}
    diary = [("a", day, *pair) for day in range(3) for pair in values.items()]
    described = [{"variable": "pain", "group": "symptom"}, {"variable": "note", "type": "text"}]
    return Table(make_data(diary, [("a", 1)], {"a": {"sex": "f"}}, described))


def read_rules(data):
    """A rule that is accepted also fires, is put in words, and reads back as it is printed."""
    from core.errors import Refusal
    from patients.vocabulary import Vocabulary
    from rules.evaluator import any_fires
    from rules.language.documents import Document
    from rules.language.parser import parse_rule
    from rules.language.printer import rule_text
    from rules.language.sentences import Speaker

    try:
        rules = Document.read(data.decode(errors="ignore")).rules_for(table(), strict=False)
    except Refusal:
        return False
    any_fires(rules, table())
    for rule in rules:
        assert "\0" not in rule.consequence.instruction
        Speaker(table().variables, Vocabulary(table().clock, ["visit"])).rule(rule)
        assert [*map(parse_rule, Document.read(rule_text(rule)).lines.values())] == [rule]
    return True


def read_files(data):
    from core.errors import Refusal
    from patients.clock import Clock
    from patients.files.folder import Options, Stored, Submission
    from patients.files.packing import unpack
    from patients.files.settings import settings_in
    from patients.table import Table

    parts = (part.partition(b"\n") for part in data.split(BETWEEN_FILES))
    with suppress(Refusal):
        files = unpack([(name.decode(errors="ignore"), content) for name, _, content in parts])
        settings_in(files)
        clock = Clock("1d", "Europe/Zurich")
        read = Submission(files, clock, Options(leave_out=True), Stored()).data
        Table(read)
        texts = [*read.patients.index, *read.readings["text"].dropna(), *read.events["type"]]
        # PostgreSQL stores neither a NUL nor half a character.
        assert b"\0" not in "".join([*texts, *read.variables]).encode()
        return True
    return False


TARGETS = {"rules": (read_rules, RULES), "files": (read_files, FILES)}

if __name__ == "__main__":
    import atheris

    target, seeds = TARGETS[sys.argv.pop(1)]
    Path(sys.argv[1]).mkdir(exist_ok=True)
    with atheris.instrument_imports(include=["patients", "rules"], exclude=["patients.windows"]):
        for number, seed in enumerate(seeds):
            target(seed.encode())
            Path(sys.argv[1], f"seed-{number}").write_text(seed)
    atheris.Setup(sys.argv, target)
    atheris.Fuzz()
