"""Learning as background jobs."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from celery import shared_task

from core import jobs
from core.errors import Refusal
from core.models import Job
from core.rights import Actor
from core.threads import Progress
from evaluation.figures import Whose
from evaluation.frozen import open_study
from evaluation.models import Study, check_miss_cost
from patients.data import Mask
from patients.words import words_of
from rules.editing import add_rules, create_rule_set
from rules.insight.scoring import figures_of
from rules.language.checks import variable_named
from rules.language.parser import parse_rule
from rules.language.printer import rule_text
from rules.language.structure import Rule, looks_ahead
from rules.learning.problem import Problem
from rules.learning.run import DEFAULT_LEARNER, LEARNERS, learn, learner_named
from rules.models import RuleSet, Status
from rules.safety_nets import rules_to_keep


@dataclass(frozen=True)
class Steering:
    """`miss_cost` is for learning alone. `budget` is in alerts per 100 diary days."""

    learner: str = DEFAULT_LEARNER
    miss_cost: float | None = None
    budget: float | None = None
    banned_variables: list[str] = field(default_factory=list)
    banned_words: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        is_default = self.learner == DEFAULT_LEARNER
        return "Learned rules" + ("" if is_default else f" ({LEARNERS[self.learner].label})")

    @classmethod
    def of(cls, rule_set: RuleSet) -> "Steering":
        """The cost and the bans that the set was learned with, for the default learner."""
        return cls(
            **rule_set.provenance.get("steering", {}) | {"learner": DEFAULT_LEARNER, "budget": None}
        )

    def problem(self, study: Study, kept: Iterable[Rule]) -> Problem:
        opened = open_study(study)
        learner_named(self.learner)
        if self.budget is not None and not 0 < self.budget < 10_000:
            raise Refusal("The budget is a number of alerts per 100 diary days, above 0.")
        return Problem(
            opened.table,
            opened.labels,
            opened.development.patients,
            study.miss_cost if self.miss_cost is None else check_miss_cost(self.miss_cost),
            study.seed,
            kept=tuple(rule for rule in kept if not looks_ahead(rule.clauses)),
            banned_variables=frozenset(
                variable_named(n, opened.table).name for n in self.banned_variables
            ),
            banned_words=frozenset(words_of(" ".join(self.banned_words))),
            budget=self.budget,
        )


def start_learning(
    *, by: Actor, study: Study, steering: Steering, keep: RuleSet | None = None
) -> Job:
    """Learn a new rule set, which begins with the accepted rules of `keep`."""
    return jobs.send(_job(by, learn_rules.name, study, steering, keep))


def learn_now(*, by: Actor, study: Study, steering: Steering | None = None) -> RuleSet:
    """The same job, in this process."""
    job = _job(by, learn_rules.name, study, steering or Steering())
    return RuleSet.objects.get(pk=jobs.run_here(job, _learn)["rule_set"])


def start_finding_rule(*, by: Actor, rule_set: RuleSet) -> Job:
    """Propose one more rule in this draft, for the events that its rules miss."""
    kept = [(entry.rule, entry.status) for entry in rule_set.latest().active_entries]
    return jobs.send(
        _job(by, find_rule.name, rule_set.study, Steering.of(rule_set), rule_set, kept)
    )


def start_trade_off(*, by: Actor, study: Study, steering: Steering) -> Job:
    return jobs.send(_job(by, explore_trade_off.name, study, steering))


@shared_task
def learn_rules(job_id: int) -> None:
    jobs.run(job_id, _learn)


@shared_task
def find_rule(job_id: int) -> None:
    jobs.run(job_id, _find)


@shared_task
def explore_trade_off(job_id: int) -> None:
    jobs.run(job_id, _explore)


def _job(
    by: Actor,
    task: str,
    study: Study,
    steering: Steering,
    source: RuleSet | None = None,
    kept: list[tuple[Rule, Status]] | None = None,
) -> Job:
    steering.problem(study, [])  # Refuse bad settings now, not in the worker.
    kept = rules_to_keep(study, source) if kept is None else kept
    return jobs.create_job(
        by=by,
        cohort_id=study.cohort_id,
        task=task,
        study=study.pk,
        steering=asdict(steering),
        rule_set=source and source.pk,
        kept=[(rule_text(rule), status) for rule, status in kept],
    )


class _Order:
    """A job's arguments, read back."""

    def __init__(self, job: Job) -> None:
        self.study = Study.objects.get(pk=job.arguments["study"])
        self.opened = open_study(self.study)
        self.steering = Steering(**job.arguments["steering"])
        self.source = RuleSet.objects.filter(pk=job.arguments["rule_set"]).first()
        self.kept = [(parse_rule(text), Status(status)) for text, status in job.arguments["kept"]]
        self.problem = self.steering.problem(self.study, (rule for rule, _ in self.kept))

    def cross_validated(self, out_of_fold: Mask | None) -> dict[str, Any] | None:
        """None beside kept rules: they were chosen on these patients, and would flatter it."""
        if not all(rule.safety_net for rule in self.problem.kept):
            return None
        scorer = self.opened.development.varied(whose=Whose.CROSS_VALIDATED)
        return (
            None if out_of_fold is None else scorer.figures(out_of_fold, intervals=True).as_dict()
        )


def _learn(job: Job, progress: Progress) -> jobs.Store:
    order = _Order(job)
    learned = learn(order.problem, order.steering.learner, progress)
    rules = [*order.kept, *((rule, Status.PROPOSED) for rule in learned.rules)]
    rules.sort(key=lambda pair: figures_of(order.opened.development, [pair[0]]).cost)
    recurrence = dict(zip(learned.rules, learned.recurrence, strict=True))
    provenance = {
        "steering": asdict(order.steering),
        "fit_seconds": learned.fit_seconds,
        "cross_validated": order.cross_validated(learned.out_of_fold),
        "recurrence": {key: recurrence.get(rule) for key, (rule, _) in enumerate(rules, start=1)},
    }
    return lambda: {
        "rule_set": create_rule_set(
            by=job.by,
            study=order.study,
            name=order.steering.title,
            origin=RuleSet.Origin.LEARNED,
            rules=rules,
            parent=order.source,
            provenance=provenance,
        ).pk,
        "found": len(learned.rules),
    }


def _find(job: Job, progress: Progress) -> jobs.Store:
    order = _Order(job)
    assert order.source
    rule_set, scorer = order.source, order.opened.development
    progress(0.1, f"Searching for a rule for the {order.opened.words.event}s still missed.")
    tried = {entry.rule.clauses for entry in rule_set.latest().entries.values()}
    kept = order.problem.kept
    caught = figures_of(scorer, kept).events_caught
    found = [
        rule
        for rule in LEARNERS[order.steering.learner].load()(order.problem)
        if rule.clauses not in tried and figures_of(scorer, [*kept, rule]).events_caught > caught
    ]
    best = sorted(found, key=lambda rule: figures_of(scorer, [*kept, rule]).cost)[:1]

    def store() -> dict[str, Any]:
        if best:
            add_rules(by=job.by, rule_set=rule_set, rules=best, status=Status.PROPOSED)
        return {"rule_set": rule_set.pk, "found": len(best)}

    return store


def _explore(job: Job, progress: Progress) -> jobs.Store:
    from rules.learning.trade_off import trade_off

    order = _Order(job)
    points = [
        {
            "miss_cost": point.miss_cost,
            "rules": list(map(rule_text, point.rules)),
            "cross_validated": order.cross_validated(point.out_of_fold),
        }
        for point in trade_off(order.problem, order.steering.learner, progress)
    ]
    return lambda: {"points": points}
