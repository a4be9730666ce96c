"""Each role finds its work, and every page says where it is."""

import re

from alerts.configuring import add_target
from patients.models import Cohort
from rules.editing import write_rule_set
from rules.models import RuleSet
from tests.alerts.ward import release


def bar(page, name):
    return re.search(f'<nav[^>]* aria-label="{name}">(.*?)</nav>', page.text, re.S)[1]


def labels(html):
    return [each.strip() for each in re.findall("<a [^>]*>([^<]*)", html)]


def current(html):
    return [each.strip() for each in re.findall("aria-current[^>]*>([^<]*)", html)]


def test_the_top_bar_is_the_same_in_a_cohort_and_in_the_console(pages, member, draft):
    admin = pages(member("admin"))
    for url, here in {
        "/": ["Home"],
        "/alerts/": ["Alerts"],
        draft.get_absolute_url(): [],
        "/admin/": ["Console"],
        "/admin/core/user/add/": ["Console"],
        "/admin/core/token/add/": ["Console"],
    }.items():
        main = bar(admin.get(url), "Main")
        assert labels(main) == ["Home", "Alerts", "Console", "API"], url
        assert current(main) == here, url
    assert current(bar(admin.get("/admin/core/user/add/"), "Console")) == ["Users"]


def test_a_page_marks_the_one_section_of_the_cohort_that_it_is_in(pages, member, draft, cohort):
    admin, patient = pages(member("admin")), cohort.patients.first()
    live = release(draft.study, "if pain >= 60 then call")
    for url, section in {
        "/cohorts/ward/": "Overview",
        f"/patients/{patient.pk}/trail/": "Patients",
        "/cohorts/ward/quality/": "Variables",
        f"/studies/{draft.study_id}/write/": "Studies and rules",
        f"/rule-sets/{draft.pk}/history/": "Studies and rules",
        f"/rule-sets/{live.pk}/performance/": "Released",
        "/cohorts/ward/alert-settings/": "Released",
        "/cohorts/ward/questions/": "Questions",
        "/cohorts/ward/import/": "Import",
    }.items():
        assert current(bar(admin.get(url), "Cohort")) == [section], url


def test_a_nurse_gets_from_the_worklist_to_a_patient_who_has_no_alert(pages, member, cohort):
    nurse = member("nurse")
    client, patient = pages(nurse), cohort.patients.first()
    sections = bar(client.get("/", follow=True), "Cohort")
    assert labels(sections) == ["Overview", "Patients", "Variables", "Released"]
    Cohort.objects.create(name="other").members.add(nurse)
    worklist = client.get("/", follow=True).text
    assert 'href="/cohorts/ward/patients/"' in worklist
    assert 'href="/cohorts/other/patients/"' in worklist
    assert f'{patient.pk}/enter/#record-event"' in client.get(patient.get_absolute_url()).text
    assert 'id="record-event"' in client.get(f"/patients/{patient.pk}/enter/").text


def test_approved_rules_wait_on_the_home_page_ahead_of_newer_drafts(pages, reviewer, draft):
    RuleSet.objects.update(state="approved")
    for _ in range(8):
        write_rule_set(by=reviewer, study=draft.study, rules="if pain >= 60 then call")
    home = pages(reviewer).get("/").text
    assert "9 rule sets wait for a reviewer." in home
    assert "These are 8 of 9." in home
    assert re.search('href="(/rule-sets/[^"]*)', home)[1] == f"/rule-sets/{draft.pk}/sign-off/"


def test_a_draft_leads_to_its_sign_off_and_a_release_to_its_figures(pages, reviewer, draft):
    client, live = pages(reviewer), release(draft.study, "if pain >= 60 then call")
    assert "Go on to the check and sign-off" in client.get(draft.get_absolute_url()).text
    assert f"/{live.pk}/performance/" in client.get(f"/rule-sets/{live.pk}/sign-off/").text


def test_two_factor_set_up_can_be_left(pages, reviewer):
    assert '<a href="/account/">Cancel</a>' in pages(reviewer).get("/account/two-factor/").text


def test_a_save_after_the_jump_to_the_visit_form_returns_to_the_messages(pages, member, cohort):
    """A form with no action would keep the fragment of the address."""
    url = f"/patients/{cohort.patients.first().pk}/enter/"
    page = pages(member("nurse")).get(url).text.partition("<main")[2]
    forms = re.findall("<form[^>]*>", page)
    assert len(forms) > 2
    assert all(f'action="{url}"' in form for form in forms)


def test_an_admin_is_told_of_live_rules_that_notify_nobody(pages, member, study):
    admin, warning = member("admin"), "Nobody is notified of the alerts of ward."
    assert warning not in pages(admin).get("/").text
    release(study, "if pain >= 60 then call")
    assert warning in pages(admin).get("/").text
    add_target(by=admin, cohort=study.cohort, address="https://ward.invalid/hook")
    assert warning not in pages(admin).get("/").text
