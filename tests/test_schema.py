"""Schemathesis finds no server error and no mismatch with the schema. `--examples` goes deeper.

It runs in this process with no loop and no worker, so no address that it invents is contacted.
"""

import re
import socket
from collections import Counter
from urllib.parse import parse_qsl

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from drf_spectacular.generators import SchemaGenerator
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.routes import calls
from tests.world import undone

pytestmark = pytest.mark.django_db
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


@pytest.fixture
def schema(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda _, to: pytest.fail(f"Contacted {to}"))
    handler = WSGIHandler()

    def application(environ, start_response):
        with undone():
            return handler(environ, start_response)

    schema = schemathesis.openapi.from_dict(SchemaGenerator().get_schema(public=True))
    schema.app = application
    # As Django's test client does: closing the connection would end the test's transaction.
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield schema
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def listed_call(world, operation):
    """The table's call of this operation, and the real ids in its address."""
    pattern = re.sub(r"{(\w+)}", r"(?P<\1>[0-9]+|ward)", operation.path)
    for call in calls(world.ids):
        if call.method == operation.method.upper() and (ids := re.fullmatch(pattern, call.path)):
            return call, ids.groupdict()
    raise AssertionError(f"{operation.label} is not in the table")


def faults_of(world, operation, examples, statuses):
    call, ids = listed_call(world, operation)
    headers = {"Authorization": f"Bearer {world.tokens[world.members[min(call.who)]]}"}
    query, faults = dict(parse_qsl(call.url.partition("?")[2])), {}

    def check(answer, case):
        statuses[answer.status_code] += 1
        try:
            case.validate_response(answer, checks=CHECKS)
        except FailureGroup as group:
            for failure in group.exceptions:
                detail = f"{case.query} {case.body!r:.300}: {failure.message:.500}"
                faults.setdefault(
                    f"{operation.label}: {failure.title} {failure.message:.60}", detail
                )

    @settings(
        max_examples=examples, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    @given(st.one_of([operation.as_strategy(mode) for mode in GenerationMode]), st.data())
    def invent(case, data):
        # Invented ids and rules are nearly always refused at the door, so real ones are mixed in.
        if data.draw(st.integers(0, 9)) < 9:
            case.path_parameters = {**(case.path_parameters or {}), **ids}
        if isinstance(case.body, dict) and isinstance(call.body, dict):
            for name, value in call.body.items():
                if data.draw(st.integers(0, 3)) < 3:
                    case.body[name] = value
        if query and data.draw(st.booleans()):
            case.query = {**(case.query or {}), **query}
        check(case.call(headers=headers, base_url="http://localhost"), case)

    sent = {}
    if len(operation.body):
        has_files = "files" in call.body
        sent = {
            "body": call.body,
            "media_type": "multipart/form-data" if has_files else "application/json",
        }
    good = operation.Case(path_parameters=ids, query=query, **sent)
    answer = good.call(headers=headers, base_url="http://localhost")
    check(answer, good)
    if len(operation.body) or len(operation.query):
        invent()
    return faults, answer


def test_no_call_fails_or_departs_from_the_schema(world, schema, request):
    faults, refused, statuses = {}, {}, Counter()
    for operation in (found.ok() for found in schema.get_all_operations()):
        found, answer = faults_of(
            world, operation, request.config.getoption("--examples"), statuses
        )
        faults |= found
        if answer.status_code >= 400:
            refused[operation.label] = answer.text
    print("Answers by status:", dict(statuses))
    if faults:
        pytest.fail("\n".join(f"{kind}\n    {detail}" for kind, detail in faults.items()), False)
    assert not refused, str(refused)
    assert statuses[200] > statuses.total() / 5, "Too few calls got past the door to show anything."


def test_a_client_may_ask_for_the_type_that_the_schema_names(world, schema, api):
    client = api(world.members["admin"])
    answer = client.get("/api/v1/cohorts/ward/export-alerts/", headers={"Accept": "text/csv"})
    assert (answer.status_code, answer["Content-Type"]) == (200, "text/csv")
    answer = client.post("/api/v1/cohorts/", "ward", content_type="text/plain")
    assert answer.status_code == 415
    assert "415" in schema.raw_schema["paths"]["/api/v1/cohorts/"]["post"]["responses"]
