"""Importing files: all or nothing, and harmless to repeat."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from django.db import IntegrityError, transaction

from core.errors import Conflict, Refusal
from core.formats import counted
from core.models import AuditRecord, audit, validate
from core.rights import OPERATOR, Actor, Right, require
from core.threads import Progress
from core.trail import ERASED
from patients import staging
from patients.data import Type, name_key
from patients.files.options import Options, Stored
from patients.files.packing import File, unpack
from patients.files.problems import Problem
from patients.files.settings import Settings, settings_in
from patients.files.submission import Submission
from patients.loading import event_types, load_aliases, load_variables
from patients.mappings import load_mappings, remember_mapping
from patients.models import Cohort, Import, Reading, files_imported
from patients.storing import Changes, Counts
from patients.undoing import clear_away, sweep_imports

MOST_ATTEMPTS = 10


class _Outdated(Exception):
    """The cohort is no longer the one that the files were read for."""


@dataclass(frozen=True)
class Outcome:
    """`found` counts each file's lines, and FHIR resources by type."""

    cohort: str
    dry_run: bool
    counts: Counts
    empty_values: int
    left_out: int
    found: dict[str, int]
    skipped: dict[str, int]
    mapping: str | None
    warnings: list[Problem]
    import_id: int | None = None

    def as_dict(self) -> dict[str, object]:
        fields = asdict(self)
        return {**fields.pop("counts"), **fields, "sentences": self.sentences}

    @property
    def sentences(self) -> list[str]:
        counts = self.counts
        added = (
            f"{'Would add' if self.dry_run else 'Added'} {counted(counts.patients, 'patient')}, "
            f"{counted(counts.readings, 'reading')} and {counted(counts.events, 'event')} "
            f"to {self.cohort}."
        )
        context = counts.context_values
        if context and not (counts.patients or counts.readings or counts.events):
            values, context = counted(context, "value"), 0
            added = (
                f"{'Would add' if self.dry_run else 'Added'} {values} of context to {self.cohort}."
            )
        more = {
            "Values of context": context,
            "Readings there already": counts.known_readings,
            "Readings outside their plausible range, set aside": counts.set_aside,
            "Lines with no value": self.empty_values,
            "Lines with a fault, left out in whole or in part": self.left_out,
            "Patients updated": counts.updated_patients,
            "Events given a new end": counts.updated_events,
            "Variables described anew": counts.updated_variables,
        }
        first = added if counts.changed else f"Nothing in these files is new to {self.cohort}."
        return [
            first,
            *(f"{what}: {count:,}." for what, count in more.items() if count),
            *[f"Read with the saved mapping “{self.mapping}”."] * bool(self.mapping),
        ]


def import_files(
    *,
    by: Actor,
    name: str,
    files: list[File],
    step: str | None = None,
    time_zone: str | None = None,
    simulated: bool = False,
    dry_run: bool = False,
    save_mapping: str | None = None,
    **choices: Any,
) -> Outcome:
    """Add files to the cohort of this name, which is made if it is new. `choices` are `Options`."""
    plan = Plan(by, name, files, Settings(step, time_zone, simulated), Options(**choices))
    plan.check()
    return plan.outcome if dry_run else plan.store(save_mapping)


