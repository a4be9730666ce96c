import pytest
from django.core.exceptions import PermissionDenied

from core.errors import Conflict, Refusal
from core.rights import OPERATOR
from evaluation.actions import create_study
from patients.curating import describe_variable, merge_variables
from patients.importing import import_files
from rules.editing import add_rules, change_rule, copy_rule_set, restore_version, write_rule_set
from rules.held_out import check_held_out, looks_at_cohort
from rules.language.parser import parse_rule
from rules.models import RuleSet, State, Status
from rules.safety_nets import dropped_nets, rules_to_keep
from rules.signoff import move
from rules.verdicts import give_verdict, opinions_seen_by
from tests.alerts import ward
from tests.cohorts import make_files


@pytest.fixture
def second(member):
    return member("reviewer", "second")


def submit(rule_set, by, reason=""):
    check_held_out(by=by, rule_set=rule_set)
    move(by=by, rule_set=rule_set, to=State.SUBMITTED, reason=reason)


def release(rule_set, first, second, mode=State.LIVE):
    submit(rule_set, first)
    move(by=second, rule_set=rule_set, to=State.APPROVED)
    move(by=second, rule_set=rule_set, to=mode)


def rewrite(rule_set, by, text, key=1):
    change_rule(
        by=by, rule_set=rule_set, key=key, version=rule_set.latest().number, rule=parse_rule(text)
    )


def test_no_step_can_be_skipped(draft, second):
    for state in (State.APPROVED, State.SILENT, State.LIVE, State.RETIRED):
        with pytest.raises(Conflict, match="while the rules are draft"):
            move(by=second, rule_set=draft, to=state)


def test_submitting_takes_a_check_of_the_rules_as_they_now_fire(draft, reviewer):
    check_held_out(by=reviewer, rule_set=draft)
    rewrite(draft, reviewer, "if temperature >= 37.5 then call")
    with pytest.raises(Refusal, match="Check these rules"):
        move(by=reviewer, rule_set=draft, to=State.SUBMITTED)
    check_held_out(by=reviewer, rule_set=draft)
    rewrite(draft, reviewer, 'if temperature >= 37.5 then visit "New words need no new look"')
    move(by=reviewer, rule_set=draft, to=State.SUBMITTED)
    assert (draft.state, looks_at_cohort(draft)) == ("submitted", 2)


def test_an_empty_or_undecided_rule_cannot_be_submitted(draft, reviewer, study):
    rewrite(draft, reviewer, "if never then call")
    add_rules(
        by=reviewer,
        rule_set=draft,
        rules=[parse_rule("if pain > 1 then call")],
        status=Status.PROPOSED,
    )
    with pytest.raises(Refusal, match=r"Accept or remove rule 3\. Give rule 1 a clause"):
        submit(draft, reviewer, "A reason does not help")
    with pytest.raises(Refusal, match="no rule"):
        submit(write_rule_set(by=reviewer, study=study), reviewer)


def test_rules_that_lose_to_never_alerting_take_a_written_reason(study, reviewer):
    noisy = write_rule_set(by=reviewer, study=study, rules="if pain >= 0 then call")
    with pytest.raises(Refusal, match="cost more than never alerting"):
        submit(noisy, reviewer, "  ")
    submit(noisy, reviewer, "For a silent run")
    assert noisy.latest().transitions.get().reason == "For a silent run"


def test_with_nobody_held_out_the_check_says_so_and_submitting_takes_a_reason(cohort, reviewer):
    study = create_study(by=OPERATOR, cohort=cohort, holdout=0)
    draft = write_rule_set(by=reviewer, study=study, rules="if temperature >= 38 then call")
    assert (
        "holds out no patients" in check_held_out(by=reviewer, rule_set=draft).result["conclusion"]
    )
    with pytest.raises(Refusal, match="No patient was held out"):
        submit(draft, reviewer)


def test_a_submitted_version_never_changes(draft, reviewer, second):
    submit(draft, reviewer)
    with pytest.raises(Conflict, match="cannot change"):
        rewrite(RuleSet.objects.get(pk=draft.pk), second, "if pain > 0 then call")
    sent = draft.latest()
    move(by=second, rule_set=draft, to=State.DRAFT, reason="Too quiet")
    rewrite(draft, reviewer, "if pain > 0 then call")
    assert (
        draft.versions.get(transitions__state="submitted").rules
        == sent.rules
        != draft.latest().rules
    )


