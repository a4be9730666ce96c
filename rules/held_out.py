"""Checking rules on held-out patients: a deliberate act, and each one is counted."""

from dataclasses import asdict, dataclass

from django.db import transaction

from core.formats import counted
from core.models import AuditRecord, audit
from core.rights import Actor, Right, require
from evaluation.figures import Difference, Figures
from evaluation.frozen import held_out_but_seen, open_study
from evaluation.models import Side
from patients.models import Cohort
from rules.baseline import baseline_rules
from rules.editing import refuse_if_outdated
from rules.insight.scoring import conditions_of, figures_of, firing
from rules.language.structure import Rule
from rules.models import Look, RuleSet, Version

# With fewer, resampling patients gives intervals that are too narrow to trust.
FEWEST_EVENTS, FEWEST_PATIENTS = 10, 5
SCORED_ALL = "scored rules on all patients of"


@dataclass(frozen=True)
class Rival:
    """`difference` is the checked rules less this rival."""

    name: str
    figures: Figures
    difference: Difference
    finding: str


@dataclass(frozen=True)
class Check:
    figures: Figures
    rivals: list[Rival]
    enough_events: bool
    has_baseline: bool
    seen_patients: int
    conclusion: str


@transaction.atomic
def check_held_out(*, by: Actor, rule_set: RuleSet, version: int | None = None) -> Look:
    require(by, Right.STUDY, rule_set.cohort_id)
    latest = rule_set.latest()
    refuse_if_outdated(latest, version)
    opened = open_study(rule_set.study)
    scorer, fired = opened.held_out, firing(opened.table, latest.active)
    figures = figures_of(scorer, latest.active, intervals=True)
    enough = figures.events >= FEWEST_EVENTS and figures.patients_with_events >= FEWEST_PATIENTS

    learned, baseline = rule_set.as_learned(), _baseline(rule_set)
    others = {
        "Never alerting": [],
        "As learned": learned.active if learned else None,
        "Expert baseline": baseline,
    }
    rivals = []
    for name, rules in others.items():
        if rules is None:
            continue
        difference = scorer.difference(fired, firing(opened.table, rules))
        finding = _finding(difference) if enough else "too few events to tell"
        rivals.append(Rival(name, figures_of(scorer, rules, intervals=True), difference, finding))

    if not figures.patients:
        conclusion = "This study holds out no patients, so the rules have not been checked."
    elif not enough:
        events = counted(figures.events, opened.words.event)
        conclusion = f"The held-out patients had {events}: too few to tell whether the rules help."
    else:
        conclusion = f"Against never alerting, on held-out patients: {rivals[0].finding}."
    if figures.upper_bound:
        conclusion += " This is an upper bound, since the rules use tomorrow's diary."
    check = Check(
        figures, rivals, enough, bool(baseline), held_out_but_seen(rule_set.study), conclusion
    )
    audit(by, "checked held-out patients for", rule_set, rule_set.cohort_id, version=latest.number)
    return latest.looks.create(by=by, result=asdict(check))


def has_held_out(cohort: Cohort) -> bool:
    return Side.objects.filter(patient__cohort=cohort, held_out=True).exists()


def looks_at_cohort(rule_set: RuleSet) -> int:
    """Held-out patients are the same in every study, so every look wears them out."""
    scores = AuditRecord.objects.filter(
        cohort=rule_set.cohort_id, action=SCORED_ALL, details__held_out=True
    )
    return (
        Look.objects.filter(version__rule_set__cohort=rule_set.cohort_id).count() + scores.count()
    )


def look_at(version: Version) -> Look | None:
    """The latest look at rules that fire as these do: a new instruction needs no new look."""
    looks = Look.objects.filter(version__rule_set=version.rule_set_id).select_related(
        "version", "by"
    )
    wanted = conditions_of(version.active)
    return next((look for look in looks if conditions_of(look.version.active) == wanted), None)


def _baseline(rule_set: RuleSet) -> list[Rule] | None:
    """The study's own, or else the one that the cohort's variables suggest."""
    if rule_set.origin == RuleSet.Origin.BASELINE:
        return None
    made = rule_set.baseline()
    return (made.active if made else baseline_rules(rule_set.study, {})[0]) or None


def _finding(difference: Difference) -> str:
    interval = difference.cost_interval
    if not interval or interval.low == interval.high == 0:
        return "no difference"
    if interval.high < 0 or interval.low > 0:
        return "these rules cost less" if interval.high < 0 else "these rules cost more"
    return "the difference could be chance"
