"""Similar patients, by k-means on their attributes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from patients.data import Floats, Integers, distinct_categories, fold
from patients.offered import FEWEST_PATIENTS
from patients.questionnaires.set_up import MOST_CLUSTERS

# In standard deviations. An outlier would otherwise get a cluster to itself.
FURTHEST = 3
UNPLACED = -1


@dataclass(frozen=True)
class Axis:
    """A number in standard deviations, or 1 for one category and 0 for the others."""

    attribute: str
    category: str | None = None
    mean: float = 0
    sd: float = 1


@dataclass(frozen=True)
class ElbowPoint:
    """`left` is the share of the attributes' variance that lies within the clusters."""

    clusters: int
    left: float
    is_usable: bool


@dataclass(frozen=True)
class Clusters:
    axes: list[Axis]
    centres: list[list[float]]
    elbow: list[ElbowPoint]

    def assign(self, attributes: pd.DataFrame) -> Integers:
        """The nearest centre by what is known of each patient. With nothing known, `UNPLACED`."""
        return _nearest(_points(self.axes, attributes), np.array(self.centres))


def fit_clusters(attributes: pd.DataFrame, wanted: int | None) -> Clusters:
    """As many as wanted, or else the most that are large enough. By default, the elbow's number."""
    axes = [axis for name in attributes for axis in _axes(name, attributes[name].dropna())]
    if not axes:
        return Clusters([], [], [])
    from sklearn.cluster import KMeans

    points = _points(axes, attributes)
    points = points[~np.isnan(points).all(axis=1)]
    usual = np.nanmean(points, axis=0)
    filled = np.where(np.isnan(points), usual, points)
    distinct, counts = np.unique(filled.round(9), axis=0, return_counts=True)
    total = ((filled - usual) ** 2).sum()
    elbow, centres = [], {}
    for count in range(1, min(MOST_CLUSTERS, len(distinct)) + 1):
        means = KMeans(count, n_init=5, random_state=0).fit(distinct, sample_weight=counts)
        centres[count] = _centres(points, means.predict(filled), count, usual)
        sizes = np.bincount(_nearest(points, centres[count]), minlength=count)
        is_usable = bool(sizes.min() >= FEWEST_PATIENTS)
        elbow.append(ElbowPoint(count, float(means.inertia_ / total), is_usable))
    usable = [point for point in elbow if point.is_usable]
    chosen = max(p.clusters for p in usable if p.clusters <= wanted) if wanted else _elbow(elbow)
    return Clusters(axes, centres[chosen].tolist(), elbow)


def _elbow(curve: list[ElbowPoint]) -> int:
    """The point furthest below the straight line from one cluster to the most."""
    fall = (1 - curve[-1].left) / (MOST_CLUSTERS - 1)
    usable = (point for point in curve if point.is_usable)
    return min(usable, key=lambda point: point.left + fall * point.clusters).clusters


def _axes(name: str, known: pd.Series) -> list[Axis]:
    if known.dtype.kind == "f":
        if len(known) < FEWEST_PATIENTS or known.nunique() < 2:
            return []
        return [Axis(name, mean=float(known.mean()), sd=float(known.std(ddof=0)))]
    counts = known.map(fold).value_counts()
    common = [c for c in distinct_categories(known) if counts[fold(c)] >= FEWEST_PATIENTS]
    return [Axis(name, c) for c in common] if len(common) > 1 else []


def _points(axes: list[Axis], attributes: pd.DataFrame) -> Floats:
    """NaN where a value is unknown, as is a category too rare to have an axis."""
    points = np.full((len(attributes), len(axes)), np.nan)
    for name in {axis.attribute for axis in axes} & set(attributes):
        own, column = [n for n, a in enumerate(axes) if a.attribute == name], attributes[name]
        first, is_number = axes[own[0]], column.dtype.kind == "f"
        if is_number and first.category is None:
            points[:, own[0]] = ((column.to_numpy() - first.mean) / first.sd).clip(
                -FURTHEST, FURTHEST
            )
        elif not is_number and first.category is not None:
            values = np.array([fold(v) if isinstance(v, str) else None for v in column], object)
            hits = values[:, None] == np.array([fold(axes[n].category or "") for n in own], object)
            points[:, own] = np.where(hits.any(axis=1, keepdims=True), hits, np.nan)
    return points


def _centres(points: Floats, labels: Integers, count: int, usual: Floats) -> Floats:
    """Means of the known values alone, the largest cluster first."""
    centres = []
    for label in np.argsort(-np.bincount(labels, minlength=count), kind="stable"):
        own = points[labels == label]
        known = (~np.isnan(own)).sum(axis=0)
        mean = np.nansum(own, axis=0) / known.clip(min=1)
        centres.append(np.where(known >= FEWEST_PATIENTS, mean, usual))
    return np.array(centres)


def _nearest(points: Floats, centres: Floats) -> Integers:
    if not len(centres):
        return np.full(len(points), UNPLACED)
    distances = [np.nansum((points - centre) ** 2, axis=1) for centre in centres]
    return np.where(np.isnan(points).all(axis=1), UNPLACED, np.argmin(distances, axis=0))
