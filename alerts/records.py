"""What a nurse changes in a patient's record: corrected readings, and events."""

from django.db import transaction
from django.db.models import QuerySet

from alerts.doubts import Doubts
from alerts.episodes import lock_patients
from alerts.intake import begin_call
from alerts.lines import is_yes_no, read_time, read_value
from alerts.measurements import retract_result
from alerts.models import Alert, Correction
from alerts.watching import Watch
from core.errors import Conflict, Refusal, nearest
from core.models import User
from core.rights import Right, require
from core.trail import audit_view
from patients.data import name_key
from patients.loading import event_types
from patients.models import Event, Patient, Reading
from patients.timeline import shown

CHANGED_ALREADY = "Meanwhile, this reading was corrected or withdrawn."


def read_readings(*, by: User, patient: Patient) -> QuerySet[Reading]:
    """Newest first. Leaves a record of who looked."""
    require(by, Right.READ_PATIENTS, patient.cohort_id)
    audit_view(by, patient)
    return patient.readings.select_related("variable").order_by("-time", "pk")


def value_of(reading: Reading) -> float | str:
    return (reading.text or "") if reading.number is None else reading.number


@transaction.atomic
def correct_reading(*, by: User, reading: Reading, reason: str, value: object = None) -> Correction:
    """With no value, withdraw it. The rules judge again, and a raised alert stands."""
    patient, info, old = reading.patient, reading.variable.info, value_of(reading)
    require(by, Right.KEEP_RECORDS, patient.cohort_id)
    if not reason.strip():
        raise Refusal("Say why the reading is changed.")
    new = None if value is None else read_value(value, info)
    if new == old:
        raise Refusal("The reading has this value already.")
    lock_patients([patient.pk])
    cause = begin_call(by, patient.cohort)
    assert cause.source
    watch = Watch(cause)
    if is_yes_no(value) and (doubt := Doubts(watch).of_yes_no(info)):
        raise Refusal(doubt)
    retract_result(cause, reading)
    if not Reading.objects.filter(pk=reading.pk).delete()[0]:
        raise Conflict(CHANGED_ALREADY)
    same = {"patient": patient, "variable": reading.variable, "time": reading.time}
    if new is not None:
        same_value = same | {"text" if isinstance(new, str) else "number": new}
        Reading.objects.create(
            source=cause.source,
            timed=reading.timed,
            step=reading.step,
            repeat=Reading.objects.filter(**same_value).count(),
            set_aside=False,
            **same_value,
        )
    correction = Correction.objects.create(
        by=by,
        at=cause.now,
        source=reading.source,
        repeat=reading.repeat,
        old=old,
        new=new,
        reason=reason.strip(),
        **same,
    )
    cause.audit("made", correction, reading=reading.pk)
    for alert in patient.alerts.filter(state=Alert.State.OPEN, silent=False):
        alert.activities.create(by=by, at=cause.now, what=in_words(correction), note=reason.strip())
    watch.judge({patient.pk: reading.step}, corrected=True)
    return correction


def in_words(correction: Correction) -> str:
    info = correction.variable.info
    was = f"{info.title} of {shown(info, correction.old)}"
    if correction.new is None:
        return f"{was} was withdrawn"
    return f"{was} was corrected to {shown(info, correction.new)}"


@transaction.atomic
def record_event(*, by: User, patient: Patient, type: str, time: str, end: str = "") -> Event:
    """Times are ISO 8601. The same event again changes nothing, unless it brings an end."""
    require(by, Right.KEEP_RECORDS, patient.cohort_id)
    return store_event(by, patient, type, time, end)


def store_event(by: User, patient: Patient, type: str, time: str, end: str = "") -> Event:
    """For a caller that has checked its own right, in a transaction."""
    cohort = patient.cohort
    known = {name_key(name): name for name in event_types(cohort)}
    # A misspelled type would drop out of every study that names its events.
    if known and name_key(type) not in known:
        raise Refusal(f"The cohort has no event “{type}”.{nearest(type, known.values())}")
    lock_patients([patient.pk])
    cause = begin_call(by, cohort)
    assert cause.source
    start = read_time(time, cohort.clock, cause.now)
    if end and not read_time(end, cohort.clock, cause.now).timed:
        end = f"{end}T23:59:59"
    until = read_time(end, cohort.clock, cause.now).instant if end else None
    if until and until < start.instant:
        raise Refusal("The event ends before it begins.")
    same = {"patient": patient, "time": start.instant, "type": known.get(name_key(type), type)}
    earlier = Event.objects.filter(**same).order_by("pk").last()
    until = until or (earlier.end if earlier else None)
    # A file's record may be undone, so this call keeps one of its own.
    if earlier and earlier.source.live and until == earlier.end:
        return earlier
    event = Event.objects.create(
        source=cause.source, timed=start.timed, step=start.step, end=until, **same
    )
    cause.audit("recorded", event)
    Watch(cause).judge({patient.pk: start.step + 1})
    return event
