"""Finding the smallest subset of groups that scores about as well as the best one."""

from collections.abc import Callable, Sequence
from itertools import combinations

from evaluation.assessment.classifiers import Subset

# Nine groups have 511 subsets, and each further one doubles the time.
MOST_FOR_ALL_SUBSETS = 9
Score = Callable[[Subset], float]


def every_subset(groups: int, score: Score, *, empty: bool) -> dict[Subset, float]:
    sizes = range(0 if empty else 1, groups + 1)
    return {each: score(each) for size in sizes for each in combinations(range(groups), size)}


def step_by_step(groups: int, score: Score, tie: float, *, empty: bool) -> dict[Subset, float]:
    """Add the best group, until the set ties with all groups and no further one gains."""
    everything: Subset = tuple(range(groups))
    current: Subset = ()
    scores = {everything: score(everything)} | ({current: score(current)} if empty else {})
    while len(current) < groups - 1:
        larger = [tuple(sorted((*current, new))) for new in everything if new not in current]
        scores |= {each: score(each) for each in larger}
        best = max(larger, key=scores.__getitem__)
        if current in scores and scores[current] >= max(scores[best], scores[everything]) - tie:
            break
        current = best
    return scores


def shortest(scores: dict[Subset, float], tie: float, lengths: Sequence[int]) -> Subset:
    """Of those within `tie` of the best: fewest groups, then best score, then fewest variables."""
    least = max(scores.values()) - tie
    return min(
        (subset for subset, score in scores.items() if score >= least),
        key=lambda subset: (len(subset), -scores[subset], sum(lengths[g] for g in subset)),
    )
