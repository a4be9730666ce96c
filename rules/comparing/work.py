"""Comparing, with the rule learners and the standard scores handed down as rivals."""

from dataclasses import replace
from functools import partial

import numpy as np

from core.errors import Refusal
from core.threads import Progress
from evaluation.comparison.contest import Contest, Rival
from evaluation.comparison.inputs import Inputs
from evaluation.comparison.questions import more_outcomes
from evaluation.comparison.reasons import importances, reasons
from evaluation.comparison.standings import Contender, Family
from evaluation.comparison.training import in_parallel
from evaluation.figures import Scorer, Whose
from evaluation.frozen import held_out_but_seen
from evaluation.labels import label
from patients.clock import Duration
from patients.data import Floats, Mask
from patients.table import Table
from rules.comparing import wording
from rules.comparing.options import Options
from rules.comparing.results import Cause, Cell, Comparison, ExplainedPatient, ExplainedRow, Matter
from rules.evaluator import any_fires
from rules.language.printer import feature_text, rule_text
from rules.language.structure import Rule
from rules.learning.pool import make_pool
from rules.learning.problem import Problem
from rules.learning.risk import DOUBT, evidence
from rules.learning.run import DEFAULT_LEARNER, LEARNERS
from rules.models import Version
from rules.standards import standard_scores
from rules.workbench import Workbench

VARIABLES_GIVEN = 12
ROWS_EXPLAINED = 1000


def compare(
    bench: Workbench, options: Options, reviewed: Version | None, progress: Progress
) -> Comparison:
    """A reviewed set was fitted to the development patients, so it meets the held-out ones.

    No variable is named then, since that would let the held-out patients shape later rules.
    """
    cells = len(options.horizons) * len(options.definitions)
    weights = np.cumsum([0, 3 * options.repeats, 0 if reviewed else 1, cells])

    def stage(number: int) -> Progress:
        start, end = weights[number : number + 2] / weights[-1]
        return lambda share, message: progress(start + share * (end - start), message)

    progress(0, "Working out the models' inputs.")
    contest = _contest(bench, options, held_out=bool(reviewed))
    learners = [name for name, info in LEARNERS.items() if info.quick]
    rivals = _rivals(bench, contest.scorer, learners)
    if reviewed:
        who = Contender("reviewed", str(reviewed.rule_set), Family.RULES, str(reviewed))
        rivals.insert(0, Rival(who, partial(_as_given, any_fires(reviewed.active, bench.table))))
    standings = contest.run(rivals, options.models, options.repeats, stage(0))
    models = [each for each in standings if each.family is Family.MODEL]
    best = max(models, key=lambda each: (each.events_caught, each.auprc))
    total = contest.scorer.figures(np.zeros(len(bench.table), dtype=bool))
    chance = total.fn / total.rows
    return Comparison(
        Whose.HELD_OUT if reviewed else Whose.CROSS_VALIDATED,
        wording.headline(standings[0], best, total.events, bench.words),
        wording.finding(best, len(models), chance),
        total.patients,
        total.rows,
        total.events,
        chance,
        held_out_but_seen(bench.study) if reviewed else 0,
        best.name,
        standings,
        [] if reviewed else _matters(bench, contest, best.name),
        [] if reviewed else contest.group_effects(options.models[0], stage(1)),
        _grid(bench, options, stage(2)),
    )


def explain(bench: Workbench, options: Options, model: str, patient: str) -> ExplainedPatient:
    """The patient's fold is fitted again, which gives the same model, so that none is stored."""
    table, contest = bench.table, _contest(bench, options, held_out=False)
    position = table.patients.index.get_loc(patient)
    others = next(patients for patients, _ in contest.splits() if not patients[position])
    (fitted,) = in_parallel([partial(contest.fit, model, others)], lambda share: None)
    rows = np.flatnonzero(bench.scorer.rows & (table.patient == position))
    risk = fitted.risk(rows)
    given = np.sort(np.argsort(-risk, kind="stable")[:ROWS_EXPLAINED])
    explained = [
        ExplainedRow(
            start.isoformat(),
            bench.words.when(start),
            float(risk[at]),
            bool(bench.scorer.labels.positive[rows[at]]),
            [
                Cause(
                    wording.input_label(each.leading, bench.speaker),
                    wording.input_value(each.leading, each.value, bench.speaker),
                    each.factor,
                )
                for each in found
            ],
        )
        for at, start, found in zip(
            given,
            table.clock.starts_of(table.step[rows[given]]),
            reasons(fitted, rows[given]),
            strict=True,
        )
    ]
    return ExplainedPatient(patient, model, len(rows), explained)


