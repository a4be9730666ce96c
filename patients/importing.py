"""Importing files: all or nothing, and harmless to repeat."""

from dataclasses import asdict, dataclass

from django.db import transaction

from core.errors import Refusal
from core.formats import counted
from core.models import audit, validate
from core.rights import OPERATOR, Actor, Right, require
from patients.files.folder import File, Options, Stored, Submission
from patients.files.problems import Problem
from patients.loading import event_types, load_variables
from patients.models import Cohort, Import
from patients.storing import Counts, store


@dataclass(frozen=True)
class Outcome:
    cohort: str
    dry_run: bool
    counts: Counts
    empty_values: int
    warnings: list[Problem]

    def as_dict(self) -> dict[str, object]:
        fields = asdict(self)
        return {**fields.pop("counts"), **fields}

    @property
    def sentences(self) -> list[str]:
        counts = self.counts
        added = (
            f"{'Would add' if self.dry_run else 'Added'} {counted(counts.patients, 'patient')}, "
            f"{counted(counts.readings, 'reading')} and {counted(counts.events, 'event')} "
            f"to {self.cohort}."
        )
        more = {
            "Readings there already": counts.known_readings,
            "Readings outside their plausible range, set aside": counts.set_aside,
            "Lines with no value": self.empty_values,
            "Patients updated": counts.updated_patients,
            "Events given a new end": counts.updated_events,
            "Variables described anew": counts.updated_variables,
        }
        first = added if counts.changed else f"Nothing in these files is new to {self.cohort}."
        return [first, *(f"{what}: {count:,}." for what, count in more.items() if count)]


def import_files(
    *,
    by: Actor,
    name: str,
    files: list[File],
    step: str | None = None,
    time_zone: str | None = None,
    simulated: bool = False,
    date_order: str | None = None,
    decimal: str | None = None,
    dry_run: bool = False,
) -> Outcome:
    """Add files to the cohort of this name, which is made if it is new."""
    require(by, Right.IMPORT)
    while True:
        cohort = _cohort(by, name, step, time_zone, simulated)
        imports, stored = _what_is_stored(cohort)
        # Reading is the slow part, so it happens before other writers have to wait.
        submission = Submission(files, cohort.clock, Options(date_order, decimal), stored)
        with transaction.atomic():
            if cohort.pk:
                cohort.lock()
                if cohort.imports.count() != imports:
                    continue
            elif not _create(by, cohort):
                continue
            source = Import.objects.create(by=by, cohort=cohort, files=[file for file, _ in files])
            counts = store(submission.data, source)
            if not counts.changed and not stored.patients:
                raise Refusal("Nothing was imported. The files hold no patient and no reading.")
            audit(by, "imported", source, cohort.pk, **source.counts)
            transaction.set_rollback(dry_run or not counts.changed)
        return Outcome(name, dry_run, counts, submission.empty_values, submission.warnings)


def _cohort(
    by: Actor, name: str, step: str | None, time_zone: str | None, simulated: bool
) -> Cohort:
    cohort = Cohort.objects.filter(name=name).first()
    if not cohort:
        cohort = Cohort(
            name=name, step=step or "1d", time_zone=time_zone or "UTC", simulated=simulated
        )
        validate(cohort)
        return cohort
    require(by, Right.IMPORT, cohort.pk)
    if (step or cohort.step, time_zone or cohort.time_zone) != (cohort.step, cohort.time_zone):
        raise Refusal(
            f"{name} has the step {cohort.step} and the time zone {cohort.time_zone}, "
            "which cannot change. Import into a new cohort instead."
        )
    if simulated and not cohort.simulated:
        raise Refusal(f"{name} holds real data. Import simulated data into a cohort of its own.")
    return cohort


def _what_is_stored(cohort: Cohort) -> tuple[int, Stored]:
    if not cohort.pk:
        return 0, Stored()
    imports = cohort.imports.count()
    codes = list(cohort.patients.values_list("code", flat=True))
    return imports, Stored(load_variables(cohort), codes, event_types(cohort))


def _create(by: Actor, cohort: Cohort) -> bool:
    """False if someone else made the cohort while the files were being read."""
    settings = {"step": cohort.step, "time_zone": cohort.time_zone, "simulated": cohort.simulated}
    made, is_new = Cohort.objects.get_or_create(name=cohort.name, defaults=settings)
    if is_new:
        cohort.pk = made.pk
        made.members.set([] if by is OPERATOR else [by])
        audit(by, "added", made, made.pk)
    return is_new
