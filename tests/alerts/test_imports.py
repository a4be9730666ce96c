"""Undoing and merging, beside live alerts."""

import pytest

from core.errors import Refusal
from core.rights import OPERATOR
from patients.curating import merge_variables
from patients.importing import import_files
from patients.undoing import undo_import
from tests.cohorts import make_files


def test_a_device_may_still_send_a_spelling_that_was_merged_away(unwatched):
    variables = unwatched.cohort.variables
    old = variables.create(name="Fieber", type="number")
    merge_variables(by=OPERATOR, variable=old, into=variables.get(name="temperature"))
    unwatched.release()
    unwatched.report(Fieber=39)
    assert unwatched.open == [("P30", "call")]


def test_an_import_that_raised_an_alert_is_not_undone(ward):
    files = make_files([("P30", ward.clock.now.isoformat(), "temperature", 39)])
    import_files(by=OPERATOR, name="ward", files=files)
    with pytest.raises(Refusal, match="rest on this data"):
        undo_import(by=OPERATOR, source=ward.cohort.imports.first())
    assert ward.open == [("P30", "call")]
