"""Every route is walked, so that a new one cannot be open by accident."""

import re

import pytest
from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.test import Client
from django.urls import URLResolver, get_resolver

from core.models import AuditRecord, Token, User
from patients.models import Cohort
from rules import tasks
from rules.editing import change_rule

METHODS = ("get", "post", "patch", "put", "delete")
PUBLIC = {"/sign-in/", "/sign-out/"}
REFUSED = (401, 403, 404, 405)


def patterns(resolver=None, prefix="/"):
    for entry in (resolver or get_resolver()).url_patterns:
        route = prefix + str(entry.pattern).strip("^$")
        yield from patterns(entry, route) if isinstance(entry, URLResolver) else [route]


@pytest.fixture
def routes(cohort, study, draft, reviewer):
    """Each route's address, and whether it names something of the cohort."""
    ids = {
        "patients": cohort.patients.first().pk,
        "studies": study.pk,
        "rule-sets": draft.pk,
        "jobs": tasks.start_learning(by=reviewer, study=study, steering=tasks.Steering()).pk,
        "cohorts": cohort.name,
    }
    found = {}
    for route in patterns():
        if not route.startswith("/admin/") and route != "/api/":
            bare = re.sub(r"\(\?P<\w+>[^)]*\)|<[^>]*>", "*", route)
            url = re.sub(r"([\w-]+)/\*", lambda match: f"{match[1]}/{ids.get(match[1], 1)}", bare)
            found[url] = "*" in bare
    assert len(found) > 60
    return found


def answers(client, urls):
    return {(method, url): getattr(client, method)(url) for url in urls for method in METHODS}


def test_signed_out_everything_leads_to_the_sign_in(routes):
    urls = [*(routes.keys() - PUBLIC), "/admin/", "/admin/core/user/"]
    for (method, url), answer in answers(Client(), urls).items():
        final = Client().get(answer.url, follow=True) if answer.status_code == 302 else answer
        assert final.status_code == 401 or final.request["PATH_INFO"] == "/sign-in/", (method, url)


@pytest.mark.parametrize("role", ["reviewer", "scientist", "nurse", "admin"])
def test_a_member_of_another_cohort_reaches_and_sees_nothing(routes, pages, role):
    stranger = User.objects.create(username="stranger", role=role)
    Cohort.objects.create(name="other").members.add(stranger)
    records = AuditRecord.objects.count()
    for (method, url), answer in answers(pages(stranger), routes.keys() - PUBLIC).items():
        if routes[url]:
            assert answer.status_code in REFUSED, (method, url)
        elif answer.status_code == 200 and "schema" not in url:
            assert not re.search(r"\bward\b", answer.text), (method, url)
    assert AuditRecord.objects.count() == records


@pytest.mark.parametrize(
    ("role", "closed"),
    [
        (
            "device",
            r"/(cohorts|patients|studies|rule-sets|jobs)/(?!.*(entries|bundles|next-questions)/$)",
        ),
        ("nurse", r"/(studies|rule-sets|jobs|import)/"),
    ],
)
def test_a_role_is_refused_beyond_its_work(routes, pages, member, role, closed):
    for (method, url), answer in answers(
        pages(member(role)), filter(re.compile(closed).search, routes)
    ).items():
        assert answer.status_code in REFUSED, (method, url)


def test_a_reviewer_cannot_import_and_only_an_admin_has_the_console(api, pages, member):
    assert (
        api(member("reviewer"))
        .post("/api/v1/cohorts/ward/imports/", format="multipart")
        .status_code
        == 403
    )
    codes = {
        role: pages(member(role)).get("/admin/").status_code
        for role in ("admin", "scientist", "reviewer")
    }
    assert codes == {"admin": 200, "scientist": 302, "reviewer": 302}


def test_a_write_checks_the_right_itself(draft):
    stranger = User.objects.create(username="stranger", role="reviewer")
    with pytest.raises(PermissionDenied, match="do not belong"):
        change_rule(by=stranger, rule_set=draft, key=1, version=1)


def test_a_token_is_stored_hashed_and_ends_with_its_user(reviewer):
    secret = Token.issue(reviewer)
    client = Client(headers={"Authorization": f"Bearer {secret}"})
    assert secret not in str(Token.objects.values().get())
    assert client.get("/api/v1/cohorts/").status_code == 200
    User.objects.update(is_active=False)
    assert client.get("/api/v1/cohorts/").status_code == 401


def test_the_defaults_are_safe(pages, reviewer):
    from ews_project import settings as shipped

    assert not shipped.DEBUG
    assert len(shipped.SECRET_KEY) >= 50
    assert (settings.DATA_DIR / "secret_key").stat().st_mode & 0o077 == 0
    assert "no-store" in pages(reviewer).get("/cohorts/ward/patients/")["Cache-Control"]
