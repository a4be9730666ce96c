"""What a validation report says. It shows held-out figures only once someone has looked."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from evaluation.figures import Figures, Scorer
from evaluation.labels import LeftOut
from evaluation.planning import CostAt, SampleSize, Subgroup, costs, sample_size, subgroups
from patients.table import Table
from rules.held_out import look_at, looks_at_cohort
from rules.insight.scoring import figures_of, firing
from rules.language.structure import Rule
from rules.models import RuleSet
from rules.workbench import Workbench

NOTICE_BANDS = 8


@dataclass(frozen=True)
class NoticeBand:
    """Events whose first alert came within this span ahead."""

    days: float
    up_to_days: float
    events: int


@dataclass(frozen=True)
class Results:
    figures: Figures
    notice: list[NoticeBand]
    subgroups: list[Subgroup]
    costs: list[CostAt]


@dataclass(frozen=True)
class Report:
    """`sample_size` goes by `planning_basis`: held-out figures, if they have enough events."""

    version: int
    rules: list[str]
    left_out: LeftOut
    development: Results
    held_out: Results | None
    cross_validated: Figures | None
    looks: int
    sample_size: SampleSize | None
    planning_basis: Figures
    erased_patients: int


def report_on(rule_set: RuleSet, bench: Workbench, margin: float) -> Report:
    version = rule_set.latest()
    fired, look = firing(bench.table, version.active), look_at(version)
    clock = bench.table.clock
    ahead, days = clock.steps_in(bench.opened.horizon), clock.length.days
    width = ahead // NOTICE_BANDS + 1

    def results(scorer: Scorer) -> Results:
        figures, notice = figures_of(scorer, version.active, intervals=True), scorer.notice(fired)
        # The event's own step is a band by itself, since it gives no notice.
        starts = np.where(notice > 0, (notice - 1) // width * width + 1, 0)[notice >= 0]
        bands = [
            NoticeBand(start * days, min(start + width - 1, ahead) * days if start else 0, count)
            for start, count in sorted(Counter(starts.tolist()).items())
        ]
        groups = bench.table.remember(_subgroups, (scorer, tuple(version.active)), bytes_a_row=0)
        return Results(figures, bands, groups, costs(figures))

    development = results(bench.scorer)
    held_out = results(bench.opened.held_out) if look and look.figures.patients else None
    basis = rule_set.cross_validated or development.figures
    if held_out and look and look.result["enough_events"]:
        basis = held_out.figures
    return Report(
        version=version.number,
        rules=[bench.speaker.rule(rule) for rule in version.active],
        left_out=bench.opened.labels.left_out,
        development=development,
        held_out=held_out,
        cross_validated=rule_set.cross_validated,
        looks=looks_at_cohort(rule_set),
        sample_size=sample_size(basis, margin),
        planning_basis=basis,
        erased_patients=bench.study.erased_patients,
    )


def _subgroups(table: Table, of: tuple[Scorer, tuple[Rule, ...]]) -> list[Subgroup]:
    scorer, rules = of
    return subgroups(scorer, firing(table, rules))
