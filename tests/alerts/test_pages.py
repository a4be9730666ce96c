import re

from alerts.models import Alert, Policy, Target
from alerts.working import close_alert, snooze_alert
from ews_project.demo_ward import bring_alerts, release_rules
from ews_project.management.commands.demo import Command as Demo
from patients.models import Event, Reading
from rules.models import RuleSet


def headline(page):
    return " ".join(re.search(r"<h1>(.*?)</h1>", page.text, re.DOTALL)[1].split())


def test_each_role_lands_on_its_own_work(member, pages):
    assert pages(member("nurse")).get("/").url == "/alerts/"
    assert headline(pages(member("reviewer")).get("/")) == "No rules wait for a reviewer."


def test_an_empty_worklist_says_when_nobody_is_watching(unwatched, pages):
    page = pages(unwatched.nurse).get("/alerts/")
    assert headline(page) == "No alert is open."
    assert "No rules are live in ward" in page.text


def test_the_worklist_puts_the_snoozed_last_in_few_queries(
    ward, pages, django_assert_max_num_queries
):
    ward.report("P01", pain=90)
    snooze_alert(by=ward.nurse, alert=ward.alert, duration="1h")
    ward.report("P02", wellbeing=10)
    ward.report("P03", temperature=41)
    ward.report("P04", temperature=101)
    ward.clock.wait(minutes=20)
    nurse = pages(ward.nurse)
    with django_assert_max_num_queries(20):
        page = nurse.get("/alerts/")
    assert headline(page) == "4 patients need attention, 1 as an emergency. 1 alert is overdue."
    assert re.findall(r'class="task"[^>]*>([^<]*)', page.text) == [
        "Treat patient P03 as an emergency",
        "Check an entry with patient P04",
        "Get a measurement from patient P02",
        "Arrange a visit for patient P01",
    ]


def test_what_an_app_sends_stays_text(ward, pages):
    mark = "<script>x</script>"
    ward.report(mark, temperature=39, note=mark, **{mark: mark})
    ward.report(None, pain=mark)
    nurse, alert = pages(ward.nurse), ward.alert
    enter, gaps = f"/patients/{alert.patient_id}/enter/", "/cohorts/ward/not-reporting/"
    for path in ("/alerts/", alert.get_absolute_url(), enter, gaps):
        text = nurse.get(path).text
        assert mark not in text
        assert "&lt;script&gt;" in text
    assert "on no patient list" in nurse.get(alert.get_absolute_url()).text


def test_closing_an_outdated_page_shows_the_news_and_keeps_the_note(ward, pages):
    ward.report(temperature=39)
    nurse, path = pages(ward.nurse), ward.alert.get_absolute_url()
    poll = re.search(r'hx-get="([^"]*seen=[^"]*)', nurse.get(path).text)[1]
    assert nurse.get(poll).status_code == 204
    ward.report(temperature=41)
    assert "as an emergency" in nurse.get(poll).text
    form = {"step": "close", "outcome": "advice", "note": "Told to rest", "revision": 1}
    page = nurse.post(path, form)
    assert headline(page) == "Treat patient P30 as an emergency by 12:17."
    assert "something new came in" in page.text
    assert "Told to rest" in page.text
    assert ward.alert.is_open


def test_a_nurse_types_readings_and_a_bad_one_stops_no_other(ward, pages):
    nurse, patient = pages(ward.nurse), ward.cohort.patients.get(code="P30")
    ids = dict(ward.cohort.variables.values_list("name", "pk"))
    path = f"/patients/{patient.pk}/enter/"
    form = {"step": "enter", "time": "2025-03-10T11:55", f"value-{ids['temperature']}": "40,2"}
    assert "Nothing is saved yet" in nurse.post(path, form | {"further-1": "7"}).text
    page = nurse.post(path, form | {"variable-1": "diarrhea", "further-1": "700"})
    assert "Not saved: Diarrhea of 700 is implausible" in page.text
    assert ward.open == [("P30", "emergency")]
    done = nurse.post(path, form | {"variable-1": "diarrhea", "further-1": "70"})
    assert done.url == ward.alert.get_absolute_url()
    typed = Reading.objects.filter(source__by=ward.nurse)
    assert sorted(typed.values_list("number", flat=True)) == [40.2, 70]

    wrong = {"step": "correct", "reading": typed.get(number=70).pk, "reason": "Misheard"}
    assert "Type a number" in nurse.post(path, wrong).text
    assert "was corrected to 17" in nurse.post(path, wrong | {"value": "17"}, follow=True).text
    assert "Meanwhile" in nurse.post(path, wrong | {"step": "withdraw"}).text
    event = {"step": "event", "event-type": "unplanned visit", "event-time": "2025-03-10T11:58"}
    nurse.post(path, event)
    assert Event.objects.get(patient=patient).source.by == ward.nurse


