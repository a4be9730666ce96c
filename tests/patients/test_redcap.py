import pytest

from tests.patients.reading import errors, read, readings

DICTIONARY = """Variable / Field Name,Form Name,Field Type,Field Label,\
"Choices, Calculations, OR Slider Labels",Text Validation Type OR Show Slider Number,\
Text Validation Min,Text Validation Max,Identifier?
nr,intake,text,Number,,,,,
who,intake,text,Who,,,,,y
tumour,intake,radio,Tumour,"1, Breast | 2, Colon, left",,,,
seen,diary,text,Day,,date_dmy,,,
temp,diary,text,<b>Temperature</b> (°C),,number,34,43,
nausea,diary,radio,Nausea,"0, None | 1, Mild",,,,
pain,diary,radio,Pain,"0, 0 - none | 1, 1 - some",,,,
took,diary,checkbox,Took,"1, Ibuprofen | -9, Nothing",,,,
"""
DATA = """nr,redcap_event_name,redcap_repeat_instrument,redcap_repeat_instance,\
who,tumour,seen,temp,nausea,pain,took___1,took____9,diary_complete
7,start_arm_1,,,X Y,2,,,,,0,0,0
7,home_arm_1,diary,1,,,2024-03-04,38.5,0,1,1,0,2
7,home_arm_1,diary,2,,,2024-03-05,99,,,0,1,2
"""


def export(data=DATA):
    return {"data.csv": data, "dictionary.csv": DICTIONARY}


def test_the_dictionary_gives_labels_choices_and_ranges():
    found = read(export())
    temp, took = found.data.variables["temp"], found.data.variables["took____9"]
    assert (temp.label, temp.unit, temp.min, temp.max, temp.group) == (
        "Temperature",
        "°C",
        34,
        43,
        "diary",
    )
    assert took.label == "Took: Nothing"
    assert found.data.patients.drop(columns="followup_end").to_dict("index") == {
        "7": {"tumour": "Colon, left"}
    }
    assert (4, "temp") in [(w.line, w.column) for w in found.warnings]


def test_each_repeat_is_dated_by_its_form_and_an_unopened_form_gives_nothing():
    assert [(day[-2:], name, value) for _, day, name, value in readings(export())] == [
        ("04", "temp", 38.5),
        ("04", "nausea", "None"),
        ("04", "pain", 1),
        ("04", "took___1", "yes"),
        ("04", "took____9", "no"),
        ("05", "temp", 99),
        ("05", "took___1", "no"),
        ("05", "took____9", "yes"),
    ]


def test_an_export_that_was_saved_again_reads_the_same():
    headings, _, lines = DATA.partition("\n")
    saved = f"{headings.upper()}\n{lines.replace('38.5,0,1,1,0', '38.5,None,1.0,1.0,0.0')}"
    assert [line[3] for line in readings(export(saved))] == [line[3] for line in readings(export())]


def test_a_scale_can_be_kept_as_its_codes():
    assert ("nausea", 0) in [line[2:] for line in readings(export(), types={"nausea": "number"})]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"data.csv": DATA}, "data dictionary"),
        (export(DATA.replace("X Y,2", "X Y,3")), "not among the field's choices"),
        (export(DATA.replace("2024-03-04", "").replace("2024-03-05", "")), "the date"),
        (export("Number,Who\n7,X Y\n"), "raw data"),
    ],
)
def test_what_an_export_lacks_is_named(files, cause):
    assert cause in errors(files)[0].message


def test_tick_boxes_coded_one_and_minus_one_are_two():
    files = {
        name: text.replace("-9", "-1").replace("__9", "__1") for name, text in export().items()
    }
    assert [line[2:] for line in readings(files)][-2:] == [("took___1", "no"), ("took____1", "yes")]