def test_whoever_edited_or_submitted_cannot_approve_not_even_a_copy(
    draft, reviewer, second, member
):
    copy = copy_rule_set(by=second, rule_set=draft)
    submit(copy, second)
    for author in (reviewer, second):
        with pytest.raises(PermissionDenied, match="another reviewer"):
            move(by=author, rule_set=copy, to=State.APPROVED)
    for role in ("scientist", "admin", "nurse"):
        with pytest.raises(PermissionDenied, match="may not"):
            move(by=member(role), rule_set=copy, to=State.APPROVED)
    move(by=member("reviewer", "third"), rule_set=copy, to=State.APPROVED)
    assert copy.state == "approved"


def test_nobody_signs_a_version_that_they_have_not_seen(draft, reviewer, second):
    rewrite(draft, second, "if temperature >= 37.5 then call")
    with pytest.raises(Conflict, match="second saved version 2"):
        move(by=reviewer, rule_set=draft, to=State.SUBMITTED, version=1)


def test_a_release_retires_the_earlier_one_of_its_mode_alone(draft, reviewer, second):
    silent, newer = (copy_rule_set(by=reviewer, rule_set=draft) for _ in range(2))
    release(draft, reviewer, second)
    release(silent, reviewer, second, State.SILENT)
    release(newer, reviewer, second)
    assert [each.state for each in RuleSet.objects.order_by("pk")] == ["retired", "silent", "live"]


def narrower_range():
    return make_files(variables=[{"variable": "temperature", "max": 38.2}])


def test_a_change_that_would_disable_a_released_rule_is_refused(draft, reviewer, second, cohort):
    release(draft, reviewer, second)
    with pytest.raises(Refusal, match="temperature would alter the released rules"):
        import_files(by=OPERATOR, name="ward", files=narrower_range())
    harmless = [{"variable": "temperature", "label": "Fever"}, {"variable": "wellbeing", "max": 90}]
    import_files(by=OPERATOR, name="ward", files=make_files(variables=harmless))
    assert cohort.variables.values_list("label", "max").get(name="temperature") == ("Fever", None)


def test_rules_are_not_released_onto_variables_that_changed_since_their_study(
    draft, reviewer, second
):
    import_files(by=OPERATOR, name="ward", files=narrower_range())
    with pytest.raises(Refusal, match="would not fire as reviewed"):
        release(draft, reviewer, second)


def test_the_check_says_plainly_when_there_are_too_few_events(draft, reviewer, study):
    result = check_held_out(by=reviewer, rule_set=draft).result
    assert (result["figures"]["whose"], result["figures"]["events"]) == ("held_out", 5)
    assert "5 visits: too few to tell" in result["conclusion"]
    assert [rival["name"] for rival in result["rivals"]] == ["Never alerting", "Expert baseline"]


def test_with_enough_events_the_check_finds_that_good_rules_cost_less(cohort, reviewer):
    study = create_study(by=OPERATOR, cohort=cohort, holdout=0.5)
    draft = write_rule_set(by=reviewer, study=study, rules="if temperature >= 38 then call")
    assert check_held_out(by=reviewer, rule_set=draft).result["conclusion"].endswith("cost less.")


def test_verdicts_are_blind_and_a_disagreement_must_be_settled(draft, reviewer, second):
    def judge(by, choice, **more):
        give_verdict(by=by, rule_set=draft, key=2, version=1, choice=choice, **more)

    judge(reviewer, "keep", comment="Sound")
    blind = opinions_seen_by(second, draft)[1]
    assert (blind.verdicts, blind.hidden, blind.disagree) == ([], 1, False)
    with pytest.raises(Refusal, match="no disagreement"):
        judge(second, "remove", comment="Mine", settles=True)

    judge(second, "remove")
    seen = opinions_seen_by(second, draft)[1]
    assert ([verdict.comment for verdict in seen.verdicts], seen.disagree) == (["Sound", ""], True)
    judge(reviewer, "remove")  # Giving way is no settlement.
    with pytest.raises(Refusal, match="disagreement on rule 2"):
        submit(copy_rule_set(by=reviewer, rule_set=draft), reviewer)
    with pytest.raises(Refusal, match="disagreement on rule 2"):
        submit(draft, reviewer)
    with pytest.raises(Refusal, match="say why"):
        judge(reviewer, "remove", settles=True)

    judge(second, "remove", comment="Too unspecific after all", settles=True)
    assert draft.latest().entries[2].status == "removed"
    release(draft, reviewer, second)
    assert draft.state == "live"


