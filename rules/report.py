"""What a validation report says. It shows held-out figures only once someone has looked."""

from dataclasses import dataclass

import numpy as np

from evaluation.figures import Figures, Scorer
from evaluation.labels import LeftOut
from evaluation.planning import CostAt, SampleSize, Subgroup, costs, sample_size, subgroups
from rules.held_out import look_at, looks_at_cohort
from rules.insight.scoring import firing
from rules.models import RuleSet
from rules.workbench import Workbench

NOTICE_BANDS = 8


@dataclass(frozen=True)
class NoticeBand:
    """Events whose first alert came this far ahead, or more but less than the next band."""

    days: float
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
    banded: bool
    looks: int
    sample_size: SampleSize | None
    planning_basis: Figures


def report_on(rule_set: RuleSet, bench: Workbench, margin: float) -> Report:
    version = rule_set.latest()
    fired, look = firing(bench.table, version.active), look_at(version)
    clock = bench.table.clock
    width = clock.steps_in(bench.opened.horizon) // NOTICE_BANDS + 1

    def results(scorer: Scorer) -> Results:
        figures, notice = scorer.figures(fired, intervals=True), scorer.notice(fired)
        # The event's own step is a band by itself, since it gives no notice.
        starts = np.where(notice > 0, (notice - 1) // width * width + 1, 0)[notice >= 0]
        bands = [
            NoticeBand(float(start * clock.length.days), int(count))
            for start, count in zip(*np.unique(starts, return_counts=True), strict=True)
        ]
        return Results(figures, bands, subgroups(scorer, fired), costs(figures))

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
        banded=width > 1,
        looks=looks_at_cohort(rule_set).count(),
        sample_size=sample_size(basis, margin),
        planning_basis=basis,
    )
