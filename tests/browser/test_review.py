"""An oncologist's steps, on the simulated cohort of `ews demo`."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import DESKTOP, TABLET, assert_usable, picture, sign_in
from tests.servers import Site

# Rules in the manner of the paper's, whose review the tests replay.
RULES = """
if diagnosis contains "clipmarker" and wellbeing <= 60 then call
if pain >= 20 and wellbeing <= 70 then call
if temperature >= 37.6 and wellbeing <= 70 then call
if note contains "fever" then call
"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory, browser):
    with Site(tmp_path_factory.mktemp("demo")) as site:
        site.serve("demo")
        site.passwords = dict(re.findall(r"(demo-\w+) +password (\S+)", site.output))
        site.passwords["second-reviewer"], site.token = site.add_user(
            "second-reviewer", "reviewer", "demo"
        )
        site.study = site.call(site.token, "studies/")[1]["results"][0]["id"]
        site.script = re.search(r"demo-scientist .* token (\S+)", site.output)[1]
        yield site


def open_as(browser, demo, name, url, viewport=DESKTOP):
    page = sign_in(browser, demo, name, demo.passwords[name], viewport)
    page.goto(url)
    return page


@pytest.fixture
def page(browser, demo):
    draft = demo.call(demo.script, f"studies/{demo.study}/rule-sets/", {"rules": RULES})[1]
    page = open_as(browser, demo, "demo-reviewer", f"/rule-sets/{draft['id']}/")
    yield page
    assert page.faults == []
    page.context.close()


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def rule(page, key):
    return page.get_by_role("article", name=f"Rule {key}")


def edit(page, key):
    button(rule(page, key), "Edit").click()
    expect(page.get_by_role("heading", name=f"Editing rule {key}")).to_be_visible()


def clause(page, number):
    return page.get_by_role("group", name=f"Clause {number}", exact=True)


def choose(page, number, variable, threshold):
    picker = clause(page, number).get_by_label("Variable")
    picker.fill(variable)
    picker.press("Enter")
    clause(page, number).get_by_label("Threshold", exact=True).fill(threshold)
    expect(page.locator("#outcome")).to_contain_text(
        re.compile(f"{variable} is {threshold}", re.IGNORECASE)
    )


def save(page):
    button(page, "Save and accept").click()
    expect(page.locator("#editor")).to_have_count(0)


def tab(page, name):
    page.get_by_role("navigation", name="Rule set").get_by_role("link", name=name).click()


def test_the_papers_review(browser, demo, page, request):
    answer, first_answer = page.get_by_role("heading", level=1), page.inner_text("h1")
    expect(rule(page, 4)).to_contain_text(re.compile("no fever", re.IGNORECASE))
    button(rule(page, 4), "Remove").click()
    expect(answer).not_to_have_text(first_answer)

    edit(page, 1)
    figures = page.locator("#together").inner_text()
    button(page, "Add a clause").click()
    choose(page, 3, "nausea", "40")
    button(clause(page, 3), "Or…").click()
    choose(page, 3.2, "fatigue", "40")
    button(page, "Add to the group").click()
    choose(page, 3.3, "pain", "40")
    assert page.locator("#together").inner_text() != figures
    assert_usable(page)
    save(page)

    edit(page, 2)
    clause(page, 1).get_by_label("Threshold", exact=True).fill("45")
    expect(page.locator("#panel")).to_contain_text(re.compile(r"Spares [1-9]\d* false alarms"))
    expect(page.locator("#suggestions:not(.stale)")).not_to_be_empty()
    page.evaluate("document.querySelector('#editor').scrollIntoView()")
    picture(request, page, "editor")
    page.get_by_label("Reason for this edit").fill("Mild pain has too many causes")
    save(page)

    edit(page, 3)
    page.get_by_label("Consequence").select_option("test")
    page.get_by_label("Measure").fill("crp")
    page.get_by_label("Abnormal from").fill("50")
    page.get_by_label("within").and_(page.locator("input")).fill("4h")
    save(page)

    last_answer = answer.inner_text()
    page.reload()
    expect(answer).to_have_text(last_answer)
    expect(rule(page, 1)).to_contain_text(
        re.compile("Any one of these.*Nausea is 40.*Fatigue is 40.*Pain is 40", re.DOTALL)
    )
    expect(rule(page, 3)).to_contain_text(
        "within 4 hours, and if it is 50 mg/L or more, arrange a visit"
    )
    expect(rule(page, 4)).to_contain_text("Removed")

    tab(page, "Verdicts")
    page.get_by_label("Comment on rule 2").fill("Specific enough now")
    button(rule(page, 2), "Keep").click()
    expect(answer).to_have_text("You have judged 1 of 4 rules.")
    second = open_as(browser, demo, "second-reviewer", page.url)
    expect(rule(second, 2)).to_contain_text("1 other verdict")
    expect(rule(second, 2)).not_to_contain_text("Specific enough")
    second.get_by_label("Comment on rule 2").fill("Pain alone says little")
    button(rule(second, 2), "Remove").click()
    expect(second.get_by_role("heading", level=1)).to_have_text("The reviewers disagree on rule 2.")
    expect(rule(second, 2)).to_contain_text("Specific enough now")
    assert_usable(second)
    picture(request, second, "verdicts")
    second.get_by_label("Comment on rule 2").fill("Kept for the silent run")
    button(second, "Settle: keep it as it stands").click()
    expect(rule(second, 2)).to_contain_text("Settled")

    tab(page, "Sign-off")
    expect(button(page, "Submit for approval")).to_be_disabled()
    button(page, "Check on held-out patients").click()
    expect(page.locator("main")).to_contain_text("too few to tell")
    picture(request, page, "sign-off")
    page.get_by_label("Reason").fill("For a silent run only")
    button(page, "Submit for approval").click()
    expect(button(page, "Approve")).to_be_disabled()
    tab(second, "Sign-off")
    button(second, "Approve").click()
    button(second, "Release silently").click()
    expect(second.get_by_role("heading", level=1)).to_contain_text("silent release")
    tab(second, "Report")
    for reason in (
        "Mild pain has too many causes",
        "Kept for the silent run",
        "For a silent run only",
    ):
        expect(second.locator("main")).to_contain_text(reason)
    assert_usable(second)


