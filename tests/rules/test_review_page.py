import html
import re

import pytest

from evaluation.frozen import open_study
from rules.editing import write_rule_set

FEVER = {
    "0.subject": "Temperature (°C)",
    "0.kind": "value",
    "0.was": "Temperature (°C)|value",
    "0.sign": ">=",
}


@pytest.fixture
def edit(pages, reviewer, draft):
    def post(do, fields=None, by=reviewer, to="edit", **step):
        data = {"do": do, "key": 1, "version": 1, **step, **(fields or {})}
        answer = pages(by).post(
            f"/rule-sets/{draft.pk}/{to}/", data, headers={"HX-Request": "true"}
        )
        assert answer.status_code == 200
        return html.unescape(answer.text)

    return post


def draft_in(page):
    return re.search(r'id="draft" value="(.*)">', page)[1]


def test_the_page_says_when_rules_cost_more_than_never_alerting(pages, reviewer, study):
    noisy = write_rule_set(by=reviewer, study=study, rules="if pain >= 0 then call")
    page = pages(reviewer).get(noisy.get_absolute_url()).text
    assert (
        "Catches 15 of 15 visits, typically 3 days ahead, with 100 alerts per 100 diary days."
        in page
    )
    assert "Costs more than never alerting: 840 against 600." in page
    assert "only if a miss costs more than 14 false alarms" in page


def test_a_preview_scores_the_edit_and_stores_nothing(edit, draft):
    assert "Loses 12 visits" in edit("preview", FEVER | {"0.value": "38,6"})
    assert "Catches the same visits" in edit("preview", FEVER | {"0.value": "38.5"})
    assert draft.latest().number == 1


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"0.value": "38.x"}, "“38.x” is not a number"),
        ({"0.value": ""}, "Type a number"),
        ({"0.value": "1,200"}, "Write 1200 or 1.200"),
        ({"0.subject": "Temprature"}, "nearest is “Temperature (°C)”"),
        ({"deadline": "soon"}, "not a duration"),
        ({"level": "test"}, "Say what to measure"),
    ],
)
def test_a_wrong_field_is_named_kept_as_typed_and_not_saved(edit, draft, fields, cause):
    page = edit("save", FEVER | {"0.value": "38"} | fields)
    assert cause in page
    assert f'value="{next(iter(fields.values()))}"' in page
    assert draft.latest().number == 1


def test_a_newly_chosen_variable_is_not_saved_with_a_threshold_that_nobody_chose(edit, draft):
    page = edit("save", FEVER | {"0.subject": "well", "0.value": "38"})
    assert "Well-being: Type a number, or drag the line." in page
    assert '<option value="<=" selected>' in page
    assert draft.latest().number == 1


@pytest.mark.parametrize(
    ("kind", "rule"),
    [("min", "min(temperature, 3d) <= 35.5"), ("streak", ""), ("change", "")],
)
def test_another_view_of_a_variable_keeps_its_threshold_only_on_the_same_scale(edit, kind, rule):
    page = edit("preview", FEVER | {"0.kind": kind, "0.sign": "<=", "0.value": "35.5"})
    assert draft_in(page) == (rule and f"if {rule} then call")


def test_at_least_two_stays_two_while_members_come_and_go(edit):
    def group(size):
        members = {
            f"0.{n}.{k[2:]}": v
            for n in range(size)
            for k, v in (FEVER | {"0.value": 37 + n}).items()
        }
        return {"0.was": "", "0.needed": "2", **members}

    assert '<option value="2" selected>At least 2' in edit("remove", group(3), at="0.2")


def test_an_alternative_left_empty_saves_the_clause_alone(edit, draft):
    inner = {f"0.{name}": value for name, value in FEVER.items()}
    edit("save", {"0.was": "", "0.needed": "1", **inner, "0.0.value": "39", "0.1.was": ""})
    assert draft.latest().entries[1].text == "if temperature >= 39 then call"


def test_removing_the_last_clause_explains_itself(edit):
    page = edit("remove", FEVER | {"0.value": "38"}, at="0")
    assert draft_in(page) == "if never then call"
    assert "This rule has no clause, so it never alerts" in page


def test_a_conflict_shows_both_edits_and_loses_neither(edit, draft, member):
    second = member("reviewer", "second")
    edit("save", FEVER | {"0.value": "39"})
    page = edit("save", FEVER | {"0.value": "37.5"}, by=second)
    assert "reviewer changed rule 1" in page
    assert "39" in page.split('role="alert"')[1][:300]
    assert (draft_in(page), '"version": 2' in page) == ("if temperature >= 37.5 then call", True)
    edit("save", FEVER | {"0.value": "37.5"}, by=second, version=2)
    assert [v.entries[1].text[18:22] for v in draft.versions.all()] == ["37.5", "39 t", "38 t"]


def test_undo_and_redo_of_a_decision(edit, draft):
    edit("removed", to="decide")
    edit("undo", to="decide", version=2)
    edit("undo", to="decide", version=3, at="redo")
    assert [v.entries[1].status for v in draft.versions.all()] == ["removed", "accepted"] * 2


def test_held_out_patients_stay_unseen_until_the_check(pages, api, reviewer, draft, study):
    opened, client, url = open_study(study), pages(reviewer), draft.get_absolute_url()
    hidden = list(opened.table.patients.index[opened.held_out.patients])
    rules = {"rules": 'if pain >= 0 then call\nif note contains "fever" then call'}
    shown = [
        client.get(url + tab).text
        for tab in ("", "cases/", "cases/?key=1&text=if pain > 0 then call")
    ]
    shown += [
        api(reviewer).post(f"/api/v1/studies/{study.pk}/{call}/", rules).text
        for call in ("cases", "explain")
    ]
    assert not [code for code in hidden if re.search(rf"\b{code}\b", "".join(shown))]
    assert client.get(f"{url}patient/?patient={hidden[0]}").status_code == 403
    assert api(reviewer).get(f"/api/v1/rule-sets/{draft.pk}/report/").json()["held_out"] is None

    client.post(f"{url}check/", {"version": 1})
    assert (
        api(reviewer)
        .get(f"/api/v1/rule-sets/{draft.pk}/report/")
        .json()["held_out"]["figures"]["patients"]
        == 10
    )


def test_the_timeline_shows_what_each_clause_saw(pages, reviewer, draft, study):
    opened = open_study(study)
    code = opened.table.patients.index[opened.development.patients][0]
    page = pages(reviewer).get(f"{draft.get_absolute_url()}patient/?patient={code}&only=1").text
    assert f"Rule 1 raises 3 alerts for patient {code}." in page
    assert page.count("Temperature is 38 °C or more: <b>38.5 °C</b>") == 3
    assert page.count("Temperature is 38 °C or more: <b>36.8 °C</b>") == 1


def test_a_set_with_no_rules_opens_on_every_tab(pages, reviewer, study):
    url, client = write_rule_set(by=reviewer, study=study).get_absolute_url(), pages(reviewer)
    assert "Raises no alert, and so misses 15 visits." in client.get(url).text
    client.post(f"{url}check/", {"version": 1})
    for tab in ("cases", "verdicts", "history", "sign-off", "report"):
        assert client.get(f"{url}{tab}/").status_code == 200