def test_an_admin_sets_times_and_targets(member, pages, hook, cohort):
    admin, path = pages(member("admin")), "/cohorts/ward/alert-settings/"
    assert pages(member("reviewer")).get(path).status_code == 403
    times = {"step": "policy", "quiet_time": "12h", "late_limit": "2d", "silence_limit": "1d"}
    assert admin.post(path, times | {"late_limit": "x"}).text.count("is not a duration") == 1
    admin.post(path, times)
    assert Policy.of(cohort).quiet_time == "12h"
    page = admin.post(path, {"step": "target", "address": hook.url, "least": "call"})
    target = Target.objects.get()
    assert target.secret in page.text
    page = admin.post(f"/targets/{target.pk}/", follow=True)
    assert ("1 waiting" in page.text, target.secret in page.text) == (True, False)
    page = admin.post(f"/targets/{target.pk}/", {"remove": ""}, follow=True)
    assert headline(page).startswith("Nobody is notified")


def test_a_reviewer_rolls_back_and_studies_again(ward, pages, reviewer):
    ward.release("if pain >= 99 then call")
    client = pages(reviewer)
    page = client.post("/cohorts/ward/releases/", {"to": ward.rule_set.pk}, follow=True)
    assert headline(page) == "5 rules watch these patients' entries."
    answer = client.post(f"/rule-sets/{ward.rule_set.pk}/performance/")
    assert answer.url == RuleSet.objects.get(state="draft").get_absolute_url()


def test_the_demo_has_fresh_alerts_also_days_later(db, clock):
    clock.wait(days=400)
    cohort = Demo().load_cohort()
    author, approver, device = (
        cohort.members.create(username=f"user{n}", role=role)
        for n, role in enumerate(["reviewer", "reviewer", "device"])
    )
    for days, expected in [(0, 5), (0, 0), (9, 5)]:
        clock.wait(days=days, minutes=5)
        release_rules(cohort, author, approver)
        bring_alerts(cohort, device)
        assert Alert.objects.filter(opened_at=clock.now).count() == expected
    assert RuleSet.objects.get(state="live").latest().active[0].safety_net
    assert cohort.patients.count() == 214


def entry_form(ward, nurse):
    """Opens the page, and gives a function that saves it with these values."""
    path = f"/patients/{ward.cohort.patients.get(code='P30').pk}/enter/"
    form = dict(re.findall(r'name="(time|opened)" value="([^"]*)"', nurse.get(path).text))
    keys = {name: f"value-{pk}" for name, pk in ward.cohort.variables.values_list("name", "pk")}

    def save(**values):
        typed = {keys.get(name, name): value for name, value in values.items()}
        return nurse.post(path, form | typed | {"step": "enter"}, follow=True).text

    return save


def test_an_untouched_time_is_now_and_saving_twice_stores_once(ward, pages):
    save = entry_form(ward, pages(ward.nurse))
    ward.report(wellbeing=20)
    for _ in range(2):
        ward.clock.wait(seconds=1)
        save(crp=5, time="2025-03-10T12:00")
    assert (ward.open, Reading.objects.filter(variable__name="crp").count()) == ([], 1)


def test_the_entry_page_says_why_no_alert_opened(ward, pages):
    save = entry_form(ward, pages(ward.nurse))
    page = save(temperature=39.5, time="2024-03-10T12:00")
    assert 'bad" role="alert">Not judged' in page
    assert "No rule fired" not in page
    assert ("Not saved" in save(temperature=385), ward.open) == (True, [])
    assert "no alert opened" not in save(temperature=38.5)
    close_alert(by=ward.nurse, alert=ward.alert, outcome="advice")
    assert "A rule fired, but no alert opened" in save(temperature=39.5)


def test_a_typed_note_outlasts_the_other_buttons(ward, pages):
    ward.report(temperature=39)
    nurse, path = pages(ward.nurse), ward.alert.get_absolute_url()
    form = {"note": "Line busy", "revision": 1}
    for button in ({"step": "claim"}, {"step": "show"}, {"duration": "2h", "revision": 0}):
        assert "Line busy</textarea>" in nurse.post(path, form | button).text
    nurse.post(path, form | {"duration": "2h"})
    assert (ward.alert.is_snoozed, ward.alert.claimed_by) == (True, ward.nurse)
    assert ward.alert.activities.filter(note="Line busy").count() == 1