def test_an_objection_stands_until_the_rule_is_judged_again_as_edited(draft, reviewer, second):
    give_verdict(by=second, rule_set=draft, key=1, version=1, choice="change")
    rewrite(draft, reviewer, "if temperature >= 38.2 then call")
    assert opinions_seen_by(second, draft)[0].judges == set()
    with pytest.raises(Refusal, match="verdict on rule 1 objects"):
        submit(draft, reviewer)
    give_verdict(by=second, rule_set=draft, key=1, version=2, choice="keep")
    submit(draft, reviewer)
    assert draft.state == "submitted"


def test_a_threshold_that_no_reading_can_reach_cannot_be_submitted(draft, reviewer):
    rewrite(draft, reviewer, "if temperature >= 385 then emergency")
    with pytest.raises(Refusal, match="rule 1: a threshold lies outside"):
        submit(draft, reviewer, "A reason does not help")


def test_rules_that_lose_to_always_alerting_take_a_reason_too(cohort, reviewer):
    study = create_study(by=OPERATOR, cohort=cohort, miss_cost=1000)
    with pytest.raises(Refusal, match="cost more than always alerting"):
        submit(
            write_rule_set(by=reviewer, study=study, rules="if temperature >= 38 then call"),
            reviewer,
        )


def test_a_live_safety_net_outlasts_all_learning_and_goes_only_with_a_reason(
    draft, reviewer, second, study
):
    net = parse_rule("safety_net if temperature >= 38 then emergency")
    bare = copy_rule_set(by=reviewer, rule_set=draft)
    submit(bare, reviewer)
    move(by=second, rule_set=bare, to=State.APPROVED)
    add_rules(by=reviewer, rule_set=draft, rules=[net])
    restore_version(by=reviewer, rule_set=draft, number=1, version=2)
    release(draft, reviewer, second)

    without = copy_rule_set(by=reviewer, rule_set=draft)
    change_rule(by=reviewer, rule_set=without, key=3, version=1, status=Status.REMOVED)
    for keep in (None, bare):
        assert (net, "accepted") in rules_to_keep(study, keep)
    with pytest.raises(Refusal, match="lack or soften what the live rules have"):
        submit(without, reviewer)
    with pytest.raises(Refusal, match="lack or soften what the live rules have"):
        move(by=second, rule_set=bare, to=State.LIVE)


def release_a_test(cohort, **description):
    """Of CRP, which the cohort records only if it is described."""
    if description:
        cohort.variables.create(name="crp", type="number", **description)
    study = create_study(by=OPERATOR, cohort=cohort)
    ward.release(study, "if pain >= 60 then test crp >= 50 then visit")
    return cohort.variables.get(name="crp")


@pytest.mark.parametrize("change", [{"unit": "mg/dL"}, {"max": 40}])
def test_what_a_released_test_measures_keeps_its_unit_and_range(cohort, change):
    crp = release_a_test(cohort, unit="mg/L")
    with pytest.raises(Refusal, match="crp would alter the released rules"):
        describe_variable(by=OPERATOR, variable=crp, **change)


def test_a_variable_made_for_a_test_can_be_described_but_not_merged_away(cohort):
    crp = describe_variable(by=OPERATOR, variable=release_a_test(cohort), unit="mg/L", min=0)
    other = cohort.variables.create(name="c_reactive_protein", type="number", unit="mg/L")
    with pytest.raises(Refusal, match="crp would alter the released rules"):
        merge_variables(by=OPERATOR, variable=crp, into=other)


def test_a_test_is_not_released_onto_a_unit_that_changed_since_its_study(cohort):
    crp = cohort.variables.create(name="crp", type="number", unit="mg/L")
    study = create_study(by=OPERATOR, cohort=cohort)
    describe_variable(by=OPERATOR, variable=crp, unit="mg/dL")
    with pytest.raises(Refusal, match="crp has changed"):
        ward.release(study, "if pain >= 60 then test crp >= 50 then visit")


@pytest.mark.parametrize(
    ("old", "new", "is_softened"),
    [
        ("call within 1h", "visit within 30min", False),
        ("call within 1h", "call within 8h", True),
        ("call within 1h", "call", True),
        ("call", "call within 2d", True),
        ("test crp >= 50 then visit", "visit", False),
        ("test crp >= 50 then visit", "call", True),
        ("test crp >= 50 then visit", "test crp >= 50 then monitor", True),
        ("test crp >= 50 then visit", "test crp >= 500 then visit", True),
    ],
)
def test_a_safety_net_is_softened_by_a_later_deadline_or_a_milder_test(
    study, reviewer, old, new, is_softened
):
    net = "safety_net if temperature >= 38 then "
    ward.release(study, net + old)
    draft = write_rule_set(by=reviewer, study=study, rules=net + new)
    assert bool(dropped_nets(draft.latest())) == is_softened
