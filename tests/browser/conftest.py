import pytest

from tests.browser.steps import violations_of_policy


@pytest.fixture(autouse=True)
def content_security_policy_holds():
    yield
    found, violations_of_policy[:] = list(violations_of_policy), []
    assert not found
