"""A patient's id in text that does not hang on the patient."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from django.apps import apps
from django.contrib.messages.storage.cookie import MessageDecoder
from django.contrib.messages.storage.session import SessionStorage
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db.models import JSONField, QuerySet

from alerts.models import UnreadLine
from evaluation.erasing import GONE
from patients.data import Type
from patients.models import Patient, Reading

# By model: the way to its cohort, and its field.
Places = dict[str, tuple[str, str]]
REPLACED: Places = {
    "core.Job": ("cohort", "message"),
    "patients.Import": ("cohort", "files"),
    "patients.SavedMapping": ("cohort", "options"),
    "evaluation.Study": ("cohort", "name"),
    "rules.RuleSet": ("cohort", "name"),
    "rules.Version": ("rule_set__cohort", "reason"),
    "rules.Transition": ("version__rule_set__cohort", "reason"),
    "rules.Verdict": ("version__rule_set__cohort", "comment"),
}
# B12 may be an id and a vitamin, and neither a rule nor someone else's care may change.
KEPT: Places = {
    "rules.Version": ("rule_set__cohort", "rules"),
    "alerts.Activity": ("alert__cohort", "note"),
    "alerts.Correction": ("patient__cohort", "reason"),
}


def is_distinctive(text: str) -> bool:
    """An id such as 12, 3d or pain cannot be told from the other words of a sentence."""
    return bool(re.search(r"[^\W\d].*\d|\d.{4}", text))


class Mentions:
    def __init__(self, patient: Patient) -> None:
        self.patient = patient
        self.pattern = _words(filter(is_distinctive, [patient.code]))

    def count_replaceable(self) -> int:
        return len(list(self._found(REPLACED))) + len(self._nameless_lines())

    def kept(self) -> list[str]:
        """The rules and the other patients whose records have the id."""
        patient, places = self.patient, []
        for row, _, _ in self._found(KEPT):
            record = row.get()
            owner = getattr(record, "alert", record)
            if not hasattr(owner, "patient"):
                places.append(f"rule set {record.rule_set_id}")
            elif owner.patient != patient:
                places.append(f"patient {owner.patient}")
        notes = Reading.objects.filter(
            variable__in=patient.cohort.variables.filter(type=Type.TEXT),
            text__icontains=patient.code,
        ).exclude(patient=patient)
        if is_distinctive(patient.code):
            found = notes.values_list("patient__code", "text")
            places += [f"patient {code}" for code, text in found if self.pattern.search(text or "")]
        return sorted(set(places))

    def replace(self) -> None:
        for row, field, cleared in list(self._found(REPLACED)):
            longest = row.model._meta.get_field(field).max_length
            row.update(**{field: cleared[:longest] if longest else cleared})
        UnreadLine.objects.filter(pk__in=self._nameless_lines()).delete()

    def drop_notices(self) -> None:
        """Those that wait in a session for its next page, and quote the id or a corrected text."""
        patient, key = self.patient, SessionStorage.session_key
        texts = [
            *patient.readings.exclude(text=None).values_list("text", flat=True).distinct(),
            *(value for pair in patient.corrections.values_list("old", "new") for value in pair),
        ]
        quoted = _words([patient.code, *(t for t in texts if isinstance(t, str) and len(t) > 3)])
        store = SessionStore()
        for pk, stored in list(Session.objects.values_list("pk", "session_data")):
            session = store.decode(stored)
            notices = json.loads(session.pop(key, "[]"), cls=MessageDecoder)
            if any(quoted.search(str(notice)) for notice in notices):
                unchanged = Session.objects.filter(pk=pk, session_data=stored)
                unchanged.update(session_data=store.encode(session))

    def _found(self, places: Places) -> Iterator[tuple[QuerySet[Any], str, Any]]:
        """Each row and field that has the id, with its value less the id."""
        for name, (path, field) in places.items():
            model = apps.get_model(name)
            rows = model._base_manager.filter(**{path: self.patient.cohort_id}).order_by()
            empty = [] if isinstance(model._meta.get_field(field), JSONField) else ""
            for pk, value in rows.exclude(**{field: empty}).values_list("pk", field):
                if (cleared := self._cleared(value)) != value:
                    yield rows.filter(pk=pk), field, cleared

    def _cleared(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._cleared(key): self._cleared(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(self._cleared, value))
        return self.pattern.sub(GONE, value) if isinstance(value, str) else value

    def _nameless_lines(self) -> list[int]:
        lines = UnreadLine.objects.filter(cohort=self.patient.cohort_id, patient=None)
        return [pk for pk, sent in lines.values_list("pk", "sent") if self.pattern.search(sent)]


def _words(texts: Iterable[str]) -> re.Pattern[str]:
    """Whole and in any case: P1 is in p1_diary.csv, and not in P10 or P1-2."""
    choices = "|".join(map(re.escape, texts)) or "(?!)"
    return re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_]|[-./]\d)", re.IGNORECASE)
