"""Reading a whole cohort without its lock, and knowing later whether what was read still holds.

Each change to a cohort's data makes or undoes an import, alters a variable, or removes a patient.
"""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import TypeVar, cast

from django.db.models import Count, Sum

from core.errors import Conflict
from core.repeating import repeat
from patients.loading import load_cohort
from patients.models import Cohort, Import

T = TypeVar("T")
MOST_ATTEMPTS = 5
# By cohort and function: the revision of the data, and the result.
_kept: dict[tuple[int, object], tuple[object, object]] = {}


class Snapshot:
    """Live entries go on meanwhile. It has each of them whole, or not at all."""

    def __init__(self, cohort: Cohort) -> None:
        self._cohort, self._basis, self.ids = cohort, _basis(cohort), _ids(cohort)
        data = load_cohort(cohort)
        is_same = self.ids.keys() >= set(data.patients.index.tolist())
        self.data = data if is_same else data.only(self.ids)

    def lock(self) -> bool:
        """Take the cohort's lock. False if files or variables changed, or a patient has gone."""
        self._cohort.lock()
        return (
            _basis(self._cohort) == self._basis and self.ids.items() <= _ids(self._cohort).items()
        )


def snapshots(cohort: Cohort) -> Iterator[Snapshot]:
    """One after another, until the caller has one that it can lock."""
    for _ in range(MOST_ATTEMPTS):
        yield Snapshot(cohort)
    raise Conflict("Others kept changing the cohort while it was read. Try again.")


def until_changed(compute: Callable[[Cohort], T]) -> Callable[[Cohort], T]:
    """Keeps the result in this process, and asks the database each time whether it still holds."""

    @wraps(compute)
    def current(cohort: Cohort) -> T:
        revision, last = _revision(cohort), _kept.get((cohort.pk, compute))
        if last and last[0] == revision:
            return cast(T, last[1])
        result = compute(cohort)
        if _revision(cohort) == revision:
            _kept[cohort.pk, compute] = revision, result
        return result

    return current


def forget_outdated() -> None:
    """Such results are never served, but an erased patient must also leave the memory."""
    for key, (revision, _) in _kept.copy().items():
        cohort = Cohort.objects.filter(pk=key[0]).first()
        if not cohort or _revision(cohort) != revision:
            del _kept[key]


def start_forgetting() -> None:
    repeat(60, forget_outdated)


def _basis(cohort: Cohort) -> object:
    imports = cohort.imports.values_list("pk", "at", "undone_at")
    return cohort.clock, list(imports), list(cohort.variables.values_list())


def _revision(cohort: Cohort) -> object:
    # Ids are not committed in their order, so the highest would not show every newcomer.
    return _basis(cohort), [
        records.aggregate(Count("pk"), Sum("pk"))
        for records in (Import._base_manager.filter(cohort=cohort), cohort.patients.all())
    ]


def _ids(cohort: Cohort) -> dict[str, int]:
    return dict(cohort.patients.order_by().values_list("code", "pk"))