def tab_to(page, target, key="Tab"):
    for _ in range(120):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press(key)
    pytest.fail("The keyboard does not reach it.")


def test_editing_by_keyboard_alone_with_undo_and_redo(page):
    keys, outcome = page.keyboard, page.locator("#outcome")
    tab_to(page, button(rule(page, 2), "Edit"))
    keys.press("Enter")
    tab_to(page, clause(page, 1).get_by_role("slider"))
    keys.press("ArrowRight")
    expect(outcome).not_to_contain_text("Pain is 20 ")
    keys.press("Control+z")
    expect(outcome).to_contain_text("Pain is 20 ")
    keys.press("Control+Shift+z")
    expect(outcome).not_to_contain_text("Pain is 20 ")

    tab_to(page, button(page, "Add a clause"))
    keys.press("Enter")
    expect(clause(page, 3).get_by_label("Variable")).to_be_focused()
    keys.type("temperature\n")
    expect(clause(page, 3).get_by_label("Threshold", exact=True)).to_be_focused()
    keys.type("38,5")
    tab_to(page, clause(page, 3).get_by_label("Looked at how"), "Shift+Tab")
    keys.type("h")
    expect(outcome).to_contain_text("Temperature at its highest in 3 days is 38.5 °C or more")
    tab_to(page, button(page, "Save and accept"))
    keys.press("Enter")
    expect(rule(page, 2).get_by_role("heading")).to_be_focused()
    expect(rule(page, 2)).to_contain_text("at its highest")

    button(page, "Undo").press("Enter")
    expect(rule(page, 2)).not_to_contain_text("at its highest")
    button(page, "Redo").press("Enter")
    expect(rule(page, 2)).to_contain_text("at its highest")


def test_dragging_a_threshold_a_suggestion_and_the_text_view(page):
    edit(page, 2)
    slider, value = (
        clause(page, 1).get_by_role("slider"),
        clause(page, 1).get_by_label("Threshold", exact=True),
    )
    box = slider.bounding_box()
    slider.drag_to(slider, target_position={"x": box["width"] * 0.6, "y": 10}, steps=10)
    assert float(value.input_value()) > 40
    expect(page.locator("#outcome")).to_contain_text(f"Pain is {value.input_value()} ")

    button(page, "Edit as text").click()
    page.get_by_label("The rule as text").fill("if feever >= 38 then call")
    expect(page.locator("#outcome")).to_contain_text("There is no variable “feever”")
    page.get_by_label("The rule as text").fill("if change(wellbeing) <= -10 then visit")
    button(page, "Edit with fields").click()
    expect(clause(page, 1).get_by_label("Comparison")).to_have_value("fell")

    suggestion = page.locator("#suggestions:not(.stale) li").first
    promised = re.search(r"cost ([\d,]+)", suggestion.inner_text())[1]
    suggestion.get_by_role("button").click()
    expect(page.locator(".costs b").first).to_have_text(promised)
    save(page)
    expect(page.locator(".costs b").first).to_have_text(promised)