class Plan:
    """Files that are read and compared with the cohort, before other writers have to wait."""

    def __init__(
        self,
        by: Actor,
        name: str,
        files: list[File],
        settings: Settings,
        options: Options,
        progress: Progress = lambda share, message: None,
    ) -> None:
        require(by, Right.IMPORT)
        self.by, self.name, self.options, self.settings = by, name, options, settings
        self._erasures = _erasures(name)
        self.names = [file for file, _ in files]
        self.files = unpack(files)
        self.exported = settings_in(self.files)
        self.progress = progress
        self._read()

    @property
    def outcome(self) -> Outcome:
        submission, report = self.submission, self.submission.report
        return Outcome(
            cohort=self.name,
            dry_run=True,
            counts=self.changes.counts,
            empty_values=submission.empty_values,
            left_out=report.faulty_lines() if self.options.leave_out else 0,
            found=submission.contents.found,
            skipped=dict(report.skipped.most_common()),
            mapping=submission.contents.mapping,
            warnings=submission.warnings,
        )

    def check(self) -> None:
        self.submission.check()
        if not self.changes.counts.changed and not self.stored.patients:
            skipped = "".join(
                f"\nSkipped, {n:,}: {why}." for why, n in self.outcome.skipped.items()
            )
            raise Refusal(
                f"Nothing was imported. The files hold no patient and no reading.{skipped}"
            )

    def store(
        self, save_mapping: str | None = None, then: Callable[[Outcome], None] = lambda done: None
    ) -> Outcome:
        """`then` runs in the one short transaction that makes the import part of the cohort."""
        sweep_imports()
        for _ in range(MOST_ATTEMPTS):
            try:
                return self._attempt(save_mapping, then)
            except _Outdated:
                self._refuse_if_erased()
                self._read()
                self.check()
        raise Conflict("Nothing was imported: others kept changing the cohort. Send it again.")

    def _attempt(self, save_mapping: str | None, then: Callable[[Outcome], None]) -> Outcome:
        study_days = bool(self.submission.calendar.unanchored)
        source = staging.begin(self.by, files=self.names, study_days=study_days)
        try:
            self.changes.stage(source, self.progress)
            with transaction.atomic():
                outcome = self._finish(source, save_mapping)
                then(outcome)
            return outcome
        except IntegrityError:
            if self.cohort.pk and self._is_outdated(self.cohort):
                raise _Outdated from None
            raise
        finally:
            clear_away(source.pk)

    def _finish(self, source: Import, save_mapping: str | None) -> Outcome:
        cohort = self._lock()
        self.changes.catch_up(source, cohort)
        if changed := self.changes.counts.changed:
            self.changes.store(source, cohort)
            self._store_aliases(cohort)
            audit(
                self.by,
                "imported",
                source,
                cohort.pk,
                **source.counts,
                left_out=self.outcome.left_out,
            )
            files_imported.send(Import, source=source)
        if save_mapping:
            remember_mapping(
                by=self.by, cohort=cohort, name=save_mapping, contents=self.submission.contents
            )
        return replace(self.outcome, dry_run=False, import_id=source.pk if changed else None)

    def _read(self) -> None:
        self.cohort = _cohort(self.by, self.name, self.settings, self.exported)
        self._history = _history(self.cohort)
        self.stored = what_is_stored(self.cohort)
        self.submission = Submission(
            self.files,
            self.cohort.clock,
            self.options,
            self.stored,
            refuse=False,
            progress=self.progress,
        )
        self.progress(0.85, "Comparing with what the cohort holds.")
        self.changes = Changes(self.submission.data, self.cohort)

    def _lock(self) -> Cohort:
        """Make the cohort, or lock it."""
        cohort = self.cohort
        if not cohort.pk:
            settings = {name: getattr(cohort, name) for name in ("step", "time_zone", "simulated")}
            cohort, is_new = Cohort.objects.get_or_create(name=self.name, defaults=settings)
            if is_new:
                cohort.members.set([] if self.by is OPERATOR else [self.by])
                audit(self.by, "added", cohort, cohort.pk)
                return cohort
        cohort.lock()
        require(self.by, Right.IMPORT, cohort.pk)
        self._refuse_if_erased()
        if self._is_outdated(cohort):
            raise _Outdated
        return cohort

    def _refuse_if_erased(self) -> None:
        """Nobody can tell any more who it was, and these files might bring them back."""
        if _erasures(self.name) != self._erasures:
            raise Conflict(
                "Nothing was imported: a patient was erased meanwhile. "
                "Make sure that the files do not hold them, and send them again."
            )

    def _is_outdated(self, cohort: Cohort) -> bool:
        return (
            _history(cohort) != self._history
            or load_variables(cohort) != self.stored.variables
            or self.changes.has_lost_patients()
        )

    def _store_aliases(self, cohort: Cohort) -> None:
        taken = {*map(name_key, self.submission.data.variables), *self.stored.aliases}
        for variable in cohort.variables.filter(name__in=self.exported.aliases):
            spellings = self.exported.aliases[variable.name]
            variable.aliases += [each for each in spellings if name_key(each) not in taken]
            variable.save(update_fields=["aliases"])


def what_is_stored(cohort: Cohort) -> Stored:
    if not cohort.pk:
        return Stored()
    categories = cohort.variables.filter(type=Type.CATEGORY)
    answers = Reading.objects.filter(variable__in=categories).values_list("variable__name", "text")
    is_yes_no: dict[str, bool] = {}
    for name, text in answers.distinct():
        is_yes_no[name] = is_yes_no.get(name, True) and text in ("yes", "no")
    return Stored(
        variables=load_variables(cohort),
        patients=list(cohort.patients.values_list("code", flat=True)),
        event_types=event_types(cohort),
        aliases=load_aliases(cohort),
        yes_no={name for name, only in is_yes_no.items() if only},
        is_dated=Reading.objects.filter(patient__cohort=cohort).exists()
        and not cohort.imports.filter(study_days=True, undone_at=None).exists(),
        mappings=load_mappings(cohort),
    )


def _cohort(by: Actor, name: str, given: Settings, exported: Settings) -> Cohort:
    step, time_zone = given.step, given.time_zone or exported.time_zone
    simulated = given.simulated or exported.simulated
    cohort = Cohort.objects.filter(name=name).first()
    if not cohort:
        step = step or exported.step or "1d"
        cohort = Cohort(name=name, step=step, time_zone=time_zone or "UTC", simulated=simulated)
        validate(cohort)
        return cohort
    require(by, Right.IMPORT, cohort.pk)
    if (step or cohort.step, given.time_zone or cohort.time_zone) != (
        cohort.step,
        cohort.time_zone,
    ):
        raise Refusal(
            f"{name} has the step {cohort.step} and the time zone {cohort.time_zone}, "
            "which cannot change. Import into a new cohort instead."
        )
    if simulated and not cohort.simulated:
        raise Refusal(f"{name} holds real data. Import simulated data into a cohort of its own.")
    return cohort


def _erasures(name: str) -> int:
    return AuditRecord.objects.filter(cohort__name=name, action=ERASED).count()


def _history(cohort: Cohort) -> list[object] | None:
    """Undone imports count too: the comparison may have seen one that has come and gone."""
    return list(cohort.imports.values_list("pk", "undone_at")) if cohort.pk else None
