import pytest
from hypothesis import HealthCheck, given, settings

from core.errors import Conflict
from core.rights import OPERATOR
from evaluation.actions import create_study
from patients.importing import import_files
from patients.models import Cohort
from rules.editing import add_rules, change_rule, checked, differences, restore_version
from rules.language.parser import parse_rule
from rules.models import Status
from rules.pages.editor_form import TYPED, EditorForm
from rules.workbench import Workbench
from tests import strategies
from tests.cohorts import make_files

HOTTER, WARMER = (parse_rule(f"if temperature >= {level} then call") for level in (39, 37.5))


def texts(rule_set):
    return [entry.text for entry in rule_set.latest().entries.values() if entry.is_active]


def test_every_decision_is_stored_with_who_and_when(draft, reviewer, member):
    other = member("scientist")
    change_rule(by=other, rule_set=draft, key=2, version=1, status=Status.REMOVED)
    change_rule(by=reviewer, rule_set=draft, key=2, version=2, status=Status.ACCEPTED)
    change_rule(by=reviewer, rule_set=draft, key=1, version=3, rule=HOTTER, reason="Too noisy")
    saves = list(draft.versions.order_by("number"))
    assert [(save.author, save.summary, save.reason) for save in saves] == [
        ("reviewer", "Written", ""),
        ("scientist", "Removed rule 2", ""),
        ("reviewer", "Restored rule 2", ""),
        ("reviewer", "Edited rule 1", "Too noisy"),
    ]
    assert [save.at for save in saves] == sorted({save.at for save in saves})
    assert [change.key for change in differences(saves[0], saves[3])] == [1]


def test_the_second_save_of_a_rule_conflicts_but_that_of_another_rule_does_not(
    draft, reviewer, member
):
    other = member("reviewer", "second")
    change_rule(by=reviewer, rule_set=draft, key=1, version=1, rule=HOTTER)
    with pytest.raises(Conflict, match=r"reviewer changed rule 1.*Temperature is 39"):
        change_rule(by=other, rule_set=draft, key=1, version=1, rule=WARMER)
    change_rule(by=other, rule_set=draft, key=2, version=1, status=Status.REMOVED)
    assert texts(draft) == ["if temperature >= 39 then call"]


def test_going_back_is_a_new_version_and_loses_no_rule(draft, reviewer):
    first = texts(draft)
    change_rule(by=reviewer, rule_set=draft, key=1, version=1, rule=HOTTER)
    add_rules(by=reviewer, rule_set=draft, rules=[WARMER])
    with pytest.raises(Conflict):
        restore_version(by=reviewer, rule_set=draft, number=1, version=2)
    restored = restore_version(by=reviewer, rule_set=draft, number=1, version=3)
    assert (restored.number, texts(draft), restored.entries[3].status) == (4, first, "removed")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(rule=strategies.rules)
def test_any_rule_round_trips_through_the_editors_fields(db, rule):
    if not Cohort.objects.exists():
        files = make_files(
            [("a", 0, "pain", 1), ("b", 0, "pain", 2)],
            [],
            strategies.ATTRIBUTES,
            strategies.VARIABLES,
        )
        import_files(by=OPERATOR, name="c", files=files)
        create_study(by=OPERATOR, cohort=Cohort.objects.get())
    bench = Workbench(Cohort.objects.get().studies.get())
    shown, posted = EditorForm(bench), EditorForm(bench)
    shown.fill(checked(rule, bench.study))
    shown.read()
    fields = {
        f"{row.name}.{key}": getattr(row, key)
        for row in shown.root.walk()
        for key in (*TYPED, "was")
    }
    posted.bind(fields | vars(shown.then))
    assert posted.read() == rule
