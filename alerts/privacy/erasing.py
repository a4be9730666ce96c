"""Erasing a patient.

Studies go first, each in a short transaction of its own, and the patient last. So live entries
never wait long, and an erasure that was cut short is still there to be repeated.
"""

from collections import Counter
from dataclasses import dataclass

from django.db import transaction

from alerts.models import Alert
from alerts.privacy.holdings import jobs_about, records_of
from alerts.privacy.mentions import Mentions, is_distinctive
from core.errors import Conflict, Refusal
from core.formats import counted
from core.free_pages import compact_if_quick
from core.models import Job, audit
from core.rights import Actor, Right, require
from core.trail import ERASED
from evaluation.erasing import clear_filters, sides_in_studies, take_out
from evaluation.frozen import drop_outdated
from patients.models import Patient, Upload

STOPPED = "A patient was erased while this ran. Start it again."


@dataclass(frozen=True)
class Erasure:
    """`number` stands for the patient in the audit trail. `records` counts by kind.

    `kept` names the rule sets and the other patients whose text has the id, and stays as it is.
    """

    number: int
    records: dict[str, int]
    open_alerts: int
    studies: list[int]
    uploads: int
    mentions: int
    id_is_searched: bool
    kept: list[str]

    @property
    def sentences(self) -> list[str]:
        most_first = Counter(self.records).most_common()
        records = ", ".join(f"{kind} ({count:,})" for kind, count in most_first)
        said = {
            f"Deleted: the patient{', and their ' + records if records else ''}.": True,
            "Their open alert goes too, and nobody is told.": self.open_alerts,
            f"Figures change in {'study' if len(self.studies) == 1 else 'studies'} "
            f"{', '.join(map(str, self.studies))}, whose pages and reports say so.": self.studies,
            f"Discarded: {counted(self.uploads, 'upload')} of the last day, with the files and "
            "previews. What was imported of other patients stays.": self.uploads,
            f"The id is taken out of {counted(self.mentions, 'other text')}, such as comments "
            "and file names.": self.mentions,
            "This id looks like an ordinary word or number, so it stays in comments, reasons "
            "and file names.": not self.id_is_searched,
            f"The id stays in the text of {', '.join(self.kept)}.": self.kept,
        }
        return [sentence for sentence, applies in said.items() if applies]


@dataclass(frozen=True)
class Erased:
    """`warning` is empty unless the database's files may still hold traces."""

    erasure: Erasure
    warning: str


def plan_erasure(*, by: Actor, patient: Patient) -> Erasure:
    """What erasing would do. It changes nothing."""
    require(by, Right.MANAGE, patient.cohort_id)
    mentions = Mentions(patient)
    return Erasure(
        number=patient.pk,
        records={
            str(records.model._meta.verbose_name_plural): count
            for records in [*records_of(patient), jobs_about(patient)]
            if (count := records.count())
        },
        open_alerts=patient.alerts.filter(state=Alert.State.OPEN, silent=False).count(),
        studies=[study.pk for study in sides_in_studies(patient)],
        uploads=Upload.objects.filter(name=patient.cohort.name).count(),
        mentions=mentions.count_replaceable(),
        id_is_searched=is_distinctive(patient.code),
        kept=mentions.kept(),
    )


def erase_patient(*, by: Actor, patient: Patient, confirm: str) -> Erased:
    """`confirm` is the patient's id, typed again."""
    require(by, Right.MANAGE, patient.cohort_id)
    if confirm.strip() != patient.code:
        raise Refusal("Nothing was erased. To confirm, type the patient's id exactly.")
    erasure = plan_erasure(by=by, patient=patient)
    cohort, mentions = patient.cohort, Mentions(patient)
    mentions.replace()
    mentions.drop_notices()
    done: list[int] = []
    # Each round takes the studies that were frozen during the one before.
    while not _delete(by, patient, done):
        studies = list(cohort.studies.exclude(pk__in=done))
        for study in studies:
            take_out(by, patient, study)
            done.append(study.pk)
        clear_filters(patient, studies)
    # After the transaction, since a job that stores its result may wait for the cohort's lock.
    running = Job.objects.filter(cohort=cohort, status=Job.Status.RUNNING)
    running.update(status=Job.Status.FAILED, message=STOPPED)
    drop_outdated()
    return Erased(erasure, compact_if_quick())


@transaction.atomic
def _delete(by: Actor, patient: Patient, done: list[int]) -> bool:
    """False while a study is not done. The cohort's lock keeps a new one from being frozen."""
    cohort = patient.cohort
    cohort.lock()
    if cohort.studies.exclude(pk__in=done).exists():
        return False
    if not (locked := Patient.objects.select_for_update().filter(pk=patient.pk).first()):
        raise Conflict("Meanwhile, this patient was erased.")
    jobs_about(patient).delete()
    # A workbook or an archive cannot be searched with certainty, so all of them go.
    Upload.objects.filter(name=cohort.name).delete()
    audit(by, ERASED, patient, cohort.pk, since=patient.source.at.isoformat())
    locked.delete()
    return True
