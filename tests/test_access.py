"""Every route is walked against the table in routes.py, so that none is open by accident."""

import re
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace

import pytest
from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve

from core.rights import Role
from rules.editing import change_rule
from rules.models import RuleSet
from tests.routes import calls
from tests.world import undone

pytestmark = pytest.mark.django_db
METHODS = {"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"}
# The console's own routes that ews_project/urls.py answers first.
SHADOWED = {"admin/login/", "admin/r/<path:content_type_id>/<path:object_id>/"}
SECRETS_OF_THE_WARD = re.compile(r"\bward\b|\bP\d\d\b")
WRITE = re.compile(r'(?:INSERT.*? INTO|UPDATE|DELETE FROM) "(\w+)"')
NOTES_OF_USE = {"django_session", "core_token"}


def routes(resolver, prefix=""):
    for entry in resolver.url_patterns:
        route = prefix + (str(entry.pattern).removeprefix("^") if prefix else str(entry.pattern))
        yield from routes(entry, route) if isinstance(entry, URLResolver) else [route]


def is_api(call):
    return hasattr(resolve(call.path).func, "cls")


def unlisted(listed):
    """Each route once with each method that the table does not give it."""
    by_route = {}
    for call in listed:
        by_route.setdefault(resolve(call.path).route, []).append(call)
    for same in by_route.values():
        for method in sorted(METHODS - {call.method for call in same}):
            yield replace(same[0], method=method, body={})


@contextmanager
def tables_written():
    written = set()

    def note(execute, sql, *rest):
        written.update(WRITE.findall(sql))
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        yield written


def client_of(world, user, way):
    if way == "token":
        return Client(headers={"Authorization": f"Bearer {world.tokens[user]}"})
    client = Client()
    client.force_login(user)
    return client


def attempt(client, call):
    """The answer, and the tables written. The call leaves no trace for the next one."""
    cookies = deepcopy(client.cookies)
    with undone(), tables_written() as written:
        answer = call.send(client)
        if answer.get("Location") == f"{call.url}change/":
            answer = client.get(answer.url)
    client.cookies = cookies
    return answer, written - NOTES_OF_USE


def is_refused(answer):
    """The console sends whoever it refuses to its sign-in, or else to its index."""
    target = answer.get("Location", "")
    is_sent_away = target == "/admin/" or target.startswith(("/sign-in/?", "/admin/login/?"))
    return answer.status_code in (401, 403, 404, 405) or is_sent_away


def walk(client, listed, is_open, *, outsider):
    """What differs from the table."""
    faults = []
    for call in listed:
        answer, written = attempt(client, call)
        name = f"{call.method} {call.url} gave {answer.status_code}"
        if is_refused(answer) == is_open(call):
            faults.append(name)
        elif written and not is_open(call):
            faults.append(f"{name}, but wrote {written}")
        elif outsider and call.path != "/api/v1/schema/" and not answer.streaming:
            shown = answer.text.replace(call.path, "") if is_refused(answer) else answer.text
            faults += [
                f"{name}, and shows {secret}" for secret in SECRETS_OF_THE_WARD.findall(shown)
            ]
        if "default-src 'none'" not in answer["Content-Security-Policy"]:
            faults.append(f"{name} with no content security policy")
    return faults


def test_the_table_lists_every_route(world):
    listed = {resolve(call.path).route for call in calls(world.ids)}
    assert set(routes(get_resolver())) - SHADOWED == listed


@pytest.mark.parametrize("way", ["session", "token"])
@pytest.mark.parametrize("role", Role.values)
def test_a_member_reaches_what_the_role_may(world, role, way):
    listed = [call for call in calls(world.ids) if way == "session" or is_api(call)]
    client = client_of(world, world.members[role], way)
    assert walk(client, listed, lambda call: role in call.who, outsider=False) == []


@pytest.mark.parametrize("way", ["session", "token"])
@pytest.mark.parametrize("role", Role.values)
def test_a_member_of_another_cohort_reaches_and_sees_nothing_of_this_one(world, role, way):
    def is_open(call):
        return role in call.who and not call.names_a_record

    # Where the role itself is refused, the test above has shown it.
    listed = [c for c in calls(world.ids) if role in c.who and (way == "session" or is_api(c))]
    assert walk(client_of(world, world.strangers[role], way), listed, is_open, outsider=True) == []


def is_public(call):
    return "signed out" in call.who


def test_signed_out_only_the_public_routes_answer(world):
    listed = calls(world.ids)
    closed = [call for call in unlisted(listed) if not is_public(call)]
    assert walk(Client(), listed + closed, is_public, outsider=True) == []


def test_a_token_opens_no_page(world):
    pages = [call for call in calls(world.ids) if not is_api(call)]
    client = client_of(world, world.members["admin"], "token")
    assert walk(client, pages, is_public, outsider=True) == []


def test_without_a_required_second_factor_a_session_only_leads_to_its_set_up(world, settings):
    settings.REQUIRE_TWO_FACTOR = True
    client, reached = client_of(world, world.members["admin"], "session"), set()
    for call in calls(world.ids):
        answer, _ = attempt(client, call)
        if not (
            is_public(call)
            or is_refused(answer)
            or answer.get("Location") == "/account/two-factor/"
        ):
            reached.add(call.url)
    assert reached == {"/account/two-factor/", "/sign-out/"}


def test_a_method_that_is_not_listed_changes_nothing(world):
    """Tried by someone who reaches the route. A page that only reads may ignore the method."""
    clients = {role: client_of(world, user, "session") for role, user in world.members.items()}
    faults = []
    for call in unlisted(calls(world.ids)):
        if call.method != "HEAD" and not is_public(call):
            answer, written = attempt(clients[min(call.who or {"admin"})], call)
            only_reads = call.method == "POST" and not is_api(call)
            if written - {"core_auditrecord"} or not (is_refused(answer) or only_reads):
                faults.append(f"{call.method} {call.url} gave {answer.status_code} {written}")
    assert faults == []


def test_a_write_checks_the_right_itself(world):
    stranger, draft = world.strangers["reviewer"], RuleSet.objects.get(pk=world.ids["draft"])
    with pytest.raises(PermissionDenied, match="do not belong"):
        change_rule(by=stranger, rule_set=draft, key=1, version=1)


def test_the_defaults_are_safe(world, pages):
    from ews_project import settings as shipped

    assert not shipped.DEBUG
    assert len(shipped.SECRET_KEY) >= 50
    assert (settings.DATA_DIR / "secret_key").stat().st_mode & 0o077 == 0
    assert (
        "no-store" in pages(world.members["nurse"]).get("/cohorts/ward/patients/")["Cache-Control"]
    )
