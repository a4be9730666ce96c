"""Live entries: stored and judged in one transaction, and harmless to send again."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import pandas as pd
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from alerts.doubts import Doubts
from alerts.episodes import Cause, PatientGone, lock_patients
from alerts.lines import Line, read_lines
from alerts.models import Correction, Finding, Outcome, Policy, UnreadLine
from alerts.receipts import LineProblem, Receipt, answers_to
from alerts.watching import Watch
from core.errors import Refusal
from core.rights import OPERATOR, RIGHTS, Actor, Right, require
from patients import bulk
from patients.data import fold
from patients.loading import load_aliases, load_variables
from patients.models import Cohort, Import, Patient, Reading

MOST_LINES = 10_000
# Below about this many readings, making a frame takes longer than it saves.
WORTH_A_FRAME = 50
# A line with no time that comes again later than this is a new report, not a retry.
RETRIED_WITHIN = timedelta(hours=1)


def begin_call(by: Actor, cohort: Cohort) -> Cause:
    """The record of a live call, which the readings and events that it brings will name."""
    now = timezone.now()
    source = Import.objects.create(by=by, at=now, cohort=cohort, files=[], live=True)
    return Cause(by, cohort, Policy.of(cohort), now, source)


def post_entries(
    *, by: Actor, cohort: Cohort, lines: Sequence[object], typed: bool = False
) -> Receipt:
    """Take `{"patient", "time", "variable", "value"}` lines. A bad one does not stop the rest.

    `typed` lines come from a nurse who is shown their faults, so nobody is asked to check them.
    """
    require(by, Right.POST_ENTRIES, cohort.pk)
    if len(lines) > MOST_LINES:
        raise Refusal(f"Nothing was stored. Send at most {MOST_LINES:,} lines in one call.")
    while True:
        # Then they come after the erasure, and the other patients' lines are not lost.
        with suppress(PatientGone):
            return _post(by, cohort, lines, typed)


@transaction.atomic
def _post(by: Actor, cohort: Cohort, lines: Sequence[object], typed: bool) -> Receipt:
    variables = load_variables(cohort)
    read = read_lines(lines, variables, load_aliases(cohort), cohort.clock, timezone.now())
    call = _Call(Watch(begin_call(by, cohort), variables), read, typed)
    receipt = call.take()
    transaction.set_rollback(not call.brought_news)
    return receipt


class _Call:
    def __init__(self, watch: Watch, lines: list[Line], typed: bool) -> None:
        assert watch.cause.source
        self.watch, self.cause, self.source = watch, watch.cause, watch.cause.source
        self.typed, doubts = typed, Doubts(watch)
        lines = [
            replace(line, problem=doubts.of_yes_no(line.variable))
            if line.is_yes_no and not line.problem
            else line
            for line in lines
        ]
        self.good = [line for line in lines if not line.problem]
        self.odd = list(doubts.of_categories(self.good))
        self.stored_now: set[int] = set()
        self.checks: dict[int, list[Finding]] = defaultdict(list)
        self.bad = [line for line in lines if line.problem]
        self.ids = self._enrol(dict.fromkeys(line.patient for line in lines if line.patient))
        lock_patients(self.ids.values())
        # Patients, each with a call of this sender that first brought some of these lines.
        self.origins = {(patient, self.source.pk) for patient in self.ids.values()}
        self.brought_news = False

    def take(self) -> Receipt:
        readings, unread = self._store_readings(), self._store_unread()
        changed: dict[int, int] = {}
        doubtful = [line for line in unread if self._matters(line)]
        undated = [line for line in doubtful if line.value is not None]
        for patient, step in [
            *((reading["patient_id"], reading["step"]) for reading in readings),
            *((self.ids[line.patient], self.watch.today) for line in undated),
        ]:
            changed[patient] = min(step, changed.get(patient, step))
        if not self.typed:
            self._ask_to_check(doubtful)
        if readings or unread:
            self.brought_news = True
            self.cause.audit("posted", self.source, readings=len(readings), unread=len(unread))
            self.watch.judge(changed, self.checks, undated)
        return self._receipt()

    def _ask_to_check(self, unread: list[Line]) -> None:
        """An unknown variable comes with every entry, so it is asked about once for a patient."""
        asked: set[tuple[int, str]] = set()
        if unknown := {self.ids[line.patient] for line in unread if not line.variable}:
            earlier = Finding.objects.filter(alert__patient__in=unknown, kind=Finding.Kind.CHECK)
            heard = earlier.exclude(alert__outcome=Outcome.UNREACHABLE)
            asked = {(pk, fold(why)) for pk, why in heard.values_list("alert__patient", "reason")}
        for line in unread:
            patient, reason = self.ids[line.patient], line.problem
            if line.name and not line.variable:
                reason = f"The diary has no variable “{line.name[:80]}”."
                if (patient, fold(reason)) in asked:
                    continue
                asked.add((patient, fold(reason)))
            values = [{"clause": "Sent, and not stored", "value": line.sent, "holds": True}]
            self.checks[patient].append(self.cause.check(reason, values=values))
        for line, reason, is_near in self.odd:
            if is_near and line.index in self.stored_now and self._matters(line):
                self.checks[self.ids[line.patient]].append(self.cause.check(reason))

    def _enrol(self, codes: Collection[str]) -> dict[str, int]:
        """An id that is new to the cohort becomes a patient, so that its fever alerts."""
        cohort = self.cause.cohort
        known = cohort.patients.filter(code__in=list(codes)).order_by().values_list("code", "pk")
        if len(known) < len(codes):
            cohort.lock()
            Patient.objects.bulk_create(
                [Patient(cohort=cohort, code=code, source=self.source) for code in codes],
                ignore_conflicts=True,
            )
            known = known.all()
            self._check_new_ids()
        ids = dict(known)
        return {code: ids[code] for code in codes}

    def _check_new_ids(self) -> None:
        everyone = self.cause.cohort.patients.order_by("pk").values_list("pk", "code", "source")
        spellings: dict[str, str] = {}
        for patient, code, source in everyone:
            first = spellings.setdefault(code.casefold(), code)
            if first != code and source == self.source.pk:
                check = self.cause.check(f"The new id {code} differs from {first} only in case.")
                check.source = None  # So the receipt does not tell an app who is a patient.
                self.checks[patient].append(check)

    def _store_readings(self) -> list[dict[str, Any]]:
        held, new, from_files = self._held(), [], []
        repeats: Counter[object] = Counter()
        for line in self.good:
            assert line.time
            assert line.variable
            patient, is_text = self.ids[line.patient], isinstance(line.value, str)
            same = (patient, line.time.instant, line.variable.id, line.value)
            if (*same, repeats[same]) in held:
                source, sender, is_live, pk = held[*same, repeats[same]]
                self._note_origin(patient, source, sender)
                if pk and not is_live:
                    from_files.append(pk)
            else:
                self.stored_now.add(line.index)
                new.append(
                    {
                        "patient_id": patient,
                        "source_id": self.source.pk,
                        "time": line.time.instant,
                        "timed": line.time.timed,
                        "step": line.time.step,
                        "variable_id": line.variable.id,
                        "number": None if is_text else line.value,
                        "text": line.value if is_text else None,
                        "repeat": repeats[same],
                        "set_aside": False,
                    }
                )
            repeats[same] += 1
        # This call acknowledges them, so undoing the file must not take them away.
        if from_files:
            Reading._base_manager.filter(pk__in=from_files).update(source=self.source)
            self.brought_news = True
        if len(new) > WORTH_A_FRAME:
            bulk.insert(Reading, pd.DataFrame(new))
        else:
            Reading.objects.bulk_create(Reading(**fields) for fields in new)
        return new

    def _held(self) -> dict[tuple[object, ...], tuple[Any, ...]]:
        """What these lines may repeat: its source, its sender, whether it came live, and its id."""
        by, patients = self.cause.by, list(self.ids.values())
        steps = {line.time.step for line in self.good if line.time}
        same = "patient", "time", "variable"
        origin = "repeat", "source", "source__by", "source__live"
        stored = Reading.objects.filter(patient__in=patients, step__in=steps)
        records = [
            (*record[:3], text if number is None else number, *record[3:])
            for number, text, *record in stored.values_list("number", "text", *same, *origin, "pk")
        ]
        # An app's retry must not undo a correction. Whoever may correct may also think again.
        if by is OPERATOR or Right.KEEP_RECORDS not in RIGHTS[by.role]:
            withdrawn = Correction.objects.filter(patient__in=patients).order_by()
            records += [(*each, None) for each in withdrawn.values_list(*same, "old", *origin)]
        return {record[:5]: record[5:] for record in records}

    def _store_unread(self) -> list[Line]:
        if not self.bad:
            return []
        stored = UnreadLine.objects.filter(
            Q(patient__in=list(self.ids.values())) | Q(patient=None, cohort=self.cause.cohort),
            sent__in={line.sent for line in self.bad},
        ).select_related("source")
        earlier = {(each.patient_id, each.sent): each.source for each in stored.order_by("pk")}
        new = {}
        for line in self.bad:
            patient = self.ids.get(line.patient)
            source = earlier.get((patient, line.sent))
            if not source or not (line.time or self._is_recent(source.at)):
                new[patient, line.sent] = line
            elif patient:
                self._note_origin(patient, source.pk, source.by_id)
        UnreadLine.objects.bulk_create(
            UnreadLine(
                cohort=self.cause.cohort,
                patient_id=patient,
                source=self.source,
                sent=sent,
                problem=line.problem,
            )
            for (patient, sent), line in new.items()
        )
        return list(new.values())

    def _is_recent(self, time: datetime) -> bool:
        return self.cause.now - time < RETRIED_WITHIN

    def _note_origin(self, patient: int, source: int | None, sender: int | None) -> None:
        if source and sender == self.source.by_id:
            self.origins.add((patient, source))

    def _is_history(self, line: Line) -> bool:
        return bool(line.time and line.time.step < self.watch.oldest)

    def _matters(self, line: Line) -> bool:
        return bool(line.patient) and not self._is_history(line)

    def _is_checked(self, line: Line) -> bool:
        return self.watch.is_live and not self.typed and self._matters(line)

    def _receipt(self) -> Receipt:
        overall, patients = answers_to(self.origins, self.ids)
        return Receipt(
            accepted=len(self.good),
            history=sum(map(self._is_history, self.good)),
            watched=self.watch.is_live,
            consequence=overall.consequence,
            instruction=overall.instruction,
            patients=patients,
            problems=[
                LineProblem(line.index, line.problem, self._is_checked(line)) for line in self.bad
            ],
            warnings=[
                LineProblem(line.index, message, is_near and self._is_checked(line))
                for line, message, is_near in self.odd
            ],
        )
