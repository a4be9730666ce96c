"""What every browser test does."""

from pathlib import Path

from axe_playwright_python.sync_playwright import Axe

DESKTOP, TABLET = {"width": 1366, "height": 900}, {"width": 820, "height": 1100}
REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) => console.error(
    `CSP: ${event.violatedDirective} ${event.blockedURI} ${event.sourceFile}:${event.lineNumber}`
))"""
# Emptied after each test by conftest.py, which fails the test if there were any.
violations_of_policy = []


def sign_in(browser, site, name, password, viewport=DESKTOP):
    """A page whose `faults` gather script errors, server errors, requests to other hosts and
    violations of the content security policy."""
    context = browser.new_context(base_url=site.url, viewport=viewport)
    context.add_init_script(REPORT_VIOLATIONS)
    page = context.new_page()
    page.faults = []
    context.on("console", lambda line: line.text.startswith("CSP:") and _violated(page, line.text))
    page.on("pageerror", lambda error: page.faults.append(error))
    page.on("response", lambda answer: answer.status >= 500 and page.faults.append(answer.url))
    page.on("request", lambda r: r.url.startswith((site.url, "data:")) or page.faults.append(r.url))
    page.goto("/")
    give_password(page, name, password)
    return page


def give_password(page, name, password, code=""):
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_label("Code").fill(code)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()


def _violated(page, text):
    page.faults.append(text)
    violations_of_policy.append(text)


def assert_usable(page):
    """Axe finds nothing serious, nothing sticks out sideways, and nothing has failed so far."""
    violations = (
        Axe()
        .run(page, options={"resultTypes": ["violations"], "preload": False})
        .response["violations"]
    )
    serious = [v for v in violations if v["impact"] in ("serious", "critical")]
    assert not serious, (page.url, [(v["id"], v["nodes"][0]["html"]) for v in serious])
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
    assert not page.faults, page.faults


def picture(request, page, name):
    if folder := request.config.getoption("--screenshots"):
        page.mouse.move(0, 0)
        page.screenshot(path=Path(folder, f"{name}.png"))
