import re

import pytest
from django.contrib import admin

from core.models import AuditRecord, Job, Token, User
from patients.models import Cohort
from rules import tasks


@pytest.fixture
def console(pages, member):
    return pages(member("admin"))


def url_of(model, rest=""):
    return f"/admin/{model._meta.app_label}/{model._meta.model_name}/{rest}"


def test_every_list_and_record_opens_for_a_member_and_for_nobody_else(
    console, pages, study, reviewer
):
    tasks.start_learning(by=reviewer, study=study, steering=tasks.Steering())
    Token.issue(reviewer)
    stranger = pages(User.objects.create(username="stranger", role="admin"))
    for model in admin.site._registry:
        listed = console.get(url_of(model)).context["cl"].result_list
        for record in [each for each in listed if "stranger" not in str(each)][:1]:
            assert console.get(url_of(model, f"{record.pk}/change/")).status_code == 200
            assert stranger.get(url_of(model, f"{record.pk}/change/")).status_code == 302
        assert not re.search(r"\bward\b", stranger.get(url_of(model)).text)
    assert stranger.get(url_of(User, f"{reviewer.pk}/password/")).status_code == 404


def test_an_admin_makes_a_user_a_member_and_gives_and_revokes_a_token(console, cohort, api):
    secret = "correct horse battery"
    console.post(
        url_of(User, "add/"),
        {"username": "new", "role": "nurse", "password1": secret, "password2": secret},
    )
    user = User.objects.get(username="new")
    assert user.check_password(secret)
    members = [*cohort.members.values_list("pk", flat=True), user.pk]
    console.post(url_of(Cohort, f"{cohort.pk}/change/"), {"members": members})
    page = console.post(url_of(Token, "add/"), {"user": user.pk})
    headers = {"Authorization": f"Bearer {re.search('ews_[0-9a-f]+', page.text)[0]}"}
    assert console.get("/api/v1/cohorts/", headers=headers).json()["count"] == 1
    console.post(url_of(Token), {"action": "revoke", "_selected_action": user.tokens.get().pk})
    assert console.get("/api/v1/cohorts/", headers=headers).status_code == 401
    actions = AuditRecord.objects.filter(by__username="admin").values_list("action", flat=True)
    assert list(actions)[:-1] == ["revoked a token of", "issued a token to", "changed", "added"]


def test_a_narrower_range_sets_readings_aside_and_a_wider_one_takes_them_back(console, cohort):
    pain = cohort.variables.get(name="pain")
    for highest, set_aside in [(50, 8), ("", 0)]:
        console.post(url_of(type(pain), f"{pain.pk}/change/"), {"min": 0, "max": highest})
        assert pain.readings.filter(set_aside=True).count() == set_aside


def test_nobody_can_edit_the_audit_trail(console):
    record = AuditRecord.objects.first()
    for rest in ("add/", f"{record.pk}/change/", f"{record.pk}/delete/"):
        assert console.post(url_of(AuditRecord, rest), {"post": "yes"}).status_code == 403


def test_an_admin_cancels_a_job(console, study, reviewer):
    job = tasks.start_learning(by=reviewer, study=study, steering=tasks.Steering())
    console.post(url_of(Job), {"action": "cancel", "_selected_action": job.pk})
    assert Job.objects.get().status == "cancelled"


def test_a_new_user_gets_their_cohorts_at_once_and_only_the_admins_own(console, cohort):
    other = Cohort.objects.create(name="other")
    app = {"username": "app", "role": "device", "usable_password": "false"}
    console.post(url_of(User, "add/"), app | {"member_of": [cohort.pk, other.pk]})
    assert not User.objects.filter(username="app").exists()
    console.post(url_of(User, "add/"), app | {"member_of": [cohort.pk]})
    assert list(User.objects.get(username="app").cohorts.all()) == [cohort]
    assert AuditRecord.objects.get(action="added the member").cohort == cohort


def test_the_audit_trail_names_accounts_and_finds_them_by_name(console, member):
    console.post(url_of(Token, "add/"), {"user": member("device", "diary-app").pk})
    page = console.get(url_of(AuditRecord), {"q": "diary-app"})
    assert [each.action for each in page.context["cl"].result_list] == ["issued a token to"]
    assert '<td class="field-about">diary-app</td>' in page.text
    assert re.search(r">\d+ \w{3} \d{4}, \d\d:\d\d UTC<", page.text)