def _contest(bench: Workbench, options: Options, *, held_out: bool) -> Contest:
    opened = bench.opened
    outcomes = []
    if options.several_outcomes:
        outcomes = more_outcomes(bench.table, opened.event_types, opened.horizon)
    scorer, others = (opened.held_out, bench.scorer.patients) if held_out else (bench.scorer, None)
    return Contest(Inputs(bench.table), scorer, bench.study.seed, others, outcomes)


def _rivals(bench: Workbench, scorer: Scorer, learners: list[str]) -> list[Rival]:
    """`scorer` has the patients on whom they are judged."""
    patients, seed = bench.scorer.patients, bench.study.seed
    problem = Problem(scorer.table, scorer.labels, patients, scorer.miss_cost, seed)

    def learned(name: str, patients: Mask) -> Mask:
        return any_fires(LEARNERS[name].load()(replace(problem, patients=patients)), scorer.table)

    rivals = [
        Rival(Contender(name, LEARNERS[name].label, Family.RULES, ""), partial(learned, name))
        for name in learners
    ]
    for score in standard_scores(scorer.table):
        family = Family.UPPER_BOUND if score.looks_ahead else Family.SCORE
        is_graded = not np.array_equal(score.risk, score.fires)
        own = scorer.figures(score.fires) if is_graded else None
        note = wording.score_note(score.missing, own, bench.words)
        said = score.risk if is_graded else score.fires
        who = Contender(score.name, score.label, family, note)
        rivals.append(Rival(who, partial(_as_given, said)))
    return rivals


def _as_given(said: Floats | Mask, patients: Mask) -> Floats | Mask:
    return said


def _matters(bench: Workbench, contest: Contest, model: str) -> list[Matter]:
    scorer, seed, speaker = bench.scorer, bench.study.seed, bench.speaker
    (found,) = in_parallel(
        [partial(importances, contest.fits[model], scorer.labels, seed)], lambda share: None
    )
    pool = make_pool(Problem(scorer.table, scorer.labels, scorer.patients, scorer.miss_cost, seed))
    support = evidence(pool, pool.rows) if len(pool.family) else np.empty(0)
    # From the weakest on, so that each variable is left with its best.
    clauses = (
        pool.candidates.clauses[at]
        for at in np.argsort(support - DOUBT * pool.rarity)
        if support[at]
    )
    rules = {wording.sources_of(clause)[0]: Rule((clause,)) for clause in clauses}
    whole, matters = sum(each.effect for each in found), []
    for each in found[:VARIABLES_GIVEN]:
        rule = rules.get(source := feature_text(each.source))
        matters.append(
            Matter(
                source,
                wording.source_label(each.source, speaker),
                wording.input_label(each.leading, speaker),
                each.effect / whole,
                rule_text(rule) if rule else "",
                speaker.clause(rule.clauses[0]) if rule else "",
            )
        )
    return matters


def _grid(bench: Workbench, options: Options, progress: Progress) -> list[Cell]:
    study, cells = bench.study, list[Cell]()
    count, notice = (
        len(options.horizons) * len(options.definitions),
        Duration.parse(study.min_notice),
    )

    def report(share: float, message: str) -> None:
        progress((len(cells) + share) / count, f"The grid: {len(cells) + 1} of {count}.")

    for types in options.definitions:
        inputs = Inputs(table := Table(bench.table.data, types))
        for horizon in options.horizons:
            labels = label(table, Duration.parse(horizon), notice, study.at)
            scorer = Scorer(table, labels, study.miss_cost, patients=bench.scorer.patients)
            positive = labels.positive[scorer.rows]
            share = float(positive.mean()) if len(positive) else None
            try:
                rivals = _rivals(bench, scorer, [DEFAULT_LEARNER])
                contest = Contest(inputs, scorer, study.seed)
                found, refusal = contest.run(rivals, options.models[:1], 1, report), ""
            except Refusal as error:
                found, refusal = [], str(error)
            plain = [replace(each, curve=[], calibration=None) for each in found]
            cells.append(Cell(horizon, types, len(scorer.events), share, plain, refusal))
    return cells