def test_a_slow_answer_never_overwrites_a_newer_one(page):
    edit(page, 2)
    held, value = [], clause(page, 1).get_by_label("Threshold", exact=True)
    page.route("**/edit/", lambda route: route.continue_() if held else held.append(route))
    for typed in ("30", "40", "55"):
        value.fill(typed)
    button(page, "Save and accept").click()
    page.wait_for_timeout(300)
    held[0].continue_()
    expect(rule(page, 2)).to_contain_text("Pain is 55 ")


def test_a_slow_redraw_keeps_what_was_typed_meanwhile(page):
    edit(page, 2)
    held = []
    page.route("**/edit/", lambda route: route.continue_() if held else held.append(route))
    clause(page, 1).get_by_label("Variable").fill("fatigue")
    clause(page, 1).get_by_label("Threshold", exact=True).click(delay=120)
    page.keyboard.type("60")
    page.wait_for_timeout(300)
    held[0].continue_()
    expect(page.locator("#outcome")).to_contain_text("Fatigue is 60 points or more")


def test_a_double_click_on_remove_removes(page):
    button(rule(page, 2), "Remove").dblclick(delay=250)
    page.wait_for_timeout(500)
    expect(rule(page, 2)).to_contain_text("Removed")


def test_an_edit_survives_a_lost_connection_and_a_conflict(browser, demo, page):
    second = open_as(browser, demo, "second-reviewer", page.url)
    for each, typed in ((page, "30"), (second, "50")):
        edit(each, 2)
        clause(each, 1).get_by_label("Threshold", exact=True).fill(typed)
        expect(each.locator("#outcome")).to_contain_text(f"Pain is {typed} ")
    page.route("**/edit/", lambda route: route.abort(), times=1)
    button(page, "Save and accept").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    with page.expect_response("**/suggest/"):
        page.evaluate("htmx.trigger('#suggestions', 'suggest')")
    page.wait_for_timeout(300)
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    save(page)
    expect(page.locator("#trouble")).to_be_hidden()
    button(second, "Save and accept").click()
    expect(second.get_by_role("alert")).to_contain_text(
        re.compile("demo-reviewer changed rule 2.*Pain is 30")
    )
    save(second)
    tab(second, "History")
    expect(second.locator("del").first).to_have_text("30")


def test_writing_a_rule_from_nothing_and_adding_the_safety_net(page):
    button(page, "Write a rule").click()
    choose(page, 1, "vomiting", "60")
    save(page)
    expect(rule(page, 5)).to_contain_text("Vomiting is 60")
    button(page, "Add a safety net for fever").click()
    save(page)
    expect(rule(page, 6)).to_contain_text(
        re.compile("Safety net.*Temperature is 38 °C or more", re.DOTALL)
    )


@pytest.mark.parametrize("viewport", [DESKTOP, TABLET], ids=["desktop", "tablet"])
def test_every_page_is_usable_and_says_that_it_is_simulated(browser, demo, request, viewport):
    drafts = demo.call(demo.token, "rule-sets/?state=draft")[1]["results"]
    learned = f"/rule-sets/{next(each['id'] for each in drafts if each['origin'] == 'learned')}/"
    page = open_as(browser, demo, "demo-reviewer", learned, viewport)
    if viewport is DESKTOP:
        picture(request, page, "review")
    urls = [
        *(f"/cohorts/demo/{rest}" for rest in ("", "patients/", "studies/", "studies/new/")),
        *(f"/studies/{demo.study}/{rest}" for rest in ("", "learn/", "baseline/", "write/")),
        *(
            learned + rest
            for rest in ("", "verdicts/", "history/", "sign-off/", "report/", "cases/")
        ),
    ]
    for url in urls:
        page.goto(url)
        expect(page.get_by_text("Simulated data.")).to_be_visible()
        assert_usable(page)
    page.locator("tbody a").first.click()
    expect(page.get_by_role("heading", name="Why it alerts")).to_be_visible()
    assert_usable(page)
    if viewport is DESKTOP:
        picture(request, page, "timeline")
    page.goto(learned)
    edit(page, 1)
    assert_usable(page)


def test_the_api_documentation_is_served_locally(browser, demo):
    page = open_as(browser, demo, "demo-scientist", "/api/v1/docs/")
    expect(page.get_by_text("Figures on development patients")).to_have_count(0)
    page.get_by_text("/api/v1/studies/{id}/score/").click()
    expect(page.get_by_text("Figures on development patients").first).to_be_visible()
    assert page.faults == []
