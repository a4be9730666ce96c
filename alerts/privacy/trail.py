"""Who saw a patient, also one who has been erased."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet
from django.http import Http404

from core.models import AuditRecord, User, name_in_trail
from core.rights import Right, require
from core.trail import ERASED, LISTED, VIEWED
from evaluation.erasing import TAKEN_OUT, sides_in_studies
from patients.models import Cohort, Patient


@dataclass(frozen=True)
class Erasing:
    """`number` stands for the patient."""

    number: int
    at: datetime
    by: str

    @classmethod
    def of(cls, record: AuditRecord) -> "Erasing":
        return cls(int(record.target.split()[-1]), record.at, record.author)


@dataclass(frozen=True)
class Sighting:
    """`certain` is false for a list or an export that may not have had a line on the patient."""

    at: datetime
    by: str
    what: str
    certain: bool

    @classmethod
    def of(cls, record: AuditRecord) -> "Sighting":
        kind = record.target.split()[0]
        source = "the cohort" if kind == "cohort" else record.target
        if kind == "patient":
            what = f"{record.action} the patient"
        elif record.action == LISTED:
            what = f"{VIEWED} {record.details['what']} of {source}"
        else:
            what = f"{record.action} {source}"
        certain = kind == "patient" or (kind, record.action) == ("cohort", "exported")
        return cls(record.at, record.author, what.capitalize(), certain)


@dataclass(frozen=True)
class Trail:
    """`patient` is empty once they are erased. `records` has the newest first."""

    cohort: Cohort
    patient: Patient | None
    records: QuerySet[AuditRecord]


def erasures(*, by: User, cohort: Cohort) -> QuerySet[AuditRecord]:
    require(by, Right.MANAGE, cohort.pk)
    return AuditRecord.objects.filter(cohort=cohort, action=ERASED).select_related("by")


def trail_of(*, by: User, number: int) -> Trail:
    """Their own records, and those of lists and exports that could have had them."""
    require(by, Right.MANAGE)
    own = Q(target=name_in_trail(Patient(pk=number)))
    records = AuditRecord.objects.filter(cohort__members=by).select_related("by")
    if patient := Patient.objects.visible_to(by).filter(pk=number).first():
        cohort, meanwhile = patient.cohort, Q(at__gte=patient.source.at)
        sides = {name_in_trail(study): side for study, side in sides_in_studies(patient).items()}
    elif (erased := records.filter(own, action=ERASED).first()) and erased.cohort:
        cohort, sides = erased.cohort, {}
        meanwhile = Q(at__gte=erased.details["since"], pk__lte=erased.pk)
    else:
        raise Http404
    records = records.filter(meanwhile, cohort=cohort)
    left = records.filter(action=TAKEN_OUT, details__patient=number)
    sides |= {record.target: record.details["held_out"] for record in left}
    # A study shows no held-out patient, and exports them only when asked to.
    wholes = Q(target__in=[name_in_trail(cohort), *(name for name in sides if not sides[name])])
    wholes |= Q(target__in=list(sides), details__held_out=True)
    shown = Q(action=LISTED) | Q(action__startswith="exported")
    return Trail(cohort, patient, records.filter(own | wholes & shown))
