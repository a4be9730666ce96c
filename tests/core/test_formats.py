import io

from core.formats import number, percent
from core.spreadsheets import write_csv


def test_rounding_never_turns_some_into_none_or_all():
    assert [percent(share) for share in (0, 0.004, 0.996, 1, None)] == [
        "0%",
        "<1%",
        ">99%",
        "100%",
        "–",
    ]
    assert [number(value) for value in (0, 0.04, 1200.0, 2.25)] == ["0", "0.04", "1,200", "2.2"]


def test_text_that_looks_like_a_formula_stays_text_and_numbers_stay_numbers():
    write_csv(file := io.StringIO(), ["id", "change"], [["=1+1", -5]])
    assert file.getvalue() == "id,change\n'=1+1,-5\n"
