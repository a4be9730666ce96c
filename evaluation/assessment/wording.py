"""An assessment in words, for its page and the command."""

from dataclasses import dataclass

from django.utils.text import get_text_list

from core.formats import counted, number
from evaluation.assessment.paired import Estimate, Paired
from evaluation.assessment.results import Assessment, Conclusion
from patients.vocabulary import Vocabulary

# What a set of groups does, beside all of them.
CLAIMS = {
    Conclusion.BETTER: "predicts better than",
    Conclusion.AS_GOOD: "predicts as well as",
    Conclusion.WORSE: "predicts less well than",
    Conclusion.UNCLEAR: "is not shown to predict as well as",
}


@dataclass(frozen=True)
class Line:
    """`cells` are values with their intervals: the shorter, all groups, and the difference."""

    name: str
    meaning: str
    cells: list[tuple[str, str]]
    p: str


def headline(found: Assessment) -> str:
    everything = "both groups" if len(found.groups) == 2 else f"all {len(found.groups)} groups"
    if found.conclusion is Conclusion.NO_SIGNAL:
        return "These groups are not shown to predict better than chance, so none is recommended."
    if found.conclusion is Conclusion.ALL_KEPT:
        return f"The search kept {everything}."
    claim = f"{CLAIMS[found.conclusion]} {everything}"
    if not found.settled:
        return f"A shorter assessment {claim}. Which groups to keep is not settled."
    return f"An assessment of only {selection(found)} {claim}."


def selection(found: Assessment) -> str:
    return str(get_text_list([f"“{name}”" for name in found.selected], "and"))


def reasons(found: Assessment) -> str:
    loss, margin = _decimal(-found.auc.difference.interval.low), number(found.margin, 3)
    reason = {
        Conclusion.NO_SIGNAL: "Neither interval lies above 0.5, which is what guessing gives.",
        Conclusion.ALL_KEPT: f"While choosing, each shorter set lost over {found.margin / 2:g}.",
        Conclusion.BETTER: "The whole interval of the difference lies above zero.",
        Conclusion.AS_GOOD: f"A loss of {margin} or more is ruled out.",
        Conclusion.WORSE: f"The loss is beyond chance, and could be as large as {loss}.",
        Conclusion.UNCLEAR: f"The loss could be as large as {loss}, and {margin} would matter."
        if found.auc.difference.interval.low <= -found.margin
        else "The shorter one is not shown to be better than guessing.",
    }[found.conclusion]
    ours, theirs = _decimal(found.auroc), _decimal(found.auroc_all_groups)
    return f"AUC {ours}, against {theirs} with all groups. {reason}"


def agreement(found: Assessment) -> str:
    return (
        f"On all development patients the search chose {selection(found)}. "
        f"{found.folds_agreeing} of {found.folds} folds chose exactly that."
    )


def basis(found: Assessment, words: Vocabulary) -> str:
    tried = "step by step, " if found.stepwise else "all "
    return (
        f"{found.model.label}, {tried}{counted(found.subsets, 'subset')}. Cross-validated on "
        f"{counted(found.patients, 'development patient')} with "
        f"{counted(found.rows, words.diary_row)}, of which {found.positive_rows:,} come before "
        f"{words.an_event}, in {counted(found.positive_patients, 'patient')}."
    )


def lines(found: Assessment, words: Vocabulary) -> list[Line]:
    before = f"{found.positive_rows:,} {words.row}s before {words.an_event}"
    others = f"{found.rows - found.positive_rows:,} other {words.row}s"
    return [
        _line("AUC", "0.5 is guessing, and 1 is perfect", found.auc),
        _line("Sensitivity", f"share flagged, of {before}", found.sensitivity),
        _line("Specificity", f"share not flagged, of {others}", found.specificity),
    ]


def summary(found: Assessment, words: Vocabulary) -> str:
    """For a terminal."""
    figures = [
        "  {}: {} ({}) against {} ({}); difference {} ({}), p {}".format(
            line.name, *(part for cell in line.cells for part in cell), line.p
        )
        for line in lines(found, words)
    ]
    chosen = [
        f"  {group.name}: {'always included' if group.always else group.times}"
        for group in found.groups
    ]
    unused = [f"Not used: {', '.join(found.unused)}."] if found.unused else []
    return "\n".join(
        [
            *(headline(found), reasons(found), "", basis(found, words), *figures, ""),
            *(agreement(found), "Folds that chose each group:", *chosen, *unused),
        ]
    )


def _line(name: str, meaning: str, paired: Paired) -> Line:
    cells = [_cell(each) for each in (paired.shorter, paired.all_groups, paired.difference)]
    return Line(name, meaning, cells, "<0.01" if paired.p < 0.01 else f"{paired.p:.2f}")


def _cell(estimate: Estimate) -> tuple[str, str]:
    ends = estimate.interval
    return _decimal(estimate.value), f"{_decimal(ends.low)} to {_decimal(ends.high)}"


def _decimal(value: float) -> str:
    return f"{value:z.3f}".replace("-", "−")
